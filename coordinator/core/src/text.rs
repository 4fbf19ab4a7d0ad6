//! Limits on the text that goes into the log, and the little Markdown that the core writes.

use std::fmt::Display;

use woodward_proto::{TicketId, clip, one_line};

/// The longest reason that is shown on a board.
const MAX_REASON_BYTES: usize = 400;
/// The most that one piece of feedback, one note or one answer may add to a prompt.
pub(crate) const MAX_FEEDBACK_BYTES: usize = 16 * 1024;

pub(crate) fn short_reason(text: &str) -> String {
    clip(&one_line(text), MAX_REASON_BYTES)
}

pub(crate) fn bullets(mark: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    let lines: Vec<_> = items.into_iter().map(|item| format!("- {mark}{}", one_line(&item.to_string()))).collect();
    lines.join("\n")
}

/// Puts the text in a fence that the text cannot end. An empty text gets no fence.
pub(crate) fn code_block(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    if text.trim().is_empty() { String::new() } else { format!("{fence}\n{}\n{fence}", text.trim_end()) }
}

/// Gives the id as it is safe to paste into a shell.
pub(crate) fn argument(id: &TicketId) -> String {
    let text = id.as_str();
    let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    let quoted = if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) };
    if text.starts_with('-') { format!("-- {quoted}") } else { quoted }
}

/// Writes a size as `max_file_size` is written.
pub(crate) fn file_size(bytes: u64) -> String {
    let (unit, name) = if bytes >= 1_000_000 { (1e6, "MB") } else { (1e3, "kB") };
    format!("{} {name}", (bytes as f64 / unit * 10.0).ceil() / 10.0)
}
