//! The merge queue. Each candidate is built on the one ahead of it and all are checked side by side, but only the
//! first may land or fail: for any other, what lies under it may still change.

use woodward_proto::{Advanced, Built, Candidate, Counter, Event, FenceCause, Hold, Oid, TicketId, state};

use crate::{BuildOrder, Effect, Engine, engine::Stopping, progress::brief, state::TicketState};

impl Engine {
    /// A repair is never opened under that setting, and one from before it ends as it began.
    pub(crate) fn lands_by_pull_request(&self, ticket: &TicketState) -> bool {
        self.policy.delivery.lands_by_pull_request && !ticket.is_repairing
    }

    /// Whether the ticket's candidate is its own work, and no revert or repair.
    pub fn lands_own_work(&self, id: &TicketId) -> bool {
        self.state.tickets.get(id).is_some_and(|ticket| !ticket.lands_a_chore())
    }

    pub(crate) fn may_land(&self) -> bool {
        !self.state.stop_all && !self.state.is_paused && self.stopping != Some(Stopping::Now)
    }

    pub(crate) fn tend_queue(&mut self) {
        let Some(head) = self.state.merge_queue.front().map(|id| self.known(id)) else { return };
        let id = head.id().clone();
        if head.stage.failure.is_some() {
            return self.dequeue_failed(&id);
        }
        let passed = head.candidate().filter(|candidate| self.has_passed(head, &candidate.tree));
        if let Some(candidate) =
            passed.filter(|_| self.may_land() && !head.is_advancing() && head.live_workers.is_empty())
        {
            if self.lands_by_pull_request(head) {
                self.log(&id, Event::PullRequestPrepared(candidate.clone()));
                self.contacts.baseless.remove(&id);
                return self.log(&id, Event::LandingDequeued { reason: "its commit goes to its pull request".into() });
            }
            self.log(&id, Event::LandingStarted(candidate.clone()));
        }
        if self.agenda.building.is_none() && self.may_land() {
            (self.agenda.building, self.agenda.building_since) = (self.next_build(), self.now);
        }
    }

    fn next_build(&self) -> Option<BuildOrder> {
        let mut onto = None;
        // A pull request holds one ticket's commit, and so stands on no other's.
        let depth = if self.policy.delivery.lands_by_pull_request { 1 } else { self.policy.parallel_checks.max(1) };
        for id in self.state.merge_queue.iter().take(depth) {
            let ticket = self.known(id);
            match ticket.candidate() {
                Some(_) if ticket.stage.failure.is_some() => return None,
                Some(candidate) => onto = Some(candidate.commit.clone()),
                None if onto.is_some() && self.agenda.unstackable.as_ref() == Some(id) => return None,
                None => return build_order(ticket, onto),
            }
        }
        None
    }

    pub(crate) fn queue_effects(&self) -> impl Iterator<Item = Effect> {
        let head = self.state.merge_queue.front().map(|id| self.known(id)).filter(|head| head.is_advancing());
        let advance = head
            .and_then(|head| Some(Effect::Advance { ticket: head.id().clone(), candidate: head.candidate()?.clone() }));
        advance.into_iter().chain(self.agenda.building.clone().map(Effect::Build))
    }

    pub(crate) fn take_build(&mut self, order: &BuildOrder, result: Built) {
        if self.agenda.building.take_if(|building| building == order).is_none() {
            return;
        }
        let id = &order.ticket;
        match result {
            Built::Candidate(candidate) => {
                // Its landing would hide from the survey that somebody else has moved the target.
                let is_on_known_tip = order.onto.is_some() || self.surroundings.tip.as_ref() == Some(&candidate.base);
                self.surroundings.is_history_known &= is_on_known_tip;
                if self.policy.delivery.lands_by_pull_request {
                    self.see_tip(candidate.base.clone());
                }
                self.log(id, Event::CandidateBuilt(candidate));
            }
            _ if order.onto.is_some() => self.agenda.unstackable = Some(id.clone()),
            Built::Conflict { files, .. } if order.reverts.is_some() => {
                self.rework(id, Counter::Conflicts, vec![format!("later commits have changed {}", files.join(", "))]);
            }
            Built::Conflict { files, .. } => self.rework(id, Counter::Conflicts, vec![conflict_feedback(&files)]),
            Built::BranchMoved { commit } => {
                let feedback = format!(
                    "Somebody committed {} to {} after the work was saved. The worktree now holds that change too. See \
                     that the two fit together.",
                    commit.short(),
                    id.branch()
                );
                self.rework(id, Counter::Conflicts, vec![feedback]);
            }
            Built::Empty { base } if order.reverts.is_some() => {
                self.dequeue(id, "somebody has reverted it already");
                self.finish_revert(id, &base);
            }
            Built::Empty { .. } => {
                let hold = Hold::Judgement { files: Vec::new(), is_empty: true };
                self.hold(id, hold, "the target already holds its whole change, so its commit would be empty");
            }
            Built::HookRejected { output, .. } => {
                self.rework(
                    id,
                    Counter::Reworks,
                    vec![format!("A commit hook of the repository refused the commit:\n{output}")],
                );
            }
            Built::Failed { reason } => self.retry_landing(id, &reason),
        }
    }

    pub(crate) fn take_advance(&mut self, id: &TicketId, candidate: &Candidate, result: Advanced) {
        let Some(ticket) = self.state.tickets.get(id) else { return };
        if !ticket.is_advancing() || ticket.candidate() != Some(candidate) {
            return;
        }
        match result {
            Advanced::Landed => {
                // A survey may have ended since the build, with news from before somebody moved the target to this base.
                self.surroundings.is_history_known &= self.surroundings.tip.as_ref() == Some(&candidate.base);
                self.land(id, &candidate.commit);
            }
            Advanced::TargetMoved => {
                self.drop_candidates(0, "the target has moved");
                if !self.known(id).pauses.is_empty() {
                    self.dequeue(id, "it is paused");
                }
            }
            Advanced::Obstructed { reason } => self.hold(id, Hold::Checkout { candidate: candidate.clone() }, &reason),
            Advanced::Failed { reason } => self.retry_landing(id, &reason),
        }
    }

    pub(crate) fn land(&mut self, id: &TicketId, commit: &Oid) {
        if self.known(id).is_repairing {
            self.log(id, Event::RepairClosed { commit: Some(commit.clone()) });
        } else if self.known(id).delivery.reverting.is_some() {
            self.finish_revert(id, commit);
        } else {
            self.log(id, Event::TicketLanded { commit: commit.clone() });
            if self.state.workflow(self.known(id)).stages.last().is_some_and(|last| last.land) {
                self.note_landing(id);
                self.enter(id, state::DONE.into());
            }
        }
        self.see_tip(commit.clone());
    }

    pub(crate) fn retry_landing(&mut self, id: &TicketId, reason: &str) {
        self.dequeue(id, reason);
        self.retry(id, reason, None);
    }

    /// Takes the ticket out, and with it every candidate that was built on its own.
    pub(crate) fn dequeue(&mut self, id: &TicketId, reason: &str) {
        if let Some(position) = self.state.merge_queue.iter().position(|queued| queued == id) {
            self.drop_candidates(position, &format!("{id} left the merge queue"));
            self.log(id, Event::LandingDequeued { reason: brief(reason) });
        }
    }

    /// The head keeps its failure, to be judged outside the queue.
    fn dequeue_failed(&mut self, id: &TicketId) {
        self.drop_candidates(1, &format!("{id}, ahead of it, failed the checks"));
        self.log(id, Event::LandingDequeued { reason: "its candidate failed the checks".into() });
    }

    fn drop_candidates(&mut self, from: usize, reason: &str) {
        let behind = || self.state.merge_queue.iter().skip(from);
        let is_building_behind =
            self.agenda.building.as_ref().is_some_and(|order| behind().any(|id| *id == order.ticket));
        let built: Vec<_> = behind().take_while(|id| self.known(id).candidate().is_some()).cloned().collect();
        if is_building_behind {
            self.agenda.building = None;
        }
        self.agenda.unstackable = None;
        for id in built {
            for worker in self.known(&id).live_workers.clone() {
                self.fence(&worker, FenceCause::Withdrawn, reason);
            }
            self.log(&id, Event::CandidateDropped { reason: reason.to_owned() });
        }
    }
}

pub(crate) fn commit_message(ticket: &TicketState) -> String {
    let (id, subject) = (ticket.id(), ticket.ticket.subject());
    match &ticket.commit {
        _ if ticket.is_repairing => format!("Repair the memory entry of {id}\n\nWoodward-Repair: {id}\n"),
        Some(commit) => format!("Revert \"{subject}\"\n\nThis reverts commit {commit}.\n\nWoodward-Revert: {id}\n"),
        None => {
            let provenance = ticket.ticket.provenance.as_ref().map(|written| written.trailers()).unwrap_or_default();
            format!("{subject}\n\n{provenance}Woodward-Ticket: {id}\n")
        }
    }
}

fn build_order(ticket: &TicketState, onto: Option<Oid>) -> Option<BuildOrder> {
    Some(BuildOrder {
        ticket: ticket.id().clone(),
        reverts: ticket.commit.clone().filter(|_| ticket.delivery.reverting.is_some()),
        work: ticket.work.clone()?,
        onto,
        message: commit_message(ticket),
        allow_empty: ticket.round.may_be_empty && !ticket.lands_a_chore(),
        turn: ticket.landing.as_ref()?.turn,
    })
}

pub(crate) fn conflict_feedback(files: &[String]) -> String {
    format!(
        "The change conflicts with the target in: {}. The worktree is on the new base. Resolve the conflict markers in \
         those files, keeping what both sides meant.",
        files.join(", ")
    )
}
