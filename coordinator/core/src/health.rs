//! The health sweep. Its fifth check, for memory entries, needs git and so comes with the survey.

use std::{collections::BTreeMap, time::Duration};

use woodward_proto::{Event, FenceCause, HealthCheck, Hold, ScopeMode, TicketId, Timestamp, Violation, WorkerId};

use crate::{Effect, Engine, Vitals, violation::violation};

impl Engine {
    pub(crate) fn sweep(&mut self, vitals: &BTreeMap<WorkerId, Vitals>) {
        for (id, vitals) in vitals {
            for check in [Self::check_lease, Self::check_agent, Self::check_scope] {
                if self.is_live(id) {
                    check(self, id, vitals);
                }
            }
        }
        let inspected = self.agenda.chores.values().flatten().filter_map(|chore| match chore {
            Effect::Inspect { ticket, .. } => Some(ticket),
            _ => None,
        });
        let unattended: Vec<_> =
            inspected.chain(self.agenda.building.as_ref().map(|order| &order.ticket)).cloned().collect();
        unattended.iter().for_each(|id| self.check_unattended(id));
        std::mem::take(&mut self.agenda.unaudited).iter().for_each(|id| self.audit(id));
    }

    fn since(&self, time: Timestamp) -> Duration {
        self.now.duration_since(time).try_into().unwrap_or_default()
    }

    fn check_lease(&mut self, id: &WorkerId, vitals: &Vitals) {
        let worker = &self.state.workers[id];
        let awaits_agent = worker.is_external && worker.heard.has_started && worker.heard.report.is_none();
        let silent = vitals.silent.max(vitals.external_silent.filter(|_| awaits_agent).unwrap_or_default());
        if silent >= self.policy.health.lock_ttl {
            let details = format!("its lease was not renewed for {} s", silent.as_secs());
            self.log_worker(id, Event::HealthCheckFailed { check: HealthCheck::Lock, details: details.clone() });
            self.log_worker(id, Event::LockExpired { silent_seconds: silent.as_secs() });
            self.fence(id, FenceCause::Unresponsive, &details);
        }
    }

    fn check_agent(&mut self, id: &WorkerId, vitals: &Vitals) {
        let (worker, health) = (&self.state.workers[id], self.policy.health);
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
        match worker.heard.stall_warning.map(|time| self.since(time)).filter(|warned| *warned <= idle) {
            None => {
                self.log_worker(id, Event::HealthCheckFailed { check: HealthCheck::Orphan, details });
                self.log_worker(id, Event::StallWarning { idle_seconds: idle.as_secs() });
            }
            Some(warned) if warned >= health.orphan_grace => self.fence(id, FenceCause::Unresponsive, &details),
            Some(_) => {}
        }
    }

    fn check_scope(&mut self, id: &WorkerId, vitals: &Vitals) {
        let worker = &self.state.workers[id];
        let is_hard = self.scope_mode(self.known(&worker.ticket)) == ScopeMode::Hard;
        if worker.heard.has_strayed || !worker.job.writes() || !is_hard {
            return;
        }
        // The worker knows only the scope that it started with.
        let scope = self.scope_of(worker);
        let strayed: Vec<_> =
            vitals.heartbeat.strayed.iter().map(String::as_str).filter(|file| !scope.allows(file)).collect();
        if !strayed.is_empty() {
            let details = format!("changed out of scope: {}", strayed.join(", "));
            self.log_worker(
                id,
                Event::HealthCheckFailed { check: HealthCheck::Scope, details: crate::progress::brief(&details) },
            );
            self.log_worker(id, violation(Violation::OutOfScope, details));
        }
    }

    /// A started ticket with no worker, whose next step is Woodward's own and does not come.
    fn check_unattended(&mut self, id: &TicketId) {
        let (ticket, health) = (self.known(id), self.policy.health);
        let is_being_built = self.agenda.building.as_ref().is_some_and(|order| order.ticket == *id);
        let asked = if is_being_built { self.agenda.building_since } else { self.started };
        let idle = self.since(ticket.last_progress.max(asked));
        let details = format!("git has not answered for {} s", idle.as_secs());
        match ticket.stall_warning.map(|time| self.since(time.max(self.started))) {
            None if idle >= health.orphan_after => {
                self.log(id, Event::HealthCheckFailed { check: HealthCheck::Orphan, details });
                self.log(id, Event::StallWarning { idle_seconds: idle.as_secs() });
            }
            Some(warned) if warned >= health.orphan_grace => self.retry_landing(id, &details),
            _ => {}
        }
    }

    fn audit(&mut self, id: &TicketId) {
        let ticket = self.known(id);
        // A `retry` may have started it anew since it was listed.
        if !ticket.is_done() || ticket.was_found_done || ticket.has_broken_chain {
            return;
        }
        if ticket.is_repairing {
            return self.agenda.unaudited.push(id.clone());
        }
        let stages = self.state.workflow(ticket).stages.iter().map(|stage| &stage.name);
        let skipped: Vec<_> =
            stages.filter(|stage| !ticket.round.trail.contains(stage)).map(|stage| stage.as_str()).collect();
        if !skipped.is_empty() {
            let details = format!("it is done, but its trail lacks {}", skipped.join(", "));
            self.log(id, Event::HealthCheckFailed { check: HealthCheck::Audit, details: details.clone() });
            self.log(id, violation(Violation::BrokenChain, &details));
            self.hold(id, Hold::Audit, &details);
        }
    }
}
