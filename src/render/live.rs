//! The live display.

use std::time::Duration;

use woodward_proto::{Board, Status, TicketRow, Timestamp};

use super::text::{self, Tone};

const BAR_WIDTH: usize = 24;

/// Returns a line for each working ticket, as far as the terminal's rows allow, and an overall bar.
pub fn display(board: &Board, now: Timestamp, elapsed: Duration, rows: usize) -> String {
    let running: Vec<_> = board.tickets.iter().filter(|row| row.status == Status::Running).collect();
    let room = (rows / 2).max(1);
    let cells: Vec<_> = running.iter().take(room).map(|row| ticket(board, row, now)).collect();
    let mut lines = text::table(&cells, 2);
    if running.len() > room {
        lines += &format!("  and {} more\n", running.len() - room);
    }
    lines += &super::board::notices(&board.notices);
    lines + &bar(board, elapsed)
}

fn bar(board: &Board, elapsed: Duration) -> String {
    let (finished, all) = (board.tickets.iter().filter(|row| row.status.is_finished()).count(), board.tickets.len());
    let filled = BAR_WIDTH * finished / all.max(1);
    format!(
        "{}{} {finished}/{all}  {}  {}\n",
        Tone::Good.paint("━".repeat(filled)),
        Tone::Faint.paint("─".repeat(BAR_WIDTH - filled)),
        text::duration(elapsed.as_secs_f64()),
        super::board::tally(board),
    )
}

fn ticket(board: &Board, row: &TicketRow, now: Timestamp) -> Vec<String> {
    let workers: Vec<_> = board.workers.iter().filter(|worker| worker.ticket == row.id).collect();
    let since = workers.iter().map(|worker| worker.started).min();
    let activity = workers.iter().map(|worker| &worker.activity).find(|activity| !activity.is_empty());
    vec![
        Tone::Strong.paint(text::short(&row.id, 24)),
        Tone::Active.paint(format!("{:13}", text::line(&row.state))),
        format!("{:13}", text::list(workers.iter().map(|worker| &worker.role))),
        format!(
            "{:>7}",
            since.map(|since| text::duration(now.duration_since(since).as_secs_f64())).unwrap_or_default()
        ),
        Tone::Faint.paint(text::line(activity.unwrap_or(&row.title))),
    ]
}
