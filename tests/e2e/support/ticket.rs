//! Tickets, written as a user would write them in Markdown.

use std::fmt;

#[derive(Clone)]
pub struct Ticket(String);

/// A ticket with the title "Work on ID". Until it gets paths, its default agent writes `ID.txt`.
pub fn ticket(id: &str) -> Ticket {
    Ticket(format!("## {id}: Work on {id}\n"))
}

impl Ticket {
    pub fn field(self, name: &str, value: &str) -> Self {
        Self(format!("{}**{name}:** {value}\n", self.0))
    }

    /// One id, or several with commas between them.
    pub fn after(self, ids: &str) -> Self {
        self.field("Depends On", ids)
    }

    pub fn paths(self, paths: &[&str]) -> Self {
        let list: String = paths.iter().map(|path| format!("- {path}\n")).collect();
        Self(format!("{}**File Paths:**\n{list}", self.0))
    }
}

impl fmt::Display for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.0)
    }
}
