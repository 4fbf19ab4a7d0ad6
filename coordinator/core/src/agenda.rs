//! Indexes that spare the engine from scanning the backlog. All of them can be made again from the state.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
};

use woodward_proto::{Event, Hold, Oid, Priority, Record, Seq, TicketId, Timestamp, WorkerId, state};

use crate::{BuildOrder, Effect, State, graph::dependencies_first, state::TicketState};

/// The order of new tickets: the best priority among a ticket and all that wait for it, then the longest chain of work
/// that waits for it, then age.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub priority: Priority,
    chain: Reverse<u64>,
    added: Seq,
}

/// The order in which started tickets get workers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Turn {
    Landing(Seq),
    Stage(Priority, Seq),
}

/// Tickets in order, any of which can be taken out.
#[derive(Debug)]
pub(crate) struct Line<Key> {
    order: BTreeSet<(Key, TicketId)>,
    keys: HashMap<TicketId, Key>,
}

impl<Key> Default for Line<Key> {
    fn default() -> Self {
        Self { order: BTreeSet::new(), keys: HashMap::new() }
    }
}

impl<Key: Ord + Copy> Line<Key> {
    pub fn insert(&mut self, key: Key, id: &TicketId) {
        self.remove(id);
        self.keys.insert(id.clone(), key);
        self.order.insert((key, id.clone()));
    }

    pub fn remove(&mut self, id: &TicketId) {
        if let Some(key) = self.keys.remove(id) {
            self.order.remove(&(key, id.clone()));
        }
    }

    pub fn contains(&self, id: &TicketId) -> bool {
        self.keys.contains_key(id)
    }

    pub fn first(&self) -> Option<&(Key, TicketId)> {
        self.order.first()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Key, TicketId)> {
        self.order.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Agenda {
    /// Tickets whose next step must be looked at, oldest first.
    pub dirty: BTreeSet<(Seq, TicketId)>,
    /// New tickets whose dependencies have landed.
    pub ready: Line<Rank>,
    /// Started tickets that want a worker.
    pub hungry: Line<Turn>,
    pub timers: Line<Timestamp>,
    /// For each waiting ticket, the records in which later ones took locks that it wants.
    pub overtakings: HashMap<TicketId, BTreeSet<Seq>>,
    /// Waiting tickets that were overtaken enough, and whose locks no later ticket may take.
    pub reservations: Line<(Priority, Seq)>,
    /// The tickets that wait for each ticket's locks or reservation.
    pub parked: HashMap<TicketId, BTreeSet<TicketId>>,
    /// New tickets whose first agent cannot run.
    pub agentless: BTreeSet<TicketId>,
    /// Tickets that wait for the target or the checkout to change, or for another ticket's look at the target.
    pub watching: BTreeSet<TicketId>,
    /// Tickets that wait for their pull request.
    pub merging: BTreeSet<TicketId>,
    pub chores: BTreeMap<TicketId, Vec<Effect>>,
    pub building: Option<BuildOrder>,
    pub building_since: Timestamp,
    /// A ticket that could not be built on the candidates ahead of it, and waits to be first.
    pub unstackable: Option<TicketId>,
    pub unaudited: Vec<TicketId>,
    /// The tip to which each ticket last moved, away from a broken target.
    pub chased: HashMap<TicketId, Oid>,
    pub used_ids: HashSet<WorkerId>,
    dependents: HashMap<TicketId, BTreeSet<TicketId>>,
    ranks: HashMap<TicketId, Rank>,
    unranked: Vec<TicketId>,
}

impl Agenda {
    pub fn new(state: &State) -> Self {
        let mut agenda = Self::default();
        agenda.used_ids.reserve(state.tickets.values().map(|ticket| ticket.all_workers.len()).sum());
        for ticket in state.tickets.values() {
            agenda.used_ids.extend(ticket.all_workers.iter().cloned());
            if !ticket.is_finished() {
                agenda.link(ticket);
            } else if ticket.is_done() {
                agenda.unaudited.push(ticket.id().clone());
            }
        }
        agenda.wake_all(state);
        agenda
    }

    pub fn observe(&mut self, record: &Record, state: &State) {
        let Some(ticket) = record.ticket_id.as_ref().and_then(|id| state.tickets.get(id)) else {
            if matches!(record.event, Event::ProviderResumed { .. }) {
                let agentless = std::mem::take(&mut self.agentless);
                self.wake(state, &agentless);
            }
            return;
        };
        self.dirty.insert((ticket.added, ticket.id().clone()));
        match &record.event {
            Event::TicketAdded { .. } | Event::TicketUpdated { .. } => self.link(ticket),
            Event::WorkerSpawned { .. } => self.used_ids.extend(record.worker_id.clone()),
            Event::TicketHeld { hold: Hold::Undone, .. } => {
                let is_dependent =
                    |other: &&TicketState| !other.is_finished() && other.ticket.depends_on.contains(ticket.id());
                for dependent in state.tickets.values().map(Box::as_ref).filter(is_dependent) {
                    self.link(dependent);
                    self.wake(state, [dependent.id()]);
                }
            }
            Event::TicketFreed { .. } if ticket.is_done() => {
                let dependents = self.dependents.get(ticket.id()).cloned().unwrap_or_default();
                self.wake(state, &dependents);
                self.wake_parked(state, ticket.id());
            }
            Event::TicketHeld { .. } => {
                self.link(ticket);
                self.wake_parked(state, ticket.id());
            }
            Event::LocksReleased | Event::LaneLeft { .. } | Event::TicketFreed { .. } => {
                self.wake_parked(state, ticket.id())
            }
            Event::StateChanged { to, .. } if ticket.is_finished() => {
                let dependents = self.dependents.remove(ticket.id()).unwrap_or_default();
                self.wake(state, &dependents);
                self.ranks.remove(ticket.id());
                self.chased.remove(ticket.id());
                if to.as_str() == state::DONE {
                    self.unaudited.push(ticket.id().clone());
                } else {
                    self.unranked.extend(ticket.ticket.depends_on.iter().cloned());
                }
            }
            _ => {}
        }
    }

    fn link(&mut self, ticket: &TicketState) {
        let blocker = match ticket.held_for() {
            Some(Hold::BlockedBy { ticket }) => Some(ticket),
            _ => None,
        };
        for dependency in ticket.ticket.depends_on.iter().chain(blocker) {
            self.dependents.entry(dependency.clone()).or_default().insert(ticket.id().clone());
        }
        self.unranked.extend([ticket.id()].into_iter().chain(blocker).cloned());
    }

    pub fn wake<'a>(&mut self, state: &State, ids: impl IntoIterator<Item = &'a TicketId>) {
        self.dirty.extend(ids.into_iter().filter_map(|id| Some((state.tickets.get(id)?.added, id.clone()))));
    }

    pub fn wake_all(&mut self, state: &State) {
        let is_settled = |ticket: &TicketState| {
            let is_clean = ticket.is_tidied && ticket.slot.is_none() && ticket.untold.is_none();
            ticket.was_found_done && ticket.locks.is_none() && ticket.untold.is_none()
                || ticket.is_done() && is_clean && !ticket.is_repairing
        };
        let open = state.tickets.values().filter(|ticket| !is_settled(ticket) || !ticket.delivery.outbox.is_empty());
        self.dirty.extend(open.map(|ticket| (ticket.added, ticket.id().clone())));
    }

    pub fn wake_parked(&mut self, state: &State, holder: &TicketId) {
        if let Some(parked) = self.parked.remove(holder) {
            self.wake(state, &parked);
        }
    }

    pub fn wake_watching(&mut self, state: &State) {
        let watching = self.watching.clone();
        self.wake(state, &watching);
    }

    pub fn wants_agent(&self) -> bool {
        !self.hungry.is_empty() || !self.agentless.is_empty()
    }

    pub fn rank(&self, ticket: &TicketState) -> Rank {
        self.ranks.get(ticket.id()).copied().unwrap_or(Rank {
            priority: ticket.ticket.priority,
            chain: Reverse(ticket.ticket.weight()),
            added: ticket.added,
        })
    }

    /// Ranks the tickets that are new or edited, and those that they wait for.
    pub fn rerank(&mut self, state: &State) {
        let seeds = std::mem::take(&mut self.unranked);
        let is_open = |id: &&TicketId| state.tickets.get(*id).is_some_and(|ticket| !ticket.is_finished());
        let dependencies = |id: &TicketId| state.tickets[id].ticket.depends_on.iter().filter(is_open);
        let order = dependencies_first(seeds.iter().filter(is_open), dependencies).unwrap_or_default();
        for id in order.into_iter().rev() {
            let ticket = &state.tickets[id];
            let waiting = || self.dependents.get(id).into_iter().flatten().filter_map(|id| self.ranks.get(id));
            let longest = waiting().map(|rank| rank.chain.0).max().unwrap_or(0);
            let rank = Rank {
                priority: waiting().map(|rank| rank.priority).fold(ticket.ticket.priority, Ord::min),
                chain: Reverse(longest.saturating_add(ticket.ticket.weight())),
                added: ticket.added,
            };
            self.ranks.insert(id.clone(), rank);
            if self.ready.contains(id) {
                self.ready.insert(rank, id);
            }
        }
    }
}
