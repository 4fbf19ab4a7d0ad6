//! The graph of dependencies, cut down to what a person can read.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde::Serialize;
use woodward_backlog::{Backlog, Entry};
use woodward_proto::{Board, Status, Ticket, TicketId, TicketRow, state};

use super::{board::urgency, list::CappedList};
use crate::api::http::timeline::Timeline;

#[derive(Serialize)]
pub(in crate::api::http) struct GraphPage {
    tickets: CappedList<TicketRow>,
    lock_waits: Vec<LockWait>,
    critical_path: CappedList<TicketId>,
    critical_minutes: u64,
}

#[derive(Serialize)]
pub(in crate::api::http) struct LockWait {
    ticket: TicketId,
    holder: TicketId,
    lock: Option<String>,
}

/// Which tickets are drawn.
pub(in crate::api::http) struct GraphFilter {
    /// Only this ticket and those nearest to it are drawn.
    pub focus: Option<TicketId>,
    pub has_finished: bool,
    pub limit: usize,
}

/// Finds the waits for locks: a ticket has not begun, and waits for a ticket that is no dependency.
pub(in crate::api::http) fn lock_waits(board: &Board, timeline: &Timeline) -> Vec<LockWait> {
    let wait = |row: &TicketRow| {
        let holder = row.waits_for.iter().find(|id| !row.depends_on.contains(id))?;
        let conflict = timeline.conflicts.get(&row.id);
        let lock = conflict.filter(|(logged, _)| logged == holder).map(|(_, lock)| lock.clone());
        let is_lock = conflict.is_some() || row.state.as_str() == state::READY;
        is_lock.then(|| LockWait { ticket: row.id.clone(), holder: holder.clone(), lock })
    };
    board.tickets.iter().filter(|row| row.status == Status::Waiting).filter_map(wait).collect()
}

pub(in crate::api::http) fn graph(
    board: &Board,
    tickets: Vec<Ticket>,
    mut lock_waits: Vec<LockWait>,
    filter: &GraphFilter,
) -> GraphPage {
    let rows = &board.tickets;
    let places: HashMap<&TicketId, usize> = rows.iter().enumerate().map(|(place, row)| (&row.id, place)).collect();
    let is_open = |place: usize| !rows[place].status.is_finished();

    let open = tickets.into_iter().filter(|ticket| places.get(&ticket.id).is_some_and(|place| is_open(*place)));
    let entries: Vec<_> = open.map(|ticket| Entry::new(ticket, String::new(), 0)).collect();
    let plan = Backlog::from(entries).plan();

    let mut neighbours = vec![Vec::new(); rows.len()];
    for (place, row) in rows.iter().enumerate() {
        for &other in row.depends_on.iter().chain(&row.waits_for).filter_map(|id| places.get(id)) {
            neighbours[place].push(other);
            neighbours[other].push(place);
        }
    }
    let eligible = |place: usize| filter.has_finished || is_open(place);
    let mut chosen = BTreeSet::new();
    let mut spread = |seeds: Vec<usize>| {
        let mut queue = VecDeque::from(seeds);
        while chosen.len() < filter.limit
            && let Some(place) = queue.pop_front()
        {
            if chosen.insert(place) {
                queue.extend(neighbours[place].iter().filter(|other| eligible(**other)));
            }
        }
    };
    let mut candidates: Vec<_> = (0..rows.len()).filter(|place| eligible(*place)).collect();
    let total = candidates.len();
    if let Some(focus) = &filter.focus {
        spread(places.get(focus).copied().into_iter().collect());
    } else {
        candidates.sort_by_key(|place| urgency(&rows[*place]));
        let is_active = |place: &&usize| matches!(rows[**place].status, Status::NeedsHuman | Status::Running);
        let critical = plan.critical_path.iter().filter_map(|id| places.get(id)).take(filter.limit / 4);
        spread(critical.chain(candidates.iter().take_while(is_active)).copied().collect());
        candidates.into_iter().for_each(|place| spread(vec![place]));
    }

    let is_chosen = |id: &TicketId| places.get(id).is_some_and(|place| chosen.contains(place));
    lock_waits.retain(|wait| is_chosen(&wait.ticket) && is_chosen(&wait.holder));
    GraphPage {
        tickets: CappedList { total, items: chosen.iter().map(|place| rows[*place].clone()).collect() },
        lock_waits,
        critical_path: CappedList::first(filter.limit, plan.critical_path, |id| id),
        critical_minutes: plan.critical_minutes,
    }
}
