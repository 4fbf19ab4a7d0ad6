//! What `run` and `serve` show while they work: a line for each thing that matters and, on a terminal, a live display.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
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
    let Some(display) = output::display() else { return };
    let _shown = Shown::new(display);
    while let Ok(Reply::Board(board)) = coordinator.call(Request::Query(Query::Board { at: None })).await {
        let (rows, columns) = console::Term::stderr().size();
        display.set_length(board.tickets.len() as u64);
        display.set_position(board.tickets.iter().filter(|row| render::is_finished(row.status)).count() as u64);
        display.set_prefix(render::live::working(&board, Timestamp::now(), rows.into(), columns.into()));
        display.set_message(render::board::tally(&board));
        tokio::time::sleep(REDRAW_EVERY).await;
    }
}

/// Keeps the live display on the terminal for as long as it lives.
struct Shown(&'static ProgressBar);

impl Shown {
    fn new(display: &'static ProgressBar) -> Self {
        let style = ProgressStyle::with_template("{prefix}{bar:24.green/dim} {pos}/{len}  {elapsed}  {wide_msg}");
        display.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━━─"));
        Self(display)
    }
}

impl Drop for Shown {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
