//! What the reading commands show.

mod output;
mod standing;

use woodward_proto::{
    Board, Hold, Refusal, Report, Status, Ticket, TicketDetail, TicketRow, Timestamp, WorkerRow, state,
};

use crate::{Engine, progress::brief, state::TicketState, strategy::consequences};

impl Engine {
    fn in_order(&self) -> Vec<&TicketState> {
        let mut tickets: Vec<&TicketState> = self.state.tickets.values().map(Box::as_ref).collect();
        tickets.sort_unstable_by_key(|ticket| ticket.added);
        tickets
    }

    fn row(&self, ticket: &TicketState, now: Timestamp) -> TicketRow {
        let standing = self.standing(ticket, now);
        TicketRow {
            id: ticket.id().clone(),
            title: ticket.ticket.title.clone(),
            role: ticket.ticket.role.clone(),
            priority: ticket.ticket.priority,
            depends_on: ticket.ticket.depends_on.clone(),
            state: ticket.delivery.label.as_ref().filter(|_| !ticket.is_cancelled()).unwrap_or(&ticket.state).clone(),
            status: standing.status,
            reason: standing.reason,
            remedy: standing.remedy,
            waits_for: standing.waits_for,
            reworks: ticket.counters.reworks,
            commit: ticket.commit.clone(),
            cost_usd: ticket.usage.cost_usd,
        }
    }

    /// Each worker's `pid` and `activity` are left to the shell.
    pub fn board(&self, now: Timestamp) -> Board {
        let workers = self.state.workers.iter().map(|(id, worker)| WorkerRow {
            id: id.clone(),
            role: worker.role.clone(),
            ticket: worker.ticket.clone(),
            host: worker.host.clone(),
            pid: None,
            task: worker.job.task(),
            started: worker.started,
            activity: String::new(),
        });
        Board {
            seq: self.state.seq,
            tickets: self.in_order().into_iter().map(|ticket| self.row(ticket, now)).collect(),
            workers: workers.collect(),
            notices: self.notices(now),
            cost_usd: self.state.ledger.total.cost_usd,
        }
    }

    fn notices(&self, now: Timestamp) -> Vec<String> {
        let providers = self.state.paused_providers.keys().filter_map(|provider| self.provider_obstacle(provider));
        let obstacles = self.halt().into_iter().chain(self.total_overspent(now)).chain(providers);
        let mut notices: Vec<_> = obstacles
            .map(|obstacle| match obstacle.remedy {
                Some(remedy) => format!("{} ({remedy})", obstacle.reason),
                None => obstacle.reason,
            })
            .collect();
        notices.extend(self.surroundings.low_disk.clone());
        notices.extend(self.state.outages.keys().filter_map(|service| self.outage(*service)));
        notices.extend(self.contacts.unadmitted.values().cloned());
        let mut holds = self.state.tickets.values().filter_map(|ticket| ticket.hold.as_ref());
        notices
            .extend(holds.find(|held| matches!(held.hold, Hold::BrokenTarget { .. })).map(|held| held.reason.clone()));
        notices.extend(self.state.decisions.iter().filter(|(_, decision)| decision.is_open).map(|(id, decision)| {
            format!(
                "the decision {id} waits for `woodward approve {id}` or `reject`. It {}: {}",
                brief(&consequences(&decision.proposal)),
                brief(&decision.proposal.impact_assessment)
            )
        }));
        notices
    }

    pub fn ticket(&self, id: &str, now: Timestamp) -> Result<TicketDetail, Refusal> {
        let ticket = self.find(id)?;
        let has_branch = (ticket.work.is_some() || ticket.is_tidied)
            && !(ticket.is_done() || ticket.is_cancelled() && ticket.commit.is_some());
        Ok(TicketDetail {
            row: self.row(ticket, now),
            ticket: Ticket::clone(&ticket.ticket),
            workflow: self.state.workflow(ticket).name.clone(),
            owner: self.owner(ticket).map(|owner| owner.to_string()),
            branch: has_branch.then(|| ticket.id().branch()),
            work: ticket.work.clone(),
            changes: ticket.changes.clone(),
            claim: ticket.round.claim.as_deref().cloned(),
            granted_paths: ticket.granted.iter().map(|(path, _)| path.clone()).collect(),
            feedback: ticket.feedback.iter().chain(&ticket.stage.feedback).cloned().collect(),
            answers: ticket.answers.clone(),
            notes: ticket.round.notes.clone(),
            usage: ticket.usage,
            workers: ticket.all_workers.clone(),
            agent_output: self.output(ticket, now),
        })
    }

    pub fn report(&self, since: Option<Timestamp>, now: Timestamp) -> Report {
        let ledger = &self.state.ledger;
        let mut report = Report {
            since,
            landed: Vec::new(),
            needs_human: Vec::new(),
            unfinished: Vec::new(),
            cancelled: Vec::new(),
            done_earlier: 0,
            notices: self.notices(now),
            reworks: 0,
            usage: since.map_or(ledger.total, |since| ledger.spent_after(since)),
            budget: self.budget(now),
            seconds_by_state: Default::default(),
        };
        let mut tickets = self.in_order();
        tickets.sort_by_key(|ticket| ticket.is_done().then_some(ticket.entered));
        for ticket in tickets {
            let row = self.row(ticket, now);
            let is_earlier = ticket.was_found_done || since.is_some_and(|since| ticket.entered < since);
            match row.status {
                Status::Done | Status::Cancelled if is_earlier => {
                    report.done_earlier += usize::from(ticket.is_done());
                    continue;
                }
                Status::Done => report.landed.push(row),
                Status::Cancelled => report.cancelled.push(row),
                Status::NeedsHuman => report.needs_human.push(row),
                Status::Waiting | Status::Running | Status::Blocked => report.unfinished.push(row),
            }
            report.reworks += ticket.reworked_at.iter().filter(|time| Some(**time) >= since).count() as u32;
            for (state, seconds) in ticket.seconds.iter().filter(|(state, _)| state.as_str() != state::LOCKED) {
                *report.seconds_by_state.entry(state.clone()).or_default() += seconds;
            }
        }
        report
    }

    /// Every ticket as it was last added, marked done if it is.
    pub fn tickets(&self) -> Vec<Ticket> {
        self.in_order()
            .into_iter()
            .map(|ticket| Ticket {
                done: ticket.is_done(),
                cancelled: ticket.is_cancelled(),
                ..Ticket::clone(&ticket.ticket)
            })
            .collect()
    }
}
