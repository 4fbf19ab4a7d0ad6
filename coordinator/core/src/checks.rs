//! The user's checks: when they run, and whose fault a failure is.

use woodward_proto::{
    CheckPurpose, Counter, EXPECTATIONS_CHECK, Ending, Event, Hold, Job, MAX_OUTPUT_BYTES, Oid, Role, WorkerId, tail,
};

use crate::{
    Engine,
    need::{Need, Step},
    state::{CheckFailure, TicketState, Worker},
};

impl Engine {
    /// A result counts only for the very tree that it was found on.
    pub(crate) fn has_passed(&self, ticket: &TicketState, tree: &Oid) -> bool {
        let names_any = !ticket.ticket.verify.is_empty() || !ticket.ticket.expects.is_empty();
        let has_own = names_any && !ticket.lands_a_chore();
        ticket.passed.contains(tree) || (self.policy.checks.is_empty() && !self.policy.has_setup && !has_own)
    }

    pub(crate) fn check_job(&self, ticket: &TicketState, purpose: CheckPurpose, commit: &Oid) -> Job {
        let own = Some(&ticket.ticket).filter(|_| purpose != CheckPurpose::Baseline && !ticket.lands_a_chore());
        Job::Checks {
            purpose,
            commit: commit.clone(),
            checks: self.policy.checks.clone(),
            verify: own.map(|own| own.verify.clone()).unwrap_or_default(),
            expects: own.map(|own| own.expects.clone()).unwrap_or_default(),
            probes: own.filter(|_| purpose == CheckPurpose::Stage).map(|own| own.probes.clone()).unwrap_or_default(),
        }
    }

    pub(crate) fn check_need(&self, ticket: &TicketState) -> Option<Need> {
        if let Some(failure) = &ticket.stage.failure {
            return Some(self.blame(ticket, failure));
        }
        if ticket.stage.needs_rebase {
            return Some(Need::job(Role::check(), Job::Rebase));
        }
        let is_unprobed = |tree| !ticket.ticket.probes.is_empty() && !ticket.passed.contains(tree);
        let work =
            ticket.work.as_ref().filter(|work| !self.has_passed(ticket, &work.tree) || is_unprobed(&work.tree))?;
        Some(Need::job(Role::check(), self.check_job(ticket, CheckPurpose::Stage, &work.commit)))
    }

    /// A failure is charged to the ticket only when the same check passes on the target alone.
    pub(crate) fn blame(&self, ticket: &TicketState, failure: &CheckFailure) -> Need {
        let CheckFailure { base, command, output, is_verify } = failure;
        // Checks run in order and stop at the first failure, so those before it passed.
        let position = |command: &String| self.policy.checks.iter().position(|check| check == command);
        let red = self.state.red.get(base);
        if *is_verify || self.state.green.contains(base) || red.is_some_and(|red| position(red) > position(command)) {
            let place = if self.state.stage(ticket).is_some_and(|stage| stage.land) {
                " on the commit that would land, which holds the target's latest changes too"
            } else {
                ""
            };
            let feedback = match command.as_str() {
                EXPECTATIONS_CHECK => format!("Woodward looked for what the ticket requires{place}:\n{output}"),
                _ => format!("Woodward ran `{command}`{place}, and it failed:\n{output}"),
            };
            return Need::Step(Step::Rework(Counter::Reworks, vec![feedback]));
        }
        if let Some(red) = red {
            let reason = format!("the target fails `{red}` by itself, at {}", base.short());
            return Need::hold(Hold::BrokenTarget { commit: base.clone() }, reason);
        }
        let job = self.check_job(ticket, CheckPurpose::Baseline, base);
        if self.state.workers.values().any(|worker| worker.job == job) {
            Need::Baseline
        } else {
            Need::job(Role::check(), job)
        }
    }

    /// Logs the result of a set of checks that ran to its end.
    pub(crate) fn record_checks(&mut self, id: &WorkerId, worker: &Worker, ending: &Ending) {
        let Job::Checks { purpose, commit, checks, .. } = &worker.job else { return };
        if *checks != self.policy.checks {
            return;
        }
        let (purpose, commit, ticket) = (*purpose, commit.clone(), self.known(&worker.ticket));
        let Ending::CheckFailed { command, output, is_verify } = ending else {
            let tree = match purpose {
                CheckPurpose::Stage => worker.work.as_ref().map(|work| work.tree.clone()),
                CheckPurpose::Candidate => {
                    ticket.candidate().filter(|candidate| candidate.commit == commit).map(|found| found.tree.clone())
                }
                CheckPurpose::Baseline => None,
            };
            return self.emit(Some(&worker.ticket), Some(id), Event::ChecksPassed { purpose, commit, tree });
        };
        let (command, output, is_verify) = (command.clone(), tail(output, MAX_OUTPUT_BYTES), *is_verify);
        let failed =
            Event::ChecksFailed { purpose, commit: commit.clone(), command: command.clone(), output, is_verify };
        self.emit(Some(&worker.ticket), Some(id), failed);
        if purpose == CheckPurpose::Baseline && !self.state.is_target_known_broken {
            self.log_project(Event::TargetBroken { commit, command });
        }
    }
}
