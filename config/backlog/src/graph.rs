//! Tickets and their dependencies as a graph. Nothing here recurses, so a chain may be of any length.

use std::collections::{HashMap, HashSet, VecDeque};

use petgraph::{
    Direction::Incoming,
    algo::kosaraju_scc,
    graph::{DiGraph, NodeIndex},
};
use woodward_proto::{Ticket, TicketId};

/// One node for each id, numbered in the order given. An edge leads from a ticket to one that it depends on.
pub(crate) struct DependencyGraph<'a> {
    pub tickets: DiGraph<&'a Ticket, ()>,
    pub nodes: HashMap<&'a TicketId, NodeIndex>,
}

impl<'a> DependencyGraph<'a> {
    /// Builds the graph. Tickets that share an id share a node. A dependency on a ticket that is not given has no edge.
    pub fn new(all: impl Iterator<Item = &'a Ticket> + Clone) -> Self {
        let (mut tickets, mut nodes) = (DiGraph::new(), HashMap::new());
        for ticket in all.clone() {
            nodes.entry(&ticket.id).or_insert_with(|| tickets.add_node(ticket));
        }
        for ticket in all {
            for &dependency in ticket.depends_on.iter().filter_map(|id| nodes.get(id)) {
                tickets.add_edge(nodes[&ticket.id], dependency, ());
            }
        }
        Self { tickets, nodes }
    }

    pub fn id(&self, node: NodeIndex) -> &'a TicketId {
        &self.tickets[node].id
    }

    pub fn dependents(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        self.tickets.neighbors_directed(node, Incoming)
    }

    /// Returns each group of tickets that all wait for each other, sorted.
    pub fn knots(&self) -> Vec<Vec<NodeIndex>> {
        let mut knots = kosaraju_scc(&self.tickets);
        knots.retain(|knot| knot.len() > 1 || self.tickets.contains_edge(knot[0], knot[0]));
        knots.iter_mut().for_each(|knot| knot.sort());
        knots.sort();
        knots
    }

    /// Returns a shortest way from the first ticket of a knot back to it, with that ticket at both ends.
    pub fn cycle(&self, knot: &[NodeIndex]) -> Vec<NodeIndex> {
        let start = knot[0];
        let mut unvisited: HashSet<_> = knot.iter().copied().collect();
        let (mut next_step, mut queue) = (HashMap::new(), VecDeque::from([start]));
        while let Some(node) = queue.pop_front() {
            for dependent in self.dependents(node).filter(|dependent| unvisited.remove(dependent)) {
                next_step.insert(dependent, node);
                queue.push_back(dependent);
            }
        }
        let step = |node: &NodeIndex| next_step.get(node).copied().filter(|&next| next != start);
        std::iter::successors(Some(start), step).chain([start]).collect()
    }

    /// Returns these tickets, and all that wait for them.
    pub fn with_dependents(&self, ids: &HashSet<TicketId>) -> HashSet<TicketId> {
        let mut found = ids.clone();
        let mut stack: Vec<_> = ids.iter().filter_map(|id| self.nodes.get(id).copied()).collect();
        while let Some(node) = stack.pop() {
            stack.extend(self.dependents(node).filter(|&dependent| found.insert(self.id(dependent).clone())));
        }
        found
    }
}
