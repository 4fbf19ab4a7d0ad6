//! Entries of the memory bank: a heading that names the ticket, then its artifacts, decisions and timestamp.

use woodward_proto::{TicketId, one_line};

const FIELDS: [&str; 3] = ["artifacts", "decisions", "timestamp"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MemoryEntry {
    pub ticket: TicketId,
    pub summary: String,
    pub artifacts: Vec<String>,
    pub decisions: String,
    pub timestamp: String,
}

/// Returns whether the text holds an entry for the ticket in which every field has a value.
pub fn has_entry(text: &str, ticket: &TicketId) -> bool {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    lines.chunk_by(|_, next| !next.starts_with('#')).any(|section| match section {
        [heading, body @ ..] => names_ticket(heading, ticket) && FIELDS.iter().all(|name| has_field(body, name)),
        [] => false,
    })
}

/// Returns the text with the entry at its end, unless it has a whole one for that ticket already.
pub fn with_entry(text: &str, entry: &MemoryEntry) -> String {
    if has_entry(text, &entry.ticket) {
        return text.to_owned();
    }
    let value = |text: &str| Some(one_line(text)).filter(|line| !line.is_empty()).unwrap_or_else(|| "none".to_owned());
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut result = if text.trim().is_empty() { "# Active context".to_owned() } else { text.to_owned() };
    while !result.ends_with(&newline.repeat(2)) {
        result.push_str(newline);
    }
    let lines = [
        format!("### [{}] — {}", entry.ticket, value(&entry.summary)),
        format!("- **Artifacts:** {}", value(&entry.artifacts.join(", "))),
        format!("- **Decisions:** {}", value(&entry.decisions)),
        format!("- **Timestamp:** {}", value(&entry.timestamp)),
    ];
    result + &lines.join(newline) + newline
}

fn names_ticket(heading: &str, ticket: &TicketId) -> bool {
    let Some(title) = heading.strip_prefix('#').map(|rest| rest.trim_start_matches('#').trim_start()) else {
        return false;
    };
    title.starts_with(&format!("[{ticket}]"))
        || title.split_whitespace().next().is_some_and(|word| word.trim_end_matches(':') == ticket.as_str())
}

/// Returns whether the entry gives the field a value. The value may stand on the field's line, or in a list under it.
fn has_field(body: &[&str], name: &str) -> bool {
    body.iter().enumerate().any(|(position, line)| {
        let has_list = || body.get(position + 1).is_some_and(|next| field(next).is_none());
        field(line).is_some_and(|(found, value)| found == name && (!value.is_empty() || has_list()))
    })
}

fn field(line: &str) -> Option<(&'static str, &str)> {
    let (label, value) = line.split_once(':')?;
    let label = label.trim_matches(['-', '*', ' ']);
    let name = FIELDS.into_iter().find(|name| label.eq_ignore_ascii_case(name))?;
    Some((name, value.strip_prefix("**").unwrap_or(value).trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(text: &str) -> TicketId {
        TicketId::parse(text).unwrap()
    }

    #[test]
    fn only_a_whole_entry_of_that_very_ticket_counts() {
        for (text, expected) in [
            ("### [A-1] — x\n- **Artifacts:** a\n- **Decisions:** b\n- **Timestamp:** c\n", true),
            ("## A-1: x\r\n* Artifacts:\r\n  - a\r\n* **Decisions**: b\r\n* Timestamp: c", true),
            ("### [A-10] — x\n- **Artifacts:** a\n- **Decisions:** b\n- **Timestamp:** c\n", false),
            ("### [A-1] — x\n- **Artifacts:** a\n- **Decisions:**\n- **Timestamp:** c\n", false),
            ("### [A-1] — x\n- **Artifacts:** a\n### [A-2]\n- **Decisions:** b\n- **Timestamp:** c\n", false),
            ("[A-1] — x\n- **Artifacts:** a\n- **Decisions:** b\n- **Timestamp:** c\n", false),
        ] {
            assert_eq!(has_entry(text, &id("A-1")), expected, "{text}");
        }
    }

    #[test]
    fn a_written_entry_is_whole_and_is_written_once() {
        let summary = "two\n### lines".to_owned();
        let entry = MemoryEntry {
            ticket: id("A-1"),
            summary,
            artifacts: vec![],
            decisions: "".into(),
            timestamp: "now".into(),
        };
        for before in ["", "notes", "notes\r\n", "### [A-1] — half an entry\n"] {
            let after = with_entry(before, &entry);
            assert!(after.starts_with(before) && has_entry(&after, &entry.ticket), "{after}");
            assert_eq!(with_entry(&after, &entry), after);
        }
    }
}
