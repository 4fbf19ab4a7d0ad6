//! The board, with a column for each stage.

use std::cmp::Reverse;

use serde::Serialize;
use woodward_proto::{Board, Record, Seq, StateName, Status, TicketRow, state};

use super::list::CappedList;
use crate::api::http::timeline::Timeline;

#[derive(Serialize)]
pub(in crate::api::http) struct StagedBoard {
    seq: Seq,
    /// The record that made the board what it is.
    record: Option<Record>,
    columns: Vec<BoardColumn>,
}

#[derive(Serialize)]
struct BoardColumn {
    state: StateName,
    #[serde(flatten)]
    tickets: CappedList<TicketRow>,
}

pub(in crate::api::http) fn staged_board(
    board: &Board,
    timeline: &Timeline,
    record: Option<Record>,
    search: &str,
    limit: usize,
) -> StagedBoard {
    let [ready, locked, rework, done, cancelled] = state::RESERVED.map(StateName::from);
    let always_shown = |state: &StateName| ![&locked, &rework, &cancelled].contains(&state);
    let mut states = vec![ready, locked.clone(), rework.clone()];
    states.extend(timeline.stages.iter().cloned().chain([done, cancelled.clone()]));
    let mut columns: Vec<(StateName, Vec<&TicketRow>)> = states.into_iter().map(|state| (state, Vec::new())).collect();

    let words: Vec<_> = search.split_whitespace().map(str::to_lowercase).collect();
    for row in board.tickets.iter().filter(|row| has_words(row, &words)) {
        match columns.iter_mut().find(|(state, _)| *state == row.state) {
            Some((_, rows)) => rows.push(row),
            None => columns.push((row.state.clone(), vec![row])),
        }
    }
    columns.retain(|(state, rows)| always_shown(state) || !rows.is_empty());
    let column = |(state, mut rows): (StateName, Vec<&TicketRow>)| {
        rows.sort_by_cached_key(|row| {
            let landed = timeline.landed.get(&row.id).filter(|_| row.status == Status::Done);
            (urgency(row), Reverse(landed), row.priority)
        });
        BoardColumn { state, tickets: CappedList::first(limit, rows, TicketRow::clone) }
    };
    StagedBoard { seq: board.seq, record, columns: columns.into_iter().map(column).collect() }
}

fn has_words(row: &TicketRow, words: &[String]) -> bool {
    words.is_empty() || {
        let text = format!("{} {} {} {:?}", row.id, row.title, row.role, row.priority).to_lowercase();
        words.iter().all(|word| text.contains(word))
    }
}

/// Ranks a ticket, so that what deserves a look comes first.
pub(super) fn urgency(row: &TicketRow) -> u8 {
    match row.status {
        Status::NeedsHuman => 0,
        Status::Running => 1,
        Status::Blocked => 2,
        Status::Waiting if row.waits_for.is_empty() => 3,
        Status::Waiting => 4,
        Status::Done | Status::Cancelled => 5,
    }
}
