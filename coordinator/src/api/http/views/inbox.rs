//! What needs a person, what is under way, and what landed.

use std::cmp::Reverse;

use serde::Serialize;
use woodward_proto::{Board, Hold, Proposal, Seq, Status, TicketId, TicketRow, Timestamp};

use super::list::Listed;
use crate::api::http::{chronicle::Chronicle, decide::Action};

#[derive(Serialize)]
pub(in crate::api::http) struct Inbox {
    needs_human: Listed<Case>,
    strategy: Vec<OpenStrategy>,
    blocked: Listed<Case>,
    running: Listed<TicketRow>,
    landed: Listed<Landed>,
}

#[derive(Serialize)]
struct Case {
    #[serde(flatten)]
    row: TicketRow,
    #[serde(flatten)]
    offer: Offer,
}

/// The decisions that are worth offering, the likeliest first.
#[derive(Serialize)]
pub(in crate::api::http) struct Offer {
    actions: &'static [Action],
    hold: Option<Hold>,
    held_at: Option<Seq>,
    held_since: Option<Timestamp>,
}

#[derive(Serialize)]
pub(super) struct OpenStrategy {
    id: String,
    reason: String,
    proposal: Option<Proposal>,
    paused: Vec<TicketId>,
}

#[derive(Serialize)]
struct Landed {
    #[serde(flatten)]
    row: TicketRow,
    landed: Timestamp,
}

pub(in crate::api::http) fn inbox(board: &Board, chronicle: &Chronicle, limit: usize) -> Inbox {
    let with_status = |status| board.tickets.iter().filter(move |row| row.status == status).collect::<Vec<_>>();
    let case = |row: &TicketRow| Case { row: row.clone(), offer: offer(row, chronicle) };
    let mut needs_human: Vec<_> = held_for_person(board, chronicle).collect();
    needs_human.sort_by_key(|row| row.priority);
    let mut landed: Vec<_> =
        board.tickets.iter().filter_map(|row| Some((row, *chronicle.landed.get(&row.id)?))).collect();
    landed.sort_by_key(|(_, time)| Reverse(*time));
    Inbox {
        needs_human: Listed::first(limit, needs_human, case),
        strategy: open_strategy(board, chronicle),
        blocked: Listed::first(limit, with_status(Status::Blocked), case),
        running: Listed::first(limit, with_status(Status::Running), TicketRow::clone),
        landed: Listed::first(limit, landed, |(row, landed)| Landed { row: row.clone(), landed }),
    }
}

/// Those that only a strategy decision pauses are listed with it.
pub(super) fn held_for_person<'a>(board: &'a Board, chronicle: &'a Chronicle) -> impl Iterator<Item = &'a TicketRow> {
    let is_paused = |id| chronicle.strategy.values().any(|strategy| strategy.paused.contains(id));
    let needy = board.tickets.iter().filter(|row| row.status == Status::NeedsHuman);
    needy.filter(move |row| chronicle.holds.contains_key(&row.id) || !is_paused(&row.id))
}

pub(super) fn open_strategy(board: &Board, chronicle: &Chronicle) -> Vec<OpenStrategy> {
    let unfinished = || board.tickets.iter().filter(|row| !row.status.is_finished());
    let all = chronicle.strategy.iter().filter(|(_, found)| found.proposal.is_some() || !found.paused.is_empty());
    all.map(|(id, strategy)| OpenStrategy {
        id: id.clone(),
        reason: strategy.reason.clone(),
        proposal: strategy.proposal.clone(),
        paused: unfinished().map(|row| &row.id).filter(|id| strategy.paused.contains(*id)).cloned().collect(),
    })
    .filter(|open| open.proposal.is_some() || !open.paused.is_empty())
    .collect()
}

pub(in crate::api::http) fn offer(row: &TicketRow, chronicle: &Chronicle) -> Offer {
    use Action::{Answer, Approve, Cancel, Reject, Retry};
    let held = chronicle.holds.get(&row.id).filter(|_| matches!(row.status, Status::NeedsHuman | Status::Blocked));
    let actions: &[Action] = match held.map(|held| &held.hold) {
        Some(Hold::Approval) => &[Approve, Reject, Cancel],
        Some(Hold::Judgement { .. } | Hold::Command { .. }) => &[Approve, Reject, Retry, Cancel],
        Some(Hold::Audit) => &[Approve],
        Some(Hold::Undone) => &[Retry, Approve, Cancel],
        Some(Hold::Question | Hold::BlockedBy { .. }) => &[Answer, Cancel],
        // Whether a person may overrule the reviewers depends on more than the hold, and the core's remedy says so.
        Some(Hold::ReworksSpent) if row.remedy.as_ref().is_some_and(|text| text.starts_with("woodward approve")) => {
            &[Retry, Approve, Reject, Cancel]
        }
        Some(Hold::ReworksSpent | Hold::RolledBack | Hold::Denied | Hold::BrokenTarget { .. }) => {
            &[Retry, Reject, Cancel]
        }
        Some(Hold::Checkout { .. }) => &[Cancel],
        Some(_) => &[Retry, Cancel],
        None if row.status.is_finished() => &[],
        None => &[Cancel],
    };
    Offer {
        actions,
        hold: held.map(|held| held.hold.clone()),
        held_at: held.map(|held| held.seq),
        held_since: held.map(|held| held.since),
    }
}
