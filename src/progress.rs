//! What `run` and `serve` show while they work: a line for each thing that matters and, on a terminal, a live display.

use std::time::{Duration, Instant};

use woodward_coordinator::Handle;
use woodward_proto::{Board, Query, Reply, Request, Timestamp};

use crate::{
    output,
    render::{self, story::Story},
};

const REDRAW_EVERY: Duration = Duration::from_millis(250);

/// Tells all that happens after `board`, until the coordinator has ended.
pub async fn show(coordinator: &Handle, board: &Board) {
    tokio::select! {
        () = tell(coordinator, board) => {}
        () = async { redraw(coordinator).await; std::future::pending().await } => {}
    }
}

async fn tell(coordinator: &Handle, board: &Board) {
    let (mut log, mut story) = (coordinator.follow(board.seq), Story::new(board));
    loop {
        match log.next_page().await {
            Ok(Some(records)) => {
                output::note(&records.iter().filter_map(|record| story.line(record)).collect::<Vec<_>>().join("\n"));
            }
            Ok(None) => return,
            Err(error) => return output::warning(&format!("the work goes on, but its progress is not shown: {error}")),
        }
    }
}

async fn redraw(coordinator: &Handle) {
    let Some(display) = output::Display::open() else { return };
    let start = Instant::now();
    while let Ok(Reply::Board(board)) = coordinator.call(Request::Query(Query::Board { at: None })).await {
        display.draw(|rows| render::live::display(&board, Timestamp::now(), start.elapsed(), rows));
        tokio::time::sleep(REDRAW_EVERY).await;
    }
}
