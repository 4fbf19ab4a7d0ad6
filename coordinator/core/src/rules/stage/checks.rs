//! The user's checks: when they run, and whose fault a failure is.

use woodward_proto::{CheckPurpose, Counter, EXPECTATIONS_CHECK, Hold, Job, Oid, Role};

use crate::{
    engine::Core,
    rules::need::{Need, Step},
    state::{CheckFailure, TicketState},
};

pub(super) fn need(core: &Core, ticket: &TicketState) -> Option<Need> {
    // In the queue, a failure may be that of a candidate under its own.
    if ticket.landing.is_some() {
        return None;
    }
    if let Some(failure) = &ticket.stage.failure {
        return Some(blame(core, ticket, failure));
    }
    if ticket.stage.needs_rebase {
        return Some(Need::job(Role::check(), Job::Rebase));
    }
    let is_unprobed = |tree| !ticket.ticket.probes.is_empty() && !ticket.work.passed.contains(tree);
    let work =
        ticket.work.saved.as_ref().filter(|work| !has_passed(core, ticket, &work.tree) || is_unprobed(&work.tree))?;
    Some(Need::job(Role::check(), job(core, ticket, CheckPurpose::Stage, &work.commit)))
}

/// Whether the checks have passed on this very tree.
pub(crate) fn has_passed(core: &Core, ticket: &TicketState, tree: &Oid) -> bool {
    let names_any = !ticket.ticket.verify.is_empty() || !ticket.ticket.expects.is_empty();
    let has_own = names_any && !ticket.lands_repair_or_revert();
    ticket.work.passed.contains(tree) || (core.policy().checks.is_empty() && !core.policy().has_setup && !has_own)
}

pub(super) fn job(core: &Core, ticket: &TicketState, purpose: CheckPurpose, commit: &Oid) -> Job {
    let own = Some(&ticket.ticket).filter(|_| purpose != CheckPurpose::Baseline && !ticket.lands_repair_or_revert());
    Job::Checks {
        purpose,
        commit: commit.clone(),
        checks: core.policy().checks.clone(),
        verify: own.map(|own| own.verify.clone()).unwrap_or_default(),
        expects: own.map(|own| own.expects.clone()).unwrap_or_default(),
        probes: own.filter(|_| purpose == CheckPurpose::Stage).map(|own| own.probes.clone()).unwrap_or_default(),
    }
}

/// Decides whose fault a failure is. The ticket is charged only when the same check passes on the target alone.
pub(super) fn blame(core: &Core, ticket: &TicketState, failure: &CheckFailure) -> Need {
    let CheckFailure { base, command, output, is_verify } = failure;
    // Checks run in order and stop at the first failure, so those before it passed.
    let position = |command: &String| core.policy().checks.iter().position(|check| check == command);
    let red = core.state().red.get(base);
    if *is_verify || core.state().green.contains(base) || red.is_some_and(|red| position(red) > position(command)) {
        let place = if core.state().stage(ticket).is_some_and(|stage| stage.land) {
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
    let job = job(core, ticket, CheckPurpose::Baseline, base);
    if core.state().workers.values().any(|worker| worker.job == job) {
        Need::Baseline
    } else {
        Need::job(Role::check(), job)
    }
}
