//! The routes that read the whole project. Each reply has a bound, however many tickets there are.

use std::sync::Arc;

use axum::{Extension, Json, extract::State};
use serde::{Deserialize, Serialize};
use woodward_proto::{Record, Seq, TicketId, Timestamp};

use super::{
    desk::Desk,
    failure::{Answer, Parameters},
    guard::Access,
    views::{self, Cost, Graph, Health, Inbox, StagedBoard, Summary, Timeline},
};
use crate::util::blocking;

const MAX_LIMIT: usize = 1000;

type Shared = State<Arc<Desk>>;

fn bounded(limit: Option<usize>, default: usize) -> usize {
    limit.unwrap_or(default).min(MAX_LIMIT)
}

pub(super) async fn summary(State(desk): Shared, Extension(access): Extension<Access>) -> Answer<Summary> {
    let budget = desk.budget().await?;
    let (board, chronicle) = desk.look().await?;
    Ok(Json(views::summary(&desk.live, &board, &chronicle, budget, access)))
}

#[derive(Deserialize)]
pub(super) struct Limited {
    limit: Option<usize>,
}

pub(super) async fn inbox(State(desk): Shared, Parameters(asked): Parameters<Limited>) -> Answer<Inbox> {
    let (board, chronicle) = desk.look().await?;
    Ok(Json(views::inbox(&board, &chronicle, bounded(asked.limit, 20))))
}

#[derive(Deserialize)]
pub(super) struct BoardParameters {
    at: Option<Seq>,
    #[serde(default)]
    search: String,
    limit: Option<usize>,
}

pub(super) async fn board(State(desk): Shared, Parameters(asked): Parameters<BoardParameters>) -> Answer<StagedBoard> {
    let board = match asked.at {
        Some(seq) => desk.board_at(seq).await?,
        None => desk.board().await?,
    };
    let last = desk.log(board.seq.saturating_sub(1), None, board.seq.min(1) as usize, false).await?.pop();
    let (_, chronicle) = desk.look().await?;
    Ok(Json(views::staged_board(&board, &chronicle, last, &asked.search, bounded(asked.limit, 30))))
}

#[derive(Deserialize)]
pub(super) struct GraphParameters {
    focus: Option<TicketId>,
    #[serde(default)]
    finished: bool,
    limit: Option<usize>,
}

pub(super) async fn graph(State(desk): Shared, Parameters(asked): Parameters<GraphParameters>) -> Answer<Graph> {
    let tickets = desk.tickets().await?;
    let (board, chronicle) = desk.look().await?;
    let lock_waits = views::lock_waits(&board, &chronicle);
    drop(chronicle);
    let cut = views::Cut { focus: asked.focus, has_finished: asked.finished, limit: bounded(asked.limit, 120) };
    Ok(Json(blocking(move || views::graph(&board, tickets, lock_waits, &cut)).await))
}

#[derive(Deserialize)]
pub(super) struct TimelineParameters {
    since: Option<Timestamp>,
    limit: Option<usize>,
}

pub(super) async fn timeline(
    State(desk): Shared,
    Parameters(asked): Parameters<TimelineParameters>,
) -> Answer<Timeline> {
    let (_, chronicle) = desk.look().await?;
    Ok(Json(views::timeline(&chronicle, asked.since, bounded(asked.limit, 600))))
}

pub(super) async fn cost(State(desk): Shared, Parameters(asked): Parameters<Limited>) -> Answer<Cost> {
    let budget = desk.budget().await?;
    let (board, chronicle) = desk.look().await?;
    Ok(Json(views::cost(&board, &chronicle, budget, bounded(asked.limit, 10))))
}

pub(super) async fn health(State(desk): Shared) -> Answer<Health> {
    let (board, chronicle) = desk.look().await?;
    Ok(Json(views::health(&board, &chronicle)))
}

#[derive(Deserialize)]
pub(super) struct LogParameters {
    #[serde(default)]
    after: Seq,
    ticket: Option<TicketId>,
    limit: Option<usize>,
    #[serde(default)]
    wait: bool,
}

#[derive(Serialize)]
pub(super) struct LogPage {
    records: Vec<Record>,
}

pub(super) async fn log(State(desk): Shared, Parameters(asked): Parameters<LogParameters>) -> Answer<LogPage> {
    let limit = bounded(asked.limit, MAX_LIMIT).max(1);
    Ok(Json(LogPage { records: desk.log(asked.after, asked.ticket, limit, asked.wait).await? }))
}
