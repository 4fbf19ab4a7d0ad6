//! The API's replies. Each is a plain function of the board and the chronicle.

mod board;
mod fleet;
mod graph;
mod inbox;

use serde::Serialize;

pub(super) use self::{
    board::{StagedBoard, staged_board},
    fleet::{Cost, Health, Summary, Timeline, cost, health, summary, timeline},
    graph::{Cut, Graph, graph, lock_waits},
    inbox::{Inbox, Offer, inbox, offer},
};

/// The start of a list that may be long.
#[derive(Serialize)]
struct Listed<T> {
    total: usize,
    items: Vec<T>,
}

impl<T> Listed<T> {
    fn first<Source>(limit: usize, all: Vec<Source>, item: impl FnMut(Source) -> T) -> Self {
        Self { total: all.len(), items: all.into_iter().take(limit).map(item).collect() }
    }
}
