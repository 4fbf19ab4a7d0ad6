//! Where a ticket came from, and how it came to be where it is.

use std::sync::Arc;

use woodward_proto::{Event, Hold, StateName, Ticket, Timestamp, Violation};

use super::RecordContext;
use crate::state::sparse::sparse;

sparse! {
    struct History {
        /// The ticket as its file or issue last gave it, if a decision has edited it since.
        submitted: Option<Arc<Ticket>>,
        was_found_done: bool,
        /// The ticket landed before, and a person asked for it again.
        is_redone: bool,
        is_on_earlier_target: bool,
        /// A person wants the ticket done although it was deleted from its file.
        outlives_its_file: bool,
        has_broken_chain: bool,
        /// How long the ticket stayed in each state that it has left.
        seconds: Vec<(StateName, f64)>,
    }
}

impl History {
    pub(super) fn apply(&mut self, context: &RecordContext, entered: Timestamp) {
        match &context.record.event {
            Event::StateChanged { .. } => {
                let stayed = context.record.time.duration_since(entered).as_secs_f64().max(0.0);
                match self.seconds.iter_mut().find(|(state, _)| state == context.state) {
                    Some((_, seconds)) => *seconds += stayed,
                    None => self.seconds.push((context.state.clone(), stayed)),
                }
            }
            Event::TicketFoundDone { .. } => self.was_found_done = true,
            Event::CountersReset => self.outlives_its_file |= context.hold == Some(Hold::Deleted),
            Event::ProtocolViolation { violation_id: Violation::BrokenChain, .. } => self.has_broken_chain = true,
            _ => {}
        }
    }
}
