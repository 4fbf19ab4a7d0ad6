//! The results of the user's checks and named commands.

use woodward_proto::{CheckPurpose, CommandOutcome, Ending, Event, Job, MAX_OUTPUT_BYTES, WorkerId, tail};

use super::setback::{Judged, Setback};
use crate::{engine::Core, recorder, rules::stage::run, state::Worker};

/// Logs the result of a set of checks that ran to its end.
pub(super) fn on_checks(core: &mut Core, id: &WorkerId, worker: &Worker, ending: &Ending) {
    let Job::Checks { purpose, commit, checks, .. } = &worker.job else { return };
    if *checks != core.policy().checks {
        return;
    }
    let (purpose, commit, ticket) = (*purpose, commit.clone(), core.ticket(&worker.ticket));
    let Ending::CheckFailed { command, output, is_verify } = ending else {
        let tree = match purpose {
            CheckPurpose::Stage => worker.work.as_ref().map(|work| work.tree.clone()),
            CheckPurpose::Candidate => {
                ticket.candidate().filter(|candidate| candidate.commit == commit).map(|found| found.tree.clone())
            }
            CheckPurpose::Baseline => None,
        };
        return recorder::emit(core, Some(&worker.ticket), Some(id), Event::ChecksPassed { purpose, commit, tree });
    };
    let (command, output, is_verify) = (command.clone(), tail(output, MAX_OUTPUT_BYTES), *is_verify);
    let failed = Event::ChecksFailed { purpose, commit: commit.clone(), command: command.clone(), output, is_verify };
    recorder::emit(core, Some(&worker.ticket), Some(id), failed);
    if purpose == CheckPurpose::Baseline && !core.state().is_target_known_broken {
        recorder::log_project(core, Event::TargetBroken { commit, command });
    }
}

/// Logs what a named command did, which stands whether or not its worker was told to stop.
pub(super) fn on_command(core: &mut Core, id: &WorkerId, worker: &Worker, name: &str, ending: &Ending) -> Judged {
    let only_looks =
        run::run_of(core, core.ticket(&worker.ticket)).is_some_and(|run| run.verify.iter().any(|own| own == name));
    let (outcome, output) = match ending {
        Ending::Finished => (CommandOutcome::Passed, ""),
        Ending::CheckFailed { output, .. } => (CommandOutcome::Failed, output.as_str()),
        Ending::Interrupted { reason } if !only_looks => (CommandOutcome::Interrupted, reason.as_str()),
        _ if worker.fence.is_some() && worker.is_believed() => return Ok(()),
        Ending::Interrupted { reason } | Ending::Broken { reason, .. } => return Err(Setback::Retry(reason.clone())),
        _ => return Err(Setback::Retry("the worker was stopped".into())),
    };
    recorder::log_worker(
        core,
        id,
        Event::CommandEnded { name: name.to_owned(), outcome, output: tail(output, MAX_OUTPUT_BYTES) },
    );
    Ok(())
}
