//! Elastic pools: each role has exactly as many workers as it has jobs.

use woodward_proto::{AgentKind, Event, FenceCause, Job, Role, Slot, TicketId, WorkerId};

use crate::{Engine, progress::brief};

impl Engine {
    pub(crate) fn spawn(&mut self, id: &TicketId, role: Role, job: Job, host: String, random: &mut dyn FnMut() -> u32) {
        // An id names a folder and a token for good, and 32 bits do collide in a long log.
        let first = random();
        let mut fresh_ids = (0..=u32::MAX).map(|step| WorkerId::new(&role, first.wrapping_add(step)));
        let Some(worker) = fresh_ids.find(|worker| !self.agenda.used_ids.contains(worker)) else { return };
        let ticket = self.known(id);
        let stage = ticket.state.clone();
        let slot = match (&job, ticket.slot) {
            (Job::Checks { .. } | Job::Command { .. }, _) => self.free_slot(Slot::Check),
            // Files that no snapshot has are taken over where they are.
            (_, Some(own)) if job.writes() && (ticket.has_unsaved || !self.state.abandoned_slots.contains(&own)) => own,
            _ => self.free_slot(Slot::Work),
        };
        let agent = job.task().and_then(|_| self.policy.agent(&role));
        let share = self.share(ticket, &role, &job);
        let spawned = Event::WorkerSpawned {
            pool_role: role.clone(),
            slot,
            host,
            provider: agent.map(|agent| agent.provider.clone()),
            is_external: agent.is_some_and(|agent| agent.kind == AgentKind::External),
            budget_usd: share.usd,
            budget_tokens: share.tokens,
            job,
        };
        let old_count = self.pool_size(&role);
        let trigger = format!("{id} is in {stage}");
        self.log_project(Event::PoolScaledUp { pool_role: role.clone(), old_count, new_count: old_count + 1, trigger });
        self.emit(Some(id), Some(&worker), spawned);
        self.log_worker(&worker, Event::WorkerAssigned { pool_role: role, stage });
    }

    pub(crate) fn retire(&mut self, worker: &WorkerId, reason: &str, left_unsaved: bool, conversation: Option<String>) {
        let Some(pool_role) = self.state.workers.get(worker).map(|worker| worker.role.clone()) else { return };
        let old_count = self.pool_size(&pool_role);
        self.log_worker(worker, Event::WorkerFree { pool_role: pool_role.clone(), freed_capacity: 1 });
        let ended =
            Event::WorkerTerminated { pool_role: pool_role.clone(), reason: brief(reason), left_unsaved, conversation };
        self.log_worker(worker, ended);
        let reason = format!("{worker} ended");
        self.log_project(Event::PoolScaledDown { pool_role, old_count, new_count: old_count - 1, reason });
    }

    /// The worker stays on the books until its process is gone, so that no second one starts beside it.
    pub(crate) fn fence(&mut self, worker: &WorkerId, cause: FenceCause, reason: &str) {
        let is_due = self.state.workers.get(worker).is_some_and(|worker| match &worker.fence {
            None => true,
            Some((earlier, _)) => *earlier == FenceCause::Withdrawn && cause == FenceCause::Violation,
        });
        if is_due {
            self.log_worker(worker, Event::WorkerFenced { cause, reason: brief(reason) });
        }
    }

    fn pool_size(&self, role: &Role) -> u32 {
        self.state.workers.values().filter(|worker| worker.role == *role).count() as u32
    }

    /// Woodward cannot end an `external` agent, so the worktree of one that was cut off is never given out again.
    fn free_slot(&self, kind: fn(u32) -> Slot) -> Slot {
        let is_taken = |slot: &Slot| self.state.slots.contains(slot) || self.state.abandoned_slots.contains(slot);
        kind(1 + (1..).map(kind).take_while(is_taken).count() as u32)
    }
}
