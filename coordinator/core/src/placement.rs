//! Chooses the host for each worker. On one machine that is the coordinator's own.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use woodward_proto::{Job, Role, TicketId};

use crate::{Engine, schedule::Obstacle};

/// What a host of a cluster takes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostOffer {
    /// The roles whose agents it runs; none means all. Any host takes a job that has no agent.
    pub roles: Option<BTreeSet<Role>>,
    /// How many workers it runs at once.
    pub capacity: usize,
}

impl HostOffer {
    fn serves(&self, role: &Role) -> bool {
        self.roles.as_ref().is_none_or(|roles| roles.contains(role))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Hosts {
    offers: BTreeMap<String, HostOffer>,
    /// Where each ticket's work was last written. Its build and its agent's conversation are there.
    homes: HashMap<TicketId, String>,
}

impl Engine {
    pub(crate) fn take_hosts(&mut self, offers: BTreeMap<String, HostOffer>) {
        self.surroundings.hosts.get_or_insert_default().offers = offers;
        let agentless = std::mem::take(&mut self.agenda.agentless);
        self.agenda.wake(&self.state, &agentless);
    }

    /// Takes a place for the job: at the ticket's home, or else on the host with the most room.
    pub(crate) fn place(&mut self, id: &TicketId, role: &Role, job: &Job) -> Option<String> {
        let Some(hosts) = &mut self.surroundings.hosts else { return self.host.clone() };
        let mut load: HashMap<&str, usize> = HashMap::new();
        self.state.workers.values().for_each(|worker| *load.entry(&worker.host).or_default() += 1);
        let fitting = hosts.offers.iter().filter(|(_, offer)| job.task().is_none() || offer.serves(role));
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
        let offers = &self.surroundings.hosts.as_ref()?.offers;
        let is_served = offers.values().any(|offer| offer.serves(role));
        (!is_served).then(|| Obstacle::new(format!("no host takes the role {role}"), "woodward host"))
    }

    /// Work waits, and the cluster has no host at all.
    pub(crate) fn awaits_first_host(&self) -> bool {
        self.surroundings.hosts.as_ref().is_some_and(|hosts| hosts.offers.is_empty()) && self.agenda.wants_agent()
    }
}
