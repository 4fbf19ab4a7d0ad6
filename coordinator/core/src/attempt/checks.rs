//! The result of the user's checks.

use woodward_proto::{
    CheckPurpose, EXPECTATIONS_CHECK, Ending, Event, Flake, FlakeOrigin, Job, MAX_OUTPUT_BYTES, TestCase, TestFindings,
    WorkerId, tail,
};

use crate::{
    engine::Core,
    recorder,
    state::{TicketState, Worker},
};

/// Logs the result of a set of checks that ran to its end.
pub(super) fn on_checks(core: &mut Core, id: &WorkerId, worker: &Worker, ending: &Ending, mut findings: TestFindings) {
    let Job::Checks { purpose, commit, checks, tests: order, .. } = &worker.job else { return };
    if *checks != core.policy().checks {
        return;
    }
    let (purpose, commit, ticket) = (*purpose, commit.clone(), core.ticket(&worker.ticket));
    if let Some(tests) = suspects_crowding(ticket, worker, ending, &findings) {
        return recorder::log_worker(core, id, Event::ChecksCrowded { tests });
    }
    let Ending::CheckFailed { command, output, is_verify } = ending else {
        let tree = match purpose {
            CheckPurpose::Stage => worker.work.as_ref().map(|work| work.tree.clone()),
            CheckPurpose::Candidate => {
                ticket.candidate().filter(|candidate| candidate.commit == commit).map(|found| found.tree.clone())
            }
            CheckPurpose::Baseline => None,
        };
        let is_steady = |name: &&String| findings.flakes.iter().all(|flake| flake.name != **name);
        let relieved = ticket.tests.crowded.iter().flatten().filter(is_steady).cloned().collect::<Vec<_>>();
        findings.flakes.extend(relieved.into_iter().map(|name| Flake { name, origin: FlakeOrigin::Neighbours }));
        // An audit that was asked for is always on record, or it would be asked for without end.
        findings.audit = order.audits.then(|| findings.audit.take().unwrap_or_default());
        let findings = Some(Box::new(findings));
        return recorder::log_worker(core, id, Event::ChecksPassed { purpose, commit, tree, findings });
    };
    let failed = Event::ChecksFailed {
        purpose,
        commit: commit.clone(),
        command: command.clone(),
        output: tail(output, MAX_OUTPUT_BYTES),
        is_verify: *is_verify,
        failures: findings.failures,
    };
    recorder::log_worker(core, id, failed);
    if purpose == CheckPurpose::Baseline && core.state().target_health.breakage.is_none() {
        recorder::log_project(core, Event::TargetBroken { commit, command: command.clone() });
    }
}

/// Gives the tests for which a ticket would be blamed, if other checks ran beside them and may have held a port or a
/// database. Those tests get one more run, alone.
fn suspects_crowding(
    ticket: &TicketState,
    worker: &Worker,
    ending: &Ending,
    findings: &TestFindings,
) -> Option<Vec<String>> {
    let names = |tests: &[TestCase]| tests.iter().map(|test| test.name.clone()).collect::<Vec<_>>();
    let suspects = match ending {
        Ending::CheckFailed { command, .. } if command == EXPECTATIONS_CHECK => Vec::new(),
        Ending::CheckFailed { command, .. } if findings.failures.is_empty() => vec![command.clone()],
        Ending::CheckFailed { .. } => names(&findings.failures),
        _ => {
            let new_flakes = findings.flakes.iter().filter(|flake| flake.origin == FlakeOrigin::Change);
            new_flakes.map(|flake| flake.name.clone()).collect()
        }
    };
    (worker.had_company && ticket.tests.crowded.is_none() && !suspects.is_empty()).then_some(suspects)
}
