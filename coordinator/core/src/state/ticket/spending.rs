//! What one ticket's agents have spent.

use woodward_proto::{Event, Usage};

use crate::state::sparse::sparse;

sparse! {
    struct TicketSpending {
        total: Usage,
        /// The total when a person last reset the ticket's budget.
        forgiven: Usage,
        /// Some of what was spent since then was never reported.
        is_presumed: bool,
    }
}

impl TicketSpending {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::UsageRecorded { usage, is_presumed } => {
                self.total += *usage;
                self.is_presumed |= is_presumed;
            }
            Event::CountersReset => (self.forgiven, self.is_presumed) = (self.total, false),
            _ => {}
        }
    }
}
