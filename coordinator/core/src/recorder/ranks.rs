//! The order in which new tickets start. A record outdates a few ranks, and only those are worked out again.

use std::{cmp::Reverse, collections::HashMap};

use woodward_proto::{Priority, Seq, TicketId};

use super::Recorder;
use crate::{engine::Core, graph::dependencies_first, state::TicketState};

/// The best priority among a ticket and all that wait for it, then the longest chain of work that waits for it, then age.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    pub priority: Priority,
    chain: Reverse<u64>,
    added: Seq,
}

#[derive(Debug, Default)]
pub(super) struct Ranks {
    known: HashMap<TicketId, Rank>,
    outdated: Vec<TicketId>,
}

impl Ranks {
    pub(super) fn outdate<'a>(&mut self, ids: impl IntoIterator<Item = &'a TicketId>) {
        self.outdated.extend(ids.into_iter().cloned());
    }

    pub(super) fn forget(&mut self, id: &TicketId) {
        self.known.remove(id);
    }
}

pub(crate) fn rank(core: &Core, ticket: &TicketState) -> Rank {
    core.recorder.ranks.known.get(ticket.id()).copied().unwrap_or(Rank {
        priority: ticket.ticket.priority,
        chain: Reverse(ticket.ticket.weight()),
        added: ticket.added,
    })
}

/// Ranks the tickets that are new or edited, and those that they wait for. Returns the new ranks.
pub(crate) fn rerank(core: &mut Core) -> Vec<(TicketId, Rank)> {
    let Recorder { state, wake, ranks, .. } = &mut core.recorder;
    let seeds = std::mem::take(&mut ranks.outdated);
    let is_open = |id: &&TicketId| state.tickets.get(*id).is_some_and(|ticket| !ticket.is_finished());
    let dependencies = |id: &TicketId| state.tickets[id].ticket.depends_on.iter().filter(is_open);
    let order = dependencies_first(seeds.iter().filter(is_open), dependencies).unwrap_or_default();
    let rank_one = |id: &TicketId| {
        let ticket = &state.tickets[id];
        let waiting = || wake.dependents.get(id).into_iter().flatten().filter_map(|id| ranks.known.get(id));
        let longest = waiting().map(|rank| rank.chain.0).max().unwrap_or(0);
        let rank = Rank {
            priority: waiting().map(|rank| rank.priority).fold(ticket.ticket.priority, Ord::min),
            chain: Reverse(longest.saturating_add(ticket.ticket.weight())),
            added: ticket.added,
        };
        ranks.known.insert(id.clone(), rank);
        (id.clone(), rank)
    };
    order.into_iter().rev().map(rank_one).collect()
}
