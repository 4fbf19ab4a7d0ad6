//! Chooses the host for each worker. On one machine that is the coordinator's own.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use woodward_proto::{Job, Protocol, Role, Task, TicketId};

use crate::{Engine, schedule::Obstacle};

/// What a host of a cluster takes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostOffer {
    /// The roles whose agents it runs; none means all. Any host takes a job that has no agent.
    pub roles: Option<BTreeSet<Role>>,
    /// How many workers it runs at once.
    pub capacity: usize,
    /// A host states it beside its offer, since one that drains has none.
    #[serde(skip)]
    pub protocol: Protocol,
}

impl HostOffer {
    fn serves(&self, role: &Role, job: &Job) -> bool {
        job.task().is_none() || self.roles.as_ref().is_none_or(|roles| roles.contains(role))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Hosts {
    offers: BTreeMap<String, HostOffer>,
    /// Where each ticket's work was last written. Its build and its agent's conversation are there.
    homes: HashMap<TicketId, String>,
}

impl Engine {
    /// The oldest protocol whose hosts launch this job as it is meant. This is the one place that says so: a host
    /// ignores a field that it does not know, so whatever must not be ignored needs the version that brought it.
    pub fn protocol_for(&self, job: &Job) -> Protocol {
        match job {
            _ if self.policy.has_sandbox => Protocol::SANDBOX,
            _ if job.task().is_some() && self.policy.budget != Default::default() => Protocol::SHARES,
            Job::Author { .. }
            | Job::Reader { .. }
            | Job::Checks { .. }
            | Job::Command { .. }
            | Job::WriteMemory { .. }
            | Job::WriteReports { .. }
            | Job::Rebase => Protocol::FIRST,
        }
    }

    pub(crate) fn take_hosts(&mut self, offers: BTreeMap<String, HostOffer>) {
        self.surroundings.hosts.get_or_insert_default().offers = offers;
        let agentless = std::mem::take(&mut self.agenda.agentless);
        self.agenda.wake(&self.state, &agentless);
    }

    /// Takes a place for the job: at the ticket's home, or else on the host with the most room.
    pub(crate) fn place(&mut self, id: &TicketId, role: &Role, job: &Job) -> Option<String> {
        let needed = self.protocol_for(job);
        let Some(hosts) = &mut self.surroundings.hosts else { return self.host.clone() };
        let mut load: HashMap<&str, usize> = HashMap::new();
        self.state.workers.values().for_each(|worker| *load.entry(&worker.host).or_default() += 1);
        let fitting = hosts.offers.iter().filter(|(_, offer)| offer.serves(role, job) && offer.protocol >= needed);
        let room = |name: &str, offer: &HostOffer| offer.capacity.saturating_sub(load.get(name).copied().unwrap_or(0));
        let free = fitting.map(|(name, offer)| (name, room(name, offer))).filter(|(_, room)| *room > 0);
        let home = hosts.homes.get(id).filter(|_| job.writes());
        let chosen = free.max_by_key(|(name, room)| (Some(*name) == home, *room))?.0.clone();
        if job.writes() {
            hosts.homes.retain(|id, _| self.state.lock_holders.contains(id));
            hosts.homes.insert(id.clone(), chosen.clone());
        }
        Some(chosen)
    }

    /// How many workers the hosts have room for, those that run included.
    pub(crate) fn room_on_hosts(&self) -> Option<usize> {
        let offers = &self.surroundings.hosts.as_ref()?.offers;
        let on_others = self.state.workers.values().filter(|worker| !offers.contains_key(&worker.host)).count();
        Some(offers.values().map(|offer| offer.capacity).fold(on_others, usize::saturating_add))
    }

    pub(crate) fn host_obstacle(&self, role: &Role) -> Option<Obstacle> {
        let (offers, job) =
            (&self.surroundings.hosts.as_ref()?.offers, Job::Author { task: Task::Implement, rebase: true });
        match offers.values().any(|offer| offer.serves(role, &job)) {
            true => self.protocol_obstacle(role, &job),
            false => Some(Obstacle::new(format!("no host takes the role {role}"), "woodward host")),
        }
    }

    /// Hosts would take the job, and none of them can read it.
    pub(crate) fn protocol_obstacle(&self, role: &Role, job: &Job) -> Option<Obstacle> {
        let offers = self.surroundings.hosts.as_ref()?.offers.values().filter(|offer| offer.serves(role, job));
        let (newest, needed) = (offers.map(|offer| offer.protocol).max()?, self.protocol_for(job));
        (newest < needed).then(|| {
            let reason = format!("the hosts are too old: its next step needs {needed}, and they speak {newest}");
            Obstacle::new(reason, "upgrade Woodward on the hosts")
        })
    }

    /// Work waits, and the cluster has no host at all.
    pub(crate) fn awaits_first_host(&self) -> bool {
        self.surroundings.hosts.as_ref().is_some_and(|hosts| hosts.offers.is_empty()) && self.agenda.wants_agent()
    }
}
