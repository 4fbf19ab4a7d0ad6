//! The order in which the scheduler would start a backlog's tickets.

use std::{cmp::Reverse, collections::BinaryHeap};

use petgraph::graph::NodeIndex;
use serde::Serialize;
use woodward_proto::TicketId;

use crate::{backlog::Backlog, graph::DependencyGraph};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Plan {
    /// The tickets, in the order in which one worker would take them.
    pub order: Vec<TicketId>,
    /// The chain of dependencies with the most work, from its first ticket to its last.
    pub critical_path: Vec<TicketId>,
    pub critical_minutes: u64,
}

impl Backlog {
    /// Works out the order of the tickets. Of the tickets that are ready, the next is the one with the highest
    /// priority, its dependents' included; then the one with the longest chain of work behind it; then the oldest. Done
    /// tickets are left out, and so are those that a cycle keeps from ever starting.
    pub fn plan(&self) -> Plan {
        let graph = DependencyGraph::new(self.entries.iter().map(|entry| &entry.ticket).filter(|ticket| !ticket.done));
        let mut priority: Vec<_> = graph.tickets.node_weights().map(|ticket| ticket.priority).collect();
        let mut chain = vec![0; priority.len()];
        let heaviest = |nodes: &mut dyn Iterator<Item = NodeIndex>, chain: &[u64]| {
            nodes.filter(|node| chain[node.index()] > 0).max_by_key(|&node| (chain[node.index()], Reverse(node)))
        };
        for node in ready_order(&graph, |_| ()).into_iter().rev() {
            let behind = heaviest(&mut graph.dependents(node), &chain).map_or(0, |next| chain[next.index()]);
            chain[node.index()] = graph.tickets[node].weight() + behind;
            for dependent in graph.dependents(node) {
                priority[node.index()] = priority[node.index()].min(priority[dependent.index()]);
            }
        }
        let order = ready_order(&graph, |node| (priority[node.index()], Reverse(chain[node.index()])));
        let start = heaviest(&mut graph.tickets.node_indices(), &chain);
        let path = std::iter::successors(start, |&node| heaviest(&mut graph.dependents(node), &chain));
        Plan {
            order: order.into_iter().map(|node| graph.id(node).clone()).collect(),
            critical_path: path.map(|node| graph.id(node).clone()).collect(),
            critical_minutes: start.map_or(0, |node| chain[node.index()]),
        }
    }
}

/// Returns each ticket after its dependencies, and otherwise by the lowest rank and then by age.
fn ready_order<Rank: Ord>(graph: &DependencyGraph, rank: impl Fn(NodeIndex) -> Rank) -> Vec<NodeIndex> {
    let nodes = graph.tickets.node_indices();
    let mut waits: Vec<_> = nodes.clone().map(|node| graph.tickets.neighbors(node).count()).collect();
    let mut ready: BinaryHeap<_> =
        nodes.filter(|node| waits[node.index()] == 0).map(|node| Reverse((rank(node), node))).collect();
    let mut order = Vec::new();
    while let Some(Reverse((_, node))) = ready.pop() {
        order.push(node);
        for dependent in graph.dependents(node) {
            waits[dependent.index()] -= 1;
            if waits[dependent.index()] == 0 {
                ready.push(Reverse((rank(dependent), dependent)));
            }
        }
    }
    order
}
