//! The board: every ticket and every worker.

use woodward_proto::{Board, Status, TicketRow, Timestamp, WorkerRow};

use super::text::{self, Tone};

pub fn board(board: &Board, now: Option<Timestamp>) -> String {
    if board.tickets.is_empty() {
        return notices(&board.notices) + super::NO_TICKETS;
    }
    // A column that has no text at all is left out.
    let flags = if board.tickets.iter().any(|row| !row.flags.is_empty()) { "FLAGS" } else { "" };
    let titles = ["ID", "STATE", "STATUS", "TITLE", flags, "NOTE"].map(|title| Tone::Strong.paint(title)).to_vec();
    let rows: Vec<_> = std::iter::once(titles).chain(board.tickets.iter().map(ticket)).collect();
    let mut shown = text::table(&rows, 0);
    if !board.workers.is_empty() {
        shown += &text::heading("Workers");
        shown += &text::table(&board.workers.iter().map(|row| worker(row, now)).collect::<Vec<_>>(), 2);
    }
    format!("{shown}\n{}{}: {}\n", notices(&board.notices), text::count(board.tickets.len(), "ticket"), tally(board))
}

fn ticket(row: &TicketRow) -> Vec<String> {
    let note = match &row.commit {
        Some(commit) if row.status == Status::Done => commit.short().to_owned(),
        _ => text::short(row.reason.as_deref().unwrap_or_default(), 80),
    };
    vec![
        text::line(&row.id),
        text::line(&row.state),
        super::status(row.status),
        text::short(&row.title, 40),
        super::proof::flag_codes(&row.flags),
        note,
    ]
}

fn worker(row: &WorkerRow, now: Option<Timestamp>) -> Vec<String> {
    vec![
        row.id.to_string(),
        text::line(&row.ticket),
        row.pid.map(|pid| format!("pid {pid}")).unwrap_or_default(),
        now.map(|now| text::duration(now.duration_since(row.started).as_secs_f64())).unwrap_or_default(),
        text::short(&row.activity, 60),
    ]
}

pub fn notices(notices: &[String]) -> String {
    notices.iter().map(|notice| format!("{}: {}\n", Tone::Warning.paint("note"), text::line(notice))).collect()
}

/// Returns how many tickets have each status, and the cost so far.
pub fn tally(board: &Board) -> String {
    use Status::{Blocked, Cancelled, Done, NeedsHuman, Running, Waiting};
    let mut parts = Vec::new();
    for status in [Done, Running, Waiting, Blocked, NeedsHuman, Cancelled] {
        match (board.tickets.iter().filter(|row| row.status == status).count(), status) {
            (0, _) => {}
            (number @ 2.., NeedsHuman) => parts.push(format!("{number} need a person")),
            (number, _) => parts.push(format!("{number} {}", super::status_words(status).0)),
        }
    }
    if board.cost_usd > 0.0 {
        parts.push(format!("{} spent", text::dollars(board.cost_usd)));
    }
    parts.join(", ")
}
