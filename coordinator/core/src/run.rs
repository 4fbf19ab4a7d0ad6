//! The user's own commands as stages, the lanes that let one ticket through at a time, and the way back after a landing.

use woodward_proto::{
    CommandOutcome, Ending, Event, Hold, Job, MAX_OUTPUT_BYTES, Oid, Refusal, Run, SETTINGS_FILE, Stage, TicketId,
    WorkerId, clip, state, tail,
};

use crate::{
    Engine,
    conclude::{Judged, Setback},
    engine::Answer,
    need::{Need, Step},
    progress::MAX_FEEDBACK_BYTES,
    state::{TicketState, Worker},
};

impl Engine {
    /// Past its landing a ticket needs no locks and heeds no agent's pause: what is on the target must be seen through.
    pub(crate) fn need_after_landing(&self, ticket: &TicketState) -> Need {
        let Some(index) = self.state.stage_index(ticket) else { return Need::Nothing };
        let stage = &self.state.workflow(ticket).stages[index];
        if ticket.delivery.reverting.is_some() {
            return self.landing_need(ticket);
        }
        let parts = || {
            self.lane_need(ticket, stage)
                .or_else(|| self.run_need(ticket, stage))
                .or_else(|| self.hand_off_need(ticket, stage, index))
        };
        (!stage.land).then(parts).flatten().unwrap_or_else(|| self.next_stage(ticket, index))
    }

    pub(crate) fn next_stage(&self, ticket: &TicketState, index: usize) -> Need {
        let is_conditional = |stage: &Stage| stage.when.is_some() || stage.unless.is_some();
        match self.state.workflow(ticket).stages.get(index + 1 + ticket.stage.skipped) {
            Some(next) if is_conditional(next) && !self.route(ticket).applies(next) => {
                Need::log(Event::StageSkipped { stage: next.name.clone() })
            }
            Some(next) => Need::Step(Step::Enter(next.name.clone())),
            None => Need::Step(Step::Enter(state::DONE.into())),
        }
    }

    pub(crate) fn lane_need(&self, ticket: &TicketState, stage: &Stage) -> Option<Need> {
        let lane = stage.lane.as_ref().filter(|lane| ticket.delivery.lane.as_ref() != Some(lane))?;
        Some(match self.state.lanes.get(lane) {
            Some(holder) => Need::Lane(holder.clone()),
            None => Need::log(Event::LaneTaken { lane: lane.clone() }),
        })
    }

    /// A ticket that has changed nothing yet does not keep the others waiting while it waits itself.
    pub(crate) fn leave_lane(&self, ticket: &TicketState) -> Option<Need> {
        let lane = ticket.delivery.lane.as_ref()?;
        let stage = self.state.stage(ticket);
        let is_waiting = ticket.hold.is_some() || !ticket.pauses.is_empty() || self.lands_by_pull_request(ticket);
        let keeps = stage.is_some_and(|stage| {
            stage.lane.as_ref() == Some(lane) && !(stage.land && ticket.commit.is_none() && is_waiting)
        });
        (!keeps).then(|| Need::log(Event::LaneLeft { lane: lane.clone() }))
    }

    /// Nothing lands, and nothing is run, that could not be seen through for want of a setting.
    pub(crate) fn settings_need(&self, ticket: &TicketState, stages: &[Stage]) -> Option<Need> {
        let reason = stages.iter().find_map(|stage| {
            let run = stage.run.as_ref().filter(|_| self.route(ticket).applies(stage))?;
            let names = run.steps().chain(&run.undo).filter(|name| !self.policy.delivery.commands.contains_key(*name));
            let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
            let unset = || format!("{} is blocked: {SETTINGS_FILE} sets no command {}", run.role, names.join(", "));
            (!names.is_empty()).then(unset).or_else(|| self.owed_settings(ticket, stage))
        })?;
        Some(Need::hold(Hold::Stuck, reason))
    }

    pub(crate) fn run_need(&self, ticket: &TicketState, stage: &Stage) -> Option<Need> {
        let run = stage.run.as_ref()?;
        let name = open_step(ticket, run)?;
        let start = |name: &String| {
            let commit = ticket.commit.as_ref().or(ticket.work.as_ref().map(|work| &work.commit))?.clone();
            let command = self.policy.delivery.commands.get(name)?.clone();
            Some(Need::job(run.role.clone(), Job::Command { name: name.clone(), command, commit }))
        };
        let start = |name| self.settings_need(ticket, std::slice::from_ref(stage)).or_else(|| start(name));
        let ask = |name: &String, (outcome, output): &(CommandOutcome, String)| {
            let what = match outcome {
                CommandOutcome::Interrupted => "was interrupted, and may have done all, some or none of its work",
                _ => "failed",
            };
            Some(Need::hold(Hold::Command { name: name.clone() }, format!("`{name}` {what}\n{output}")))
        };
        let Some(result @ (outcome, output)) = ticket.stage.commands.get(name) else { return start(name) };
        if *outcome == CommandOutcome::Interrupted || ticket.commit.is_none() {
            return ask(name, result);
        }
        match run.undo.as_ref().map(|undo| (undo, ticket.stage.commands.get(undo))) {
            Some((undo, None)) => start(undo),
            Some((undo, Some(result))) if result.0 != CommandOutcome::Passed => ask(undo, result),
            _ => Some(Need::log(Event::RevertStarted { reason: format!("`{name}` failed\n{output}") })),
        }
    }

    fn run_of(&self, ticket: &TicketState) -> Option<&Run> {
        self.state.stage(ticket)?.run.as_ref()
    }

    /// What a command did is so whether or not its worker was told to stop.
    pub(crate) fn take_command(&mut self, id: &WorkerId, worker: &Worker, name: &str, ending: &Ending) -> Judged {
        let only_looks =
            self.run_of(self.known(&worker.ticket)).is_some_and(|run| run.verify.iter().any(|own| own == name));
        let (outcome, output) = match ending {
            Ending::Finished => (CommandOutcome::Passed, ""),
            Ending::CheckFailed { output, .. } => (CommandOutcome::Failed, output.as_str()),
            Ending::Interrupted { reason } if !only_looks => (CommandOutcome::Interrupted, reason.as_str()),
            _ if worker.fence.is_some() && worker.is_believed() => return Ok(()),
            Ending::Interrupted { reason } | Ending::Broken { reason } => return Err(Setback::Retry(reason.clone())),
            _ => return Err(Setback::Retry("the worker was stopped".into())),
        };
        self.log_worker(
            id,
            Event::CommandEnded { name: name.to_owned(), outcome, output: tail(output, MAX_OUTPUT_BYTES) },
        );
        Ok(())
    }

    /// A person has looked, and says how the command went.
    pub(crate) fn settle_command(&mut self, id: &TicketId, name: String, outcome: CommandOutcome, output: String) {
        self.log(id, Event::TicketFreed { reason: format!("a person settled `{name}`") });
        self.log(id, Event::CommandEnded { name, outcome, output: clip(&output, MAX_OUTPUT_BYTES) });
    }

    /// To reject what has landed is to roll it back.
    pub(crate) fn reject_landed(&mut self, id: &TicketId, message: &str) -> Answer {
        let ticket = self.known(id);
        let has_not_failed =
            |name: &&String| !matches!(ticket.stage.commands.get(*name), Some((CommandOutcome::Failed, _)));
        let Some(name) = self.run_of(ticket).and_then(|run| open_step(ticket, run)).filter(has_not_failed) else {
            let refusal = Refusal::new(format!("{id} has landed, and nothing is left to reject"));
            return Err(Refusal { hint: self.standing(ticket, self.now).remedy, ..refusal });
        };
        self.settle_command(id, name.clone(), CommandOutcome::Failed, format!("A person rejected it: {message}"));
        Ok(format!("{id} is rolled back"))
    }

    pub(crate) fn finish_revert(&mut self, id: &TicketId, commit: &Oid) {
        let reason = self.known(id).delivery.reverting.clone().unwrap_or_default();
        self.log(id, Event::TicketReverted { commit: commit.clone() });
        let feedback = format!("The change landed, and was rolled back and reverted, since {reason}");
        self.send_back(id, None, vec![clip(&feedback, MAX_FEEDBACK_BYTES)]);
        self.hold(
            id,
            Hold::RolledBack,
            &format!("it was rolled back, and reverted in {}, since {reason}", commit.short()),
        );
    }
}

/// The first step that has not passed.
fn open_step<'a>(ticket: &TicketState, run: &'a Run) -> Option<&'a String> {
    run.steps().find(|name| !matches!(ticket.stage.commands.get(*name), Some((CommandOutcome::Passed, _))))
}
