//! Moves each ticket as far as it can go by itself, and holds the three ways back: a hold, a retry and a rework.

use woodward_proto::{
    Counter, Event, FenceCause, Hold, PathPattern, Payload, REPAIRED_VIOLATION, StateName, TicketId, clip, one_line,
    state,
};

use crate::{
    Effect, Engine,
    agenda::Turn,
    need::{Need, Step},
    state::TicketState,
};

/// The longest reason that is shown on a board.
pub(crate) const MAX_REASON_BYTES: usize = 400;
/// The most that one piece of feedback, one note or one answer may add to a prompt.
pub(crate) const MAX_FEEDBACK_BYTES: usize = 16 * 1024;
const MAX_FEEDBACK_ITEMS: usize = 100;

pub(crate) fn brief(text: &str) -> String {
    clip(&one_line(text), MAX_REASON_BYTES)
}

impl Engine {
    pub(crate) fn settle(&mut self, random: &mut dyn FnMut() -> u32) {
        let now = self.now;
        self.resume_providers(|pause| pause.until.is_some_and(|until| until <= now));
        while let Some((_, id)) = self.agenda.timers.first().filter(|(time, _)| *time <= now).cloned() {
            self.agenda.timers.remove(&id);
            self.agenda.wake(&self.state, [&id]);
        }
        self.enforce_budgets();
        self.agenda.rerank(&self.state);
        loop {
            while let Some((_, id)) = self.agenda.dirty.pop_first() {
                self.progress(&id);
            }
            self.tend_queue();
            if self.agenda.dirty.is_empty() {
                self.schedule(random);
            }
            if self.agenda.dirty.is_empty() {
                return;
            }
        }
    }

    fn progress(&mut self, id: &TicketId) {
        let need = loop {
            let ticket = self.known(id);
            match self.need(ticket) {
                Need::Step(step) => self.step(id, step),
                Need::Locks if !ticket.is_in(state::READY) => {
                    if !self.try_lock(id) {
                        break Need::Locks;
                    }
                }
                need => break need,
            }
        };
        self.file(id, need);
    }

    fn step(&mut self, id: &TicketId, step: Step) {
        match step {
            Step::Log(event) => self.log(id, *event),
            Step::LogAll(events) => events.into_iter().for_each(|event| self.log(id, event)),
            Step::Enter(state) => self.enter(id, state),
            Step::Hold(hold, reason) => self.hold(id, hold, &reason),
            Step::Rework(counter, feedback) => self.rework(id, counter, feedback),
            Step::Free(reason) => {
                match self.known(id).held_for() {
                    Some(Hold::BlockedBy { .. }) => {
                        self.log(id, Event::QuestionAnswered { role: None, answer: format!("{reason}.") });
                    }
                    Some(Hold::BrokenTarget { .. }) => {
                        self.agenda.chased.extend(self.surroundings.tip.clone().map(|tip| (id.clone(), tip)));
                    }
                    _ => {}
                }
                self.log(id, Event::TicketFreed { reason });
            }
        }
    }

    /// Puts the ticket where the scheduler, the clock or the shell will find it.
    fn file(&mut self, id: &TicketId, need: Need) {
        let mut chores = self.requests(self.known(id), &need);
        let (ticket, agenda) = (&self.state.tickets[id], &mut self.agenda);
        agenda.dirty.remove(&(ticket.added, id.clone()));
        agenda.ready.remove(id);
        agenda.hungry.remove(id);
        agenda.timers.remove(id);
        agenda.agentless.remove(id);
        agenda.watching.remove(id);
        agenda.merging.remove(id);
        match &need {
            Need::Locks if ticket.is_in(state::READY) => agenda.ready.insert(agenda.rank(ticket), id),
            Need::Jobs(_) => {
                let stage = || Turn::Stage(agenda.rank(ticket).priority, ticket.locks.as_ref().map_or(0, |l| l.since));
                let turn = ticket.landing.as_ref().map_or_else(stage, |landing| Turn::Landing(landing.queued));
                agenda.hungry.insert(turn, id);
            }
            Need::Lane(holder) => drop(agenda.parked.entry(holder.clone()).or_default().insert(id.clone())),
            Need::PullRequest => drop(agenda.merging.insert(id.clone())),
            Need::Backoff(time) => agenda.timers.insert(*time, id),
            Need::Inspection(paths) => chores.push(Effect::Inspect { ticket: id.clone(), paths: paths.clone() }),
            Need::Tidying(what) => chores.push(Effect::Tidy { ticket: id.clone(), what: what.clone() }),
            _ => {}
        }
        if need == Need::Baseline
            || matches!(ticket.held_for(), Some(Hold::BrokenTarget { .. } | Hold::Checkout { .. }))
        {
            agenda.watching.insert(id.clone());
        }
        let untold = ticket.untold.filter(|_| self.policy.notify.is_some());
        chores.extend(untold.map(|about| Effect::Notify { ticket: id.clone(), about }));
        if chores.is_empty() {
            agenda.chores.remove(id);
        } else {
            agenda.chores.insert(id.clone(), chores);
        }
        if need != Need::Locks {
            self.agenda.overtakings.remove(id);
            self.drop_reservation(id);
        }
    }

    /// Why the ticket need not be held any longer, where no person has to say so.
    pub(crate) fn end_of_hold(&self, ticket: &TicketState, hold: &Hold) -> Option<Step> {
        match hold {
            Hold::Budget if self.ticket_overspent(ticket).is_none() => Some(Step::Free("its budget was raised".into())),
            Hold::Deleted => self.end_of_deletion(ticket),
            Hold::BlockedBy { ticket: blocker } => match self.state.tickets.get(blocker)? {
                found if found.is_in_force() => Some(Step::Free(format!("{blocker} has landed"))),
                found if found.is_cancelled() => {
                    Some(Step::Hold(Hold::Question, format!("it was blocked by {blocker}, which was cancelled")))
                }
                // It keeps its lane and its locks, and the other ticket may need either.
                _ if ticket.delivery.lane.is_some() => {
                    let reason = format!("its agent is blocked by {blocker}, and others may wait for it in its lane");
                    Some(Step::Hold(Hold::Question, reason))
                }
                _ => None,
            },
            Hold::BrokenTarget { commit } => {
                let tip = self.surroundings.tip.as_ref();
                let has_moved = tip.is_some_and(|tip| tip != commit) && self.agenda.chased.get(ticket.id()) != tip;
                let is_void = !self.state.red.contains_key(commit);
                (has_moved || is_void).then(|| Step::Free("the target or its checks have changed".into()))
            }
            _ => None,
        }
    }

    pub(crate) fn enter(&mut self, id: &TicketId, to: StateName) {
        let label = self.state.workflow(self.known(id)).labels.order.iter().find(|label| **label == to).cloned();
        self.log(id, Event::StateChanged { from: self.known(id).state.clone(), to });
        if label.is_some() {
            self.label(id, label);
        }
        if self.known(id).is_finished() {
            self.issue_output(id);
        }
    }

    pub(crate) fn hold(&mut self, id: &TicketId, hold: Hold, reason: &str) {
        let ticket = self.known(id);
        if ticket.is_repairing && !matches!(hold, Hold::Approval | Hold::Checkout { .. }) {
            return self.abandon_repair(id, reason);
        }
        // Of two reviewers that each need a person, the second will say so again.
        if ticket.held_for().is_some_and(Hold::needs_person) {
            return;
        }
        self.dequeue(id, reason);
        let is_news = hold.needs_person() && !self.known(id).is_finished();
        self.log(id, Event::TicketHeld { hold, reason: clip(reason, MAX_FEEDBACK_BYTES) });
        if is_news {
            self.note_hold(id);
            self.issue_output(id);
        }
    }

    /// The same stage again, after a back-off. `feedback` tells the next agent what to do better.
    pub(crate) fn retry(&mut self, id: &TicketId, reason: &str, feedback: Option<String>) {
        let ticket = self.known(id);
        let retries = ticket.counters.retries;
        if retries >= self.state.workflow(ticket).limits.retries {
            let reason = format!("its {retries} retries are spent; the last failure: {}", brief(reason));
            return self.hold(id, Hold::Stuck, &reason);
        }
        let not_before = self.after(self.policy.retry_backoff.saturating_mul(1 << retries.min(10)));
        let feedback = feedback.map(|text| clip(&text, MAX_FEEDBACK_BYTES));
        self.log(id, Event::RetryScheduled { reason: clip(reason, MAX_FEEDBACK_BYTES), not_before, feedback });
    }

    /// Back to the implementer or, when the counter is spent, to a person.
    pub(crate) fn rework(&mut self, id: &TicketId, counter: Counter, feedback: Vec<String>) {
        let ticket = self.known(id);
        let last = brief(&feedback.join(" "));
        if ticket.is_repairing {
            return self.abandon_repair(id, &last);
        }
        if ticket.is_past_landing() {
            return self.hold(
                id,
                Hold::Stuck,
                &format!("its revert cannot land; revert it yourself, or mend the cause: {last}"),
            );
        }
        let limits = self.state.workflow(ticket).limits;
        let (count, limit, name) = match counter {
            Counter::Reworks => (ticket.counters.reworks, limits.reworks, "reworks"),
            Counter::Conflicts => (ticket.counters.conflicts, limits.conflicts, "tries at a conflict"),
        };
        self.send_back(id, (count < limit).then_some(counter), feedback);
        if count >= limit {
            if let Some(state) = self.state.workflow(self.known(id)).escalation.state.clone() {
                self.enter(id, state);
            }
            self.hold(id, Hold::ReworksSpent, &format!("its {limit} {name} are spent; the last rejection: {last}"));
        }
    }

    pub(crate) fn send_back(&mut self, id: &TicketId, counter: Option<Counter>, feedback: Vec<String>) {
        self.withdraw(id, "the work was sent back");
        if self.known(id).hold.is_some() {
            self.log(id, Event::TicketFreed { reason: "the work was sent back".into() });
        }
        self.note_rejection(id, &feedback);
        let feedback = feedback.iter().take(MAX_FEEDBACK_ITEMS).map(|text| clip(text, MAX_FEEDBACK_BYTES)).collect();
        self.log(id, Event::ReworkRequested { counter, feedback });
        if !self.known(id).is_in(state::REWORK) {
            self.enter(id, state::REWORK.into());
        }
    }

    /// Takes the ticket out of the merge queue, and ends its workers at no charge.
    pub(crate) fn withdraw(&mut self, id: &TicketId, reason: &str) {
        self.dequeue(id, reason);
        for worker in self.known(id).live_workers.clone() {
            self.fence(&worker, FenceCause::Withdrawn, reason);
        }
    }

    pub(crate) fn abandon_repair(&mut self, id: &TicketId, reason: &str) {
        self.withdraw(id, reason);
        let failed = Payload::RepairFailed { violation_id: REPAIRED_VIOLATION.into(), failure_reason: brief(reason) };
        self.log(id, Event::Agent(Box::new(failed.into())));
        self.log(id, Event::RepairClosed { commit: None });
    }

    pub(crate) fn take_inspection(&mut self, id: &TicketId, missing: Vec<PathPattern>) {
        if self.state.tickets.get(id).is_some_and(|ticket| matches!(self.need(ticket), Need::Inspection(_))) {
            self.log(id, Event::TicketInspected { missing });
        }
    }

    pub(crate) fn take_tidying(&mut self, id: &TicketId) {
        if self.state.tickets.get(id).is_some_and(|ticket| matches!(self.need(ticket), Need::Tidying(_))) {
            self.log(id, Event::TicketTidied);
        }
    }
}
