//! What the end of a worker means for its ticket.

use woodward_proto::{
    Counter, Ending, Event, FenceCause, Hold, Job, MAX_OUTPUT_BYTES, MEMORY_BANK, Outcome, Payload, REPAIRED_VIOLATION,
    Snapshot, Task, Violation, WORKER_FINISHED, WORKER_STOPPED, WorkerId, tail,
};

use crate::{Engine, queue::conflict_feedback, state::Worker, violation::violation};

/// Where a ticket goes after an attempt that did not succeed.
#[derive(Debug)]
pub(crate) enum Setback {
    Rework(Counter, Vec<String>),
    /// The same stage again, through no fault of the agent.
    Retry(String),
    /// The same stage again, and its next agent is told why.
    Redo(String),
    /// Trying again would not help, and no edit is known to.
    Denied(String),
}

pub(crate) type Judged = Result<(), Setback>;

impl Engine {
    pub(crate) fn conclude(&mut self, id: &WorkerId, outcome: Option<Outcome>) {
        if !self.state.workers.contains_key(id) {
            return;
        }
        let killed = self.state.workers[id].job.cut_short("the worker was killed");
        let Outcome { signals, ending, snapshot, conversation } =
            outcome.unwrap_or(Outcome { signals: Vec::new(), ending: killed, snapshot: None, conversation: None });
        for signal in signals {
            // A refusal is in the log, and nobody is left to hear it.
            let _ = self.take_signal(id, signal);
        }
        if matches!(ending, Ending::Lost { .. }) {
            self.presume_lost(id);
        }
        let worker = self.state.workers[id].clone();
        let snapshot = snapshot.filter(|_| worker.job.writes());
        let strayed = snapshot.as_ref().map(|snapshot| self.save_work(id, &worker, snapshot)).unwrap_or_default();
        let judged =
            if worker.is_moot { Ok(()) } else { self.judge(id, &worker, &ending, snapshot.as_ref(), &strayed) };
        let reason = worker.fence.as_ref().map_or_else(|| describe(&ending), |(_, reason)| reason.clone());
        self.retire(id, &reason, worker.job.writes() && snapshot.is_none(), conversation);
        match judged {
            Ok(()) => {}
            Err(Setback::Rework(counter, feedback)) => self.rework(&worker.ticket, counter, feedback),
            Err(Setback::Retry(reason)) => self.retry(&worker.ticket, &format!("{id}: {reason}"), None),
            Err(Setback::Denied(reason)) => self.hold(&worker.ticket, Hold::Denied, &reason),
            Err(Setback::Redo(reason)) => self.retry(&worker.ticket, &format!("{id}: {reason}"), Some(reason)),
        }
        if matches!(worker.job, Job::Checks { .. }) {
            self.agenda.wake_watching(&self.state);
        }
    }

    fn judge(
        &mut self,
        id: &WorkerId,
        worker: &Worker,
        ending: &Ending,
        snapshot: Option<&Snapshot>,
        strayed: &[String],
    ) -> Judged {
        if let Job::Command { name, .. } = &worker.job {
            return self.take_command(id, worker, name, ending);
        }
        let provider = worker.provider.as_deref().unwrap_or_default();
        // A report stands if the agent got it out before it was stopped; a reader's even if the worker then died.
        let is_reported = worker.heard.report.is_some()
            && match ending {
                Ending::Exited { .. } => false,
                Ending::Broken { .. } | Ending::Lost { .. } => !worker.job.writes(),
                _ => true,
            };
        match ending {
            Ending::RateLimited { until, details } => self.pause_for_rate_limit(provider, *until, details),
            Ending::Unauthorized { details } => self.pause_for_key(provider, details),
            Ending::Finished => drop(self.surroundings.rate_limits.remove(provider)),
            _ => {}
        }
        let is_whole = is_reported || matches!(ending, Ending::Finished | Ending::CheckFailed { .. });
        match &worker.fence {
            // The other ticket is not named, or the next agent would be free to name it.
            Some((FenceCause::Violation, _)) => {
                let advice = format!(
                    "The last agent was ended for turning to another ticket. Work on {} alone, and name no other.",
                    worker.ticket
                );
                return Err(self.fault(worker, advice));
            }
            Some((FenceCause::Unresponsive, reason)) => return Err(Setback::Retry(reason.clone())),
            Some((FenceCause::Withdrawn, _)) if !is_whole || (worker.job.writes() && snapshot.is_none()) => {
                return Ok(());
            }
            _ => {}
        }
        match ending {
            _ if is_whole => self.judge_result(id, worker, ending, snapshot, strayed),
            Ending::RateLimited { .. } | Ending::Unauthorized { .. } => Ok(()),
            Ending::BudgetSpent
                if self.total_overspent(self.now).is_some()
                    || worker.share.is_used_up(worker.heard.spent)
                    || self.ticket_overspent(self.known(&worker.ticket)).is_some() =>
            {
                Ok(())
            }
            Ending::Denied { reason } => Err(Setback::Denied(reason.clone())),
            Ending::Exited { code, output } => {
                let said = failure_reported(worker).map(|text| format!("{text}\n")).unwrap_or_default();
                let output = tail(output, MAX_OUTPUT_BYTES);
                Err(self.fault(worker, format!("{said}The agent exited with code {code}. Its last output:\n{output}")))
            }
            _ => Err(Setback::Retry(describe(ending))),
        }
    }

    /// An implementer's fault is a rework. Anyone else's is not held against the implementer.
    pub(crate) fn fault(&self, worker: &Worker, feedback: String) -> Setback {
        if self.is_implementer(worker) {
            Setback::Rework(Counter::Reworks, vec![feedback])
        } else {
            Setback::Redo(feedback)
        }
    }

    fn judge_result(
        &mut self,
        id: &WorkerId,
        worker: &Worker,
        ending: &Ending,
        snapshot: Option<&Snapshot>,
        strayed: &[String],
    ) -> Judged {
        if let Job::Checks { .. } = worker.job {
            self.record_checks(id, worker, ending);
            return Ok(());
        }
        if worker.job.task().is_some() && !worker.heard.has_started {
            self.log_worker(id, Event::Agent(Box::new(Payload::TaskStarted.into())));
        }
        if let Some(feedback) = failure_reported(worker) {
            return Err(self.fault(worker, feedback));
        }
        if worker.heard.report.as_ref().is_some_and(|report| self.route_question(id, worker, report)) {
            return Ok(());
        }
        if !strayed.is_empty() && !self.is_implementer(worker) {
            let details =
                format!("{} changed files that are not its own to change: {}", worker.role, strayed.join(", "));
            self.log_worker(id, violation(Violation::OutOfScope, &details));
            return Err(Setback::Redo(format!("{details}. All its changes were thrown away.")));
        }
        match (&worker.job, snapshot) {
            (Job::Reader { task: Task::Answer }, _) => self.take_answer(id, worker, None),
            (Job::Reader { .. }, _) => self.take_verdict(id, worker),
            (_, None) => Err(Setback::Retry("its work could not be saved".into())),
            (Job::Author { task: Task::Answer, .. }, Some(snapshot)) => self.take_answer(id, worker, Some(snapshot)),
            (Job::Author { task: Task::Repair, .. } | Job::WriteMemory { .. }, Some(snapshot)) => {
                self.take_repair(id, worker, snapshot)
            }
            (Job::WriteReports { .. }, Some(_)) => {
                self.log_worker(id, Event::ReportsWritten);
                Ok(())
            }
            (Job::Author { .. }, Some(snapshot)) => self.apply_gates(id, worker, snapshot),
            (_, Some(snapshot)) if snapshot.conflicts.is_empty() && snapshot.unresolved.is_empty() => Ok(()),
            (_, Some(snapshot)) => {
                Err(Setback::Rework(Counter::Conflicts, vec![conflict_feedback(&snapshot.conflicts)]))
            }
        }
    }

    /// The entry itself decides, whatever the repairer says.
    fn take_repair(&mut self, id: &WorkerId, worker: &Worker, snapshot: &Snapshot) -> Judged {
        let violation_id = REPAIRED_VIOLATION.to_owned();
        if !snapshot.has_memory_entry {
            let failure_reason =
                format!("{MEMORY_BANK} still has no whole entry; see that git does not ignore the file");
            let failed = Payload::RepairFailed { violation_id, failure_reason: failure_reason.clone() };
            self.log_worker(id, Event::Agent(Box::new(failed.into())));
            return Err(Setback::Redo(failure_reason));
        }
        if !matches!(worker.heard.report.as_ref().map(|report| &report.payload), Some(Payload::RepairCompleted { .. }))
        {
            let completed = Payload::RepairCompleted { violation_id, repair_action: "Wrote the memory entry.".into() };
            self.log_worker(id, Event::Agent(Box::new(completed.into())));
        }
        Ok(())
    }
}

fn failure_reported(worker: &Worker) -> Option<String> {
    let report = worker.heard.report.as_ref()?;
    let parts = match &report.payload {
        Payload::TaskFailed { error_details, suggested_action } => {
            vec![&report.details, error_details, suggested_action]
        }
        Payload::RepairFailed { failure_reason, .. } => vec![failure_reason],
        _ => return None,
    };
    let said: Vec<_> = parts.into_iter().map(|part| part.trim()).filter(|part| !part.is_empty()).collect();
    Some(format!("The last agent reported a failure. {}", said.join("\n")))
}

pub(crate) fn no_report(worker: &Worker, wanted: &str) -> String {
    let why = worker.heard.rejection.as_ref().map(|reason| format!(" Its last event was refused: {reason}"));
    format!("The agent ended with no report. Send {wanted}.{}", why.unwrap_or_default())
}

fn describe(ending: &Ending) -> String {
    match ending {
        Ending::Finished => WORKER_FINISHED.into(),
        Ending::Exited { code, .. } => format!("the agent exited with code {code}"),
        Ending::CheckFailed { command, .. } => format!("`{command}` failed"),
        Ending::Stopped => WORKER_STOPPED.into(),
        Ending::BudgetSpent => "the agent reached its budget".into(),
        Ending::RateLimited { .. } => "the agent reached a usage limit".into(),
        Ending::Unauthorized { .. } => "the agent's key was refused".into(),
        Ending::Broken { reason }
        | Ending::Denied { reason }
        | Ending::Lost { reason }
        | Ending::Interrupted { reason } => reason.clone(),
    }
}
