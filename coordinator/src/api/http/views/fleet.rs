//! The project as a whole: its counts, its workers over time, its cost and its health.

use std::collections::BTreeMap;

use serde::Serialize;
use woodward_proto::{Board, BudgetView, Record, Role, Seq, Status, TicketRow, Timestamp, Usage, WorkerRow};

use super::{inbox, list::Listed};
use crate::{
    api::http::{
        chronicle::{Chronicle, Host, Span, SpendPoint},
        guard::Access,
    },
    project::live::LiveProject,
};

#[derive(Serialize)]
pub(in crate::api::http) struct Summary {
    project: String,
    target: String,
    seq: Seq,
    now: Timestamp,
    tickets: usize,
    by_status: BTreeMap<Status, usize>,
    /// How many things wait for a person.
    inbox: usize,
    workers: usize,
    notices: Vec<String>,
    is_paused: bool,
    usage: Usage,
    budget: BudgetView,
    may_decide: bool,
}

pub(in crate::api::http) fn summary(
    live: &LiveProject,
    board: &Board,
    chronicle: &Chronicle,
    budget: BudgetView,
    access: Access,
) -> Summary {
    use Status::{Blocked, Cancelled, Done, NeedsHuman, Running, Waiting};
    let count = |status| (status, board.tickets.iter().filter(|row| row.status == status).count());
    Summary {
        project: live.settings().project.clone(),
        target: live.target.clone(),
        seq: board.seq,
        now: Timestamp::now(),
        tickets: board.tickets.len(),
        by_status: [Waiting, Running, Blocked, NeedsHuman, Done, Cancelled].map(count).into(),
        inbox: inbox::held_for_person(board, chronicle).count() + inbox::open_strategy(board, chronicle).len(),
        workers: board.workers.len(),
        notices: board.notices.clone(),
        is_paused: chronicle.is_paused,
        usage: chronicle.usage,
        budget,
        may_decide: access == Access::Decide,
    }
}

#[derive(Serialize)]
pub(in crate::api::http) struct Timeline {
    /// Those that run, then the others from the last to end.
    spans: Listed<Span>,
}

pub(in crate::api::http) fn timeline(chronicle: &Chronicle, since: Option<Timestamp>, limit: usize) -> Timeline {
    let ended = chronicle.ended.iter().rev().take_while(|span| span.ended >= since);
    Timeline { spans: Listed::first(limit, chronicle.running.values().chain(ended).collect(), Span::clone) }
}

#[derive(Serialize)]
pub(in crate::api::http) struct Cost {
    usage: Usage,
    budget: BudgetView,
    by_role: BTreeMap<Role, Usage>,
    over_time: Vec<SpendPoint>,
    /// The dearest first.
    tickets: Listed<TicketRow>,
}

pub(in crate::api::http) fn cost(board: &Board, chronicle: &Chronicle, budget: BudgetView, limit: usize) -> Cost {
    let mut tickets: Vec<_> = board.tickets.iter().filter(|row| row.cost_usd > 0.0).collect();
    tickets.sort_by(|one, other| other.cost_usd.total_cmp(&one.cost_usd));
    Cost {
        usage: chronicle.usage,
        budget,
        by_role: chronicle.usage_by_role.clone(),
        over_time: chronicle.spend.clone(),
        tickets: Listed::first(limit, tickets, TicketRow::clone),
    }
}

#[derive(Serialize)]
pub(in crate::api::http) struct Health {
    hosts: BTreeMap<String, Host>,
    workers: Vec<WorkerRow>,
    /// The newest first.
    findings: Vec<Record>,
}

pub(in crate::api::http) fn health(board: &Board, chronicle: &Chronicle) -> Health {
    let findings = chronicle.findings.iter().rev().cloned().collect();
    Health { hosts: chronicle.hosts.clone(), workers: board.workers.clone(), findings }
}
