//! The health sweep. Its fifth check, for memory entries, needs git and so comes with the survey.

use std::{collections::BTreeMap, time::Duration};

use woodward_proto::{Event, FenceCause, HealthCheck, Hold, ScopeMode, TicketId, Timestamp, Violation, WorkerId};

use crate::{
    Effect, Vitals,
    engine::Core,
    landing, lifecycle, merge_queue, pool, recorder,
    rules::{scope, violation::violation},
    scheduler,
    text::short_reason,
};

pub(crate) fn sweep(core: &mut Core, vitals: &BTreeMap<WorkerId, Vitals>) {
    for (id, vitals) in vitals {
        for check in [check_lease, check_agent, check_scope] {
            if pool::is_live(core, id) {
                check(core, id, vitals);
            }
        }
    }
    let inspected = scheduler::pending_effects(core).filter_map(|effect| match effect {
        Effect::Inspect { ticket, .. } => Some(ticket),
        _ => None,
    });
    let unattended: Vec<_> =
        inspected.chain(merge_queue::building(core).map(|(order, _)| &order.ticket)).cloned().collect();
    unattended.iter().for_each(|id| check_unattended(core, id));
    recorder::take_unaudited(core).iter().for_each(|id| audit(core, id));
}

fn since(core: &Core, time: Timestamp) -> Duration {
    core.now().duration_since(time).try_into().unwrap_or_default()
}

fn check_lease(core: &mut Core, id: &WorkerId, vitals: &Vitals) {
    let worker = &core.state().workers[id];
    let awaits_agent = worker.is_external && worker.heard.has_started && worker.heard.report.is_none();
    let silent = vitals.silent.max(vitals.external_silent.filter(|_| awaits_agent).unwrap_or_default());
    if silent >= core.policy().health.lock_ttl {
        let details = format!("its lease was not renewed for {} s", silent.as_secs());
        recorder::log_worker(core, id, Event::HealthCheckFailed { check: HealthCheck::Lock, details: details.clone() });
        recorder::log_worker(core, id, Event::LockExpired { silent_seconds: silent.as_secs() });
        pool::fence(core, id, FenceCause::Unresponsive, &details);
    }
}

fn check_agent(core: &mut Core, id: &WorkerId, vitals: &Vitals) {
    let (worker, health) = (&core.state().workers[id], core.policy().health);
    let idle = match (worker.is_external, vitals.external_silent) {
        // Checks have a time limit of their own, and a packet may wait for a taker for ever.
        _ if worker.job.task().is_none() => return,
        (true, None) => return,
        (true, Some(silent)) => silent.min(vitals.heartbeat.idle),
        (false, _) => vitals.heartbeat.idle,
    };
    if idle < health.orphan_after {
        return;
    }
    let details = format!("its agent has had no output and changed no file for {} s", idle.as_secs());
    // A warning from before the agent's last sign of life was about another stall.
    match worker.heard.stall_warning.map(|time| since(core, time)).filter(|warned| *warned <= idle) {
        None => {
            recorder::log_worker(core, id, Event::HealthCheckFailed { check: HealthCheck::Orphan, details });
            recorder::log_worker(core, id, Event::StallWarning { idle_seconds: idle.as_secs() });
        }
        Some(warned) if warned >= health.orphan_grace => pool::fence(core, id, FenceCause::Unresponsive, &details),
        Some(_) => {}
    }
}

fn check_scope(core: &mut Core, id: &WorkerId, vitals: &Vitals) {
    let worker = &core.state().workers[id];
    let is_hard = scope::mode(core, core.ticket(&worker.ticket)) == ScopeMode::Hard;
    if worker.heard.has_strayed || !worker.job.writes() || !is_hard {
        return;
    }
    // The worker knows only the scope that it started with.
    let scope = scope::of_worker(core, worker);
    let strayed: Vec<_> =
        vitals.heartbeat.strayed.iter().map(String::as_str).filter(|file| !scope.allows(file)).collect();
    if !strayed.is_empty() {
        let details = format!("changed out of scope: {}", strayed.join(", "));
        recorder::log_worker(
            core,
            id,
            Event::HealthCheckFailed { check: HealthCheck::Scope, details: short_reason(&details) },
        );
        recorder::log_worker(core, id, violation(Violation::OutOfScope, details));
    }
}

/// Checks a started ticket with no worker, whose next step is Woodward's own and does not come.
fn check_unattended(core: &mut Core, id: &TicketId) {
    let (ticket, health) = (core.ticket(id), core.policy().health);
    let build = merge_queue::building(core).filter(|(order, _)| order.ticket == *id);
    let asked = build.map_or(core.started(), |(_, since)| since);
    let idle = since(core, ticket.last_progress.max(asked));
    let details = format!("git has not answered for {} s", idle.as_secs());
    match ticket.stall_warning.map(|time| since(core, time.max(core.started()))) {
        None if idle >= health.orphan_after => {
            recorder::log(core, id, Event::HealthCheckFailed { check: HealthCheck::Orphan, details });
            recorder::log(core, id, Event::StallWarning { idle_seconds: idle.as_secs() });
        }
        Some(warned) if warned >= health.orphan_grace => landing::retry(core, id, &details),
        _ => {}
    }
}

fn audit(core: &mut Core, id: &TicketId) {
    let ticket = core.ticket(id);
    // A `retry` may have started it anew since it was listed.
    if !ticket.is_done() || ticket.history.was_found_done || ticket.history.has_broken_chain {
        return;
    }
    if ticket.repair.is_open {
        return recorder::list_for_audit(core, id);
    }
    let stages = core.state().workflow(ticket).stages.iter().map(|stage| &stage.name);
    let skipped: Vec<_> =
        stages.filter(|stage| !ticket.round.trail.contains(stage)).map(|stage| stage.as_str()).collect();
    if !skipped.is_empty() {
        let details = format!("it is done, but its trail lacks {}", skipped.join(", "));
        recorder::log(core, id, Event::HealthCheckFailed { check: HealthCheck::Audit, details: details.clone() });
        recorder::log(core, id, violation(Violation::BrokenChain, &details));
        lifecycle::hold(core, id, Hold::Audit, &details);
    }
}
