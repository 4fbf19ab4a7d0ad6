//! The API's replies. Each is a plain function of the board and the chronicle.

mod board;
mod fleet;
mod graph;
mod inbox;
mod list;

pub(super) use self::{
    board::{StagedBoard, staged_board},
    fleet::{Cost, Health, Summary, Timeline, cost, health, summary, timeline},
    graph::{Cut, Graph, graph, lock_waits},
    inbox::{Inbox, Offer, inbox, offer},
};
