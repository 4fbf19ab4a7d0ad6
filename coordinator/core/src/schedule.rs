//! Hands out workers: first to tickets that have started, then to new ones in the order of their rank.

use woodward_proto::{Job, Role, TicketId, Timestamp, state};

use crate::{Effect, Engine, engine::Stopping, need::Need, state::TicketState};

/// Something outside the backlog that holds work up.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Obstacle {
    pub reason: String,
    pub remedy: Option<String>,
}

impl Obstacle {
    pub fn new(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: Some(remedy.into()) }
    }
}

impl Engine {
    /// Stops at the first ticket that it starts, so that the next choice sees what that one took.
    pub(crate) fn schedule(&mut self, random: &mut dyn FnMut() -> u32) {
        if !self.may_finish_commands() || self.state.workers.len() >= self.capacity() {
            return;
        }
        let awaiting_checks = self.feed_started(random);
        if self.halt().is_some() {
            return;
        }
        let is_blocked = self.surroundings.low_disk.is_some() || self.total_overspent(self.now).is_some();
        if is_blocked || self.agenda.ready.is_empty() || !self.agenda.dirty.is_empty() {
            return;
        }
        if self.state.workers.len() + self.about_to_need_workers() + awaiting_checks >= self.capacity() {
            return;
        }
        while let Some((_, id)) = self.agenda.ready.first().cloned() {
            let is_agentless = self.agent_obstacle(self.first_role(self.known(&id))).is_some();
            if !is_agentless && self.admission_obstacle(self.known(&id), self.now).is_some() {
                return;
            }
            self.agenda.ready.remove(&id);
            if is_agentless {
                self.drop_reservation(&id);
                self.agenda.agentless.insert(id);
            } else if self.try_lock(&id) {
                return self.enter(&id, state::LOCKED.into());
            } else {
                // Waiting is all that it can do, whatever was just logged about it.
                self.agenda.dirty.remove(&(self.known(&id).added, id.clone()));
            }
        }
    }

    /// Returns how many tickets outside the merge queue found every place for checks, or on their hosts, taken.
    fn feed_started(&mut self, random: &mut dyn FnMut() -> u32) -> usize {
        let is_halted = self.halt().is_some();
        let hungry = self.agenda.hungry.iter().map(|(_, id)| id);
        let hungry: Vec<TicketId> =
            hungry.filter(|id| !is_halted || self.known(id).is_half_deployed()).cloned().collect();
        let mut awaiting_checks = 0;
        for id in hungry {
            let Need::Jobs(jobs) = self.need(self.known(&id)) else {
                self.agenda.wake(&self.state, [&id]);
                continue;
            };
            for (role, job) in jobs {
                if self.state.workers.len() >= self.capacity() {
                    return awaiting_checks;
                }
                if matches!(job, Job::Checks { .. }) && self.running_checks() >= self.policy.parallel_checks.max(1) {
                    awaiting_checks += usize::from(self.known(&id).landing.is_none());
                } else if self.job_obstacle(&role, &job, self.now).is_none()
                    && self.share_obstacle(self.known(&id), &role, &job, self.now).is_none()
                {
                    match self.place(&id, &role, &job) {
                        Some(host) => self.spawn(&id, role, job, host, random),
                        None => awaiting_checks += 1,
                    }
                }
            }
        }
        awaiting_checks
    }

    pub(crate) fn capacity(&self) -> usize {
        let limits = [self.policy.max_workers, self.surroundings.capacity, self.room_on_hosts()];
        limits.into_iter().flatten().min().unwrap_or(usize::MAX).max(1)
    }

    fn running_checks(&self) -> usize {
        self.state.workers.values().filter(|worker| matches!(worker.job, Job::Checks { .. })).count()
    }

    /// Tickets that Woodward itself is busy with keep their place, or a new agent would take it for half an hour.
    fn about_to_need_workers(&self) -> usize {
        let queued = self.state.merge_queue.iter().filter(|id| self.known(id).live_workers.is_empty());
        let inspected = self.agenda.chores.values().flatten().filter(|chore| matches!(chore, Effect::Inspect { .. }));
        queued.count() + inspected.count()
    }

    pub(crate) fn first_role<'a>(&'a self, ticket: &'a TicketState) -> &'a Role {
        let first = self.state.workflow(ticket).stages.first();
        let owner = &ticket.ticket.role;
        first.and_then(|stage| stage.author.as_ref()).map_or(owner, |author| author.role_for(owner))
    }

    /// A pause, or a stop that waits, must not leave a deploy unverified or a failed one in place.
    fn may_finish_commands(&self) -> bool {
        !self.state.stop_all && self.stopping != Some(Stopping::Now)
    }

    /// Why no new work may start.
    pub(crate) fn halt(&self) -> Option<Obstacle> {
        if let Some(woodward_proto::Problem { file, line, message, hint, .. }) = &self.surroundings.unreadable_stop {
            Some(Obstacle::new(
                format!("{file}:{line}: {message}, so it may say STOP"),
                hint.clone().unwrap_or_default(),
            ))
        } else if self.state.stop_all {
            let file = woodward_proto::STOP_FILE;
            Some(Obstacle::new(format!("{file} says STOP"), format!("take the word STOP out of {file}")))
        } else if self.state.is_paused {
            Some(Obstacle::new("the work is paused", "woodward resume"))
        } else {
            self.stopping.map(|_| Obstacle::new("Woodward was told to stop", "woodward run"))
        }
    }

    pub(crate) fn job_obstacle(&self, role: &Role, job: &Job, now: Timestamp) -> Option<Obstacle> {
        let of_agents = job.task().and_then(|_| self.total_overspent(now).or_else(|| self.agent_obstacle(role)));
        of_agents.or_else(|| self.protocol_obstacle(role, job))
    }

    pub(crate) fn agent_obstacle(&self, role: &Role) -> Option<Obstacle> {
        match self.policy.agent(role) {
            Some(agent) => self.provider_obstacle(&agent.provider).or_else(|| self.host_obstacle(role)),
            None => Some(Obstacle::new(
                format!("the settings name no agent for {role}"),
                format!("add [agents.default] or [agents.{role}] to woodward.toml"),
            )),
        }
    }
}
