//! A person's decisions. One that fits nothing is refused, and leaves no record.

use woodward_proto::{
    Command, CommandOutcome, Counter, Event, FenceCause, Hold, Refusal, StateName, TicketId, clip, nearest, state,
};

use crate::{
    Engine,
    engine::{Answer, Stopping},
    progress::{MAX_FEEDBACK_BYTES, brief},
    state::TicketState,
};

pub(crate) fn not_landing(ticket: &TicketState) -> Result<(), Refusal> {
    if ticket.is_past_landing() && ticket.hold.is_none() {
        return Err(Refusal::new(format!("{} has landed, and is being seen through", ticket.id()))
            .with_hint("wait until it is done or needs you; if no coordinator runs, `woodward run` goes on with it"));
    }
    match ticket.is_advancing() {
        true => Err(Refusal::new(format!("{} is landing at this moment", ticket.id()))
            .with_hint("try again shortly; if no coordinator runs, `woodward run` settles the landing")),
        false => Ok(()),
    }
}

/// The stage whose review rejected the work as it now is, if the workflow lets a person overrule that.
pub(crate) fn overrulable(ticket: &TicketState) -> Option<&StateName> {
    let review = ticket.team.rejected.as_ref()?.rejection()?;
    (Some(&review.tree) == ticket.tree()).then_some(&review.stage)
}

impl Engine {
    pub(crate) fn obey(&mut self, command: Command) -> Answer {
        match command {
            Command::Add(submissions) => self.add(submissions),
            Command::Approve { id } => self.approve(&id),
            Command::Reject { message, .. } | Command::Answer { message, .. } if message.trim().is_empty() => {
                Err(Refusal::usage("the message is empty").with_hint("write what the next agent needs to know"))
            }
            Command::Reject { id, message } => self.refuse_work(&id, &message),
            Command::Answer { id, message } => self.answer(&id, &message),
            Command::Retry { id } => self.try_again(&id),
            Command::Cancel { id } if self.find(&id)?.is_undone() => self.give_up_undone(&self.find(&id)?.id().clone()),
            Command::Cancel { id } => {
                let id = self.unfinished(&id)?;
                self.cancel(&id);
                let kept =
                    self.known(&id).has_started().then(|| format!("; its work is kept on the branch {}", id.branch()));
                Ok(format!("{id} is cancelled{}", kept.unwrap_or_default()))
            }
            Command::Pause => {
                if !self.state.is_paused {
                    self.log_project(Event::Paused);
                }
                Ok("paused: running stages finish, and nothing starts or lands until `woodward resume`".into())
            }
            Command::Resume => {
                if self.state.is_paused {
                    self.log_project(Event::Resumed);
                }
                self.resume_providers(|_| true);
                Ok(self.halt().map_or_else(|| "resumed".into(), |halt| format!("resumed, but {}", halt.reason)))
            }
            Command::Stop { now } => self.stop(now),
            Command::Reload => self.reload(),
            Command::ResetBudget => {
                self.log_project(Event::BudgetReset);
                Ok("the total budget counts from now".into())
            }
        }
    }

    pub(crate) fn find(&self, id: &str) -> Result<&TicketState, Refusal> {
        self.state.tickets.get(id).map(Box::as_ref).ok_or_else(|| {
            if let Some(matter) = self.open_matter(id) {
                return Refusal::usage(format!("{id} is no ticket. {matter}"))
                    .with_hint(format!("woodward approve {id}, or woodward reject {id} -m REASON"));
            }
            let similar = nearest(id, self.state.tickets.keys().map(TicketId::as_str));
            let hint = similar.map_or_else(
                || "add tickets with `woodward add`".to_owned(),
                |id| format!("did you mean {id}? `woodward status` lists them all"),
            );
            Refusal::usage(format!("there is no ticket {}", brief(id))).with_hint(hint)
        })
    }

    fn unfinished(&self, id: &str) -> Result<TicketId, Refusal> {
        let ticket = self.find(id)?;
        if ticket.is_finished() {
            return Err(self.misfit(ticket, "is finished"));
        }
        not_landing(ticket).map(|()| ticket.id().clone())
    }

    fn misfit(&self, ticket: &TicketState, what: &str) -> Refusal {
        let standing = self.standing(ticket, self.now);
        let reason = standing.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        let refusal = Refusal::new(format!("{} {what}; it is in {}{reason}", ticket.id(), ticket.state));
        Refusal { hint: standing.remedy, ..refusal }
    }

    /// Settles the decision or the risk of this id, if it is no ticket's.
    fn settle_strategy(&mut self, id: &str, decide: impl FnOnce(&mut Self) -> Answer) -> Option<Answer> {
        if self.state.tickets.contains_key(id) {
            return None;
        }
        match self.state.decisions.get(id) {
            Some(decision) if decision.is_open => Some(decide(self)),
            Some(_) => Some(Err(Refusal::new(format!("{id} is settled already")))),
            None => (self.unpause(id) > 0).then(|| Ok(format!("the tickets that {id} paused go on"))),
        }
    }

    fn approve(&mut self, id: &str) -> Answer {
        if let Some(answer) = self.settle_strategy(id, |engine| engine.approve_decision(id, "person")) {
            return answer;
        }
        let ticket = self.find(id)?;
        let (id, stage, tree) = (ticket.id().clone(), ticket.state.clone(), ticket.tree().cloned());
        let risks: Vec<_> =
            ticket.pauses.keys().filter(|by| !self.state.decisions.contains_key(*by)).cloned().collect();
        match ticket.held_for() {
            Some(Hold::Approval) => self.log(&id, Event::Approved { stage, tree, files: Vec::new() }),
            Some(Hold::Judgement { files, .. }) => self.log(&id, Event::Approved { stage, tree, files: files.clone() }),
            Some(Hold::ReworksSpent) if let Some(stage) = overrulable(ticket) => {
                self.log(&id, Event::Approved { stage: stage.clone(), tree, files: Vec::new() });
            }
            Some(Hold::Command { name }) => {
                let name = name.clone();
                let said = format!("{id} goes on as if `{name}` had passed");
                self.settle_command(&id, name, CommandOutcome::Passed, "A person vouched for it.".into());
                return Ok(said);
            }
            Some(Hold::Undone) => return self.vouch_for(&id),
            Some(Hold::Audit | Hold::CancelledDependency { .. }) => {}
            _ if risks.is_empty() => return Err(self.misfit(ticket, "waits for no approval")),
            _ => {
                risks.into_iter().for_each(|by| self.log(&id, Event::TicketUnpaused { by }));
                return Ok(format!("{id} goes on"));
            }
        }
        self.log(&id, Event::TicketFreed { reason: "a person approved".into() });
        Ok(format!("{id} is approved"))
    }

    fn refuse_work(&mut self, id: &str, message: &str) -> Answer {
        if let Some(answer) = self.settle_strategy(id, |engine| engine.reject_decision(id, message)) {
            return answer;
        }
        let ticket = self.find(id)?;
        if ticket.is_repairing && not_landing(ticket).is_ok() {
            let id = ticket.id().clone();
            self.abandon_repair(&id, &format!("a person rejected it: {message}"));
            return Ok(format!("the repair of {id} is dropped"));
        }
        let id = self.unfinished(id)?;
        let ticket = self.known(&id);
        if ticket.is_past_landing() {
            return self.reject_landed(&id, message);
        }
        if !ticket.has_started() {
            return Err(self.misfit(ticket, "has no work to reject"));
        }
        let mut feedback = if self.state.stage_index(ticket).is_none() { ticket.feedback.clone() } else { Vec::new() };
        if let (Some(Hold::BrokenTarget { .. }), Some(failure)) = (ticket.held_for(), &ticket.stage.failure) {
            feedback.push(format!("`{}` fails, on the target alone too:\n{}", failure.command, failure.output));
        }
        feedback.extend(ticket.hold.iter().filter(|held| held.hold == Hold::Denied).map(|held| held.reason.clone()));
        feedback.insert(0, format!("A person rejected the work: {message}"));
        // The person is here already, so a spent counter need not call one.
        let has_room = ticket.counters.reworks < self.state.workflow(ticket).limits.reworks;
        self.send_back(&id, has_room.then_some(Counter::Reworks), feedback);
        Ok(format!("{id} goes back to its implementer"))
    }

    fn answer(&mut self, id: &str, message: &str) -> Answer {
        let ticket = self.find(id)?;
        let Some(held) =
            ticket.hold.as_ref().filter(|held| matches!(held.hold, Hold::Question | Hold::BlockedBy { .. }))
        else {
            return Err(self.misfit(ticket, "has asked nothing"));
        };
        let answer = clip(&format!("A person answered \"{}\": {message}", brief(&held.reason)), MAX_FEEDBACK_BYTES);
        let id = ticket.id().clone();
        self.amend_brief(&id, message);
        self.log(&id, Event::QuestionAnswered { role: None, answer });
        self.log(&id, Event::TicketFreed { reason: "a person answered".into() });
        Ok(format!("{id} goes on with the answer"))
    }

    fn try_again(&mut self, id: &str) -> Answer {
        let ticket = self.find(id)?;
        let (id, hold) = (ticket.id().clone(), ticket.hold.clone());
        let is_backing_off = ticket.not_before.is_some_and(|time| time > self.now);
        match hold.as_ref().map(|held| &held.hold) {
            Some(Hold::Approval) => return Err(self.misfit(ticket, "has not failed")),
            Some(Hold::Undone) => return self.redo(&id),
            None if ticket.is_done() => {
                let hint =
                    "to have it done again, `git revert` its commit; the next `woodward run` then offers a retry";
                return Err(self.misfit(ticket, "has not failed").with_hint(hint));
            }
            None if ticket.is_cancelled() => {
                let hint = "a cancellation is final; to have the work done, add it again under another id";
                return Err(self.misfit(ticket, "has not failed").with_hint(hint));
            }
            None if !is_backing_off => return Err(self.misfit(ticket, "has not failed")),
            _ => self.log(&id, Event::CountersReset),
        }
        match hold {
            Some(held) if matches!(held.hold, Hold::Judgement { .. }) => {
                self.send_back(&id, None, vec![format!("A person asked for another try, since {}.", held.reason)]);
            }
            Some(_) => self.log(&id, Event::TicketFreed { reason: "a person asked for another try".into() }),
            None => {}
        }
        Ok(format!("{id} is tried again, with fresh counters and budget"))
    }

    pub(crate) fn cancel(&mut self, id: &TicketId) {
        self.withdraw(id, "the ticket was cancelled");
        self.enter(id, state::CANCELLED.into());
    }

    fn stop(&mut self, now: bool) -> Answer {
        for worker in self.state.workers.keys().filter(|_| now).cloned().collect::<Vec<_>>() {
            self.fence(&worker, FenceCause::Withdrawn, "Woodward was told to stop");
        }
        if self.host.is_none() {
            return Ok("no coordinator is running".into());
        }
        self.stopping = self.stopping.max(Some(if now { Stopping::Now } else { Stopping::AfterStages }));
        if !now {
            return Ok("stopping once the running stages have finished".into());
        }
        Ok("stopping: the workers are ended, and their work is kept".into())
    }
}
