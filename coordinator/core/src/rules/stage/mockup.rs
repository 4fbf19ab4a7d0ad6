//! Work on a user interface starts from a mockup.

use crate::state::TicketState;

pub(super) fn lacks_mockup(ticket: &TicketState) -> bool {
    !ticket.work.has_mockup
        && ticket.waiting.missing.iter().flatten().any(|path| path.is_exactly(&ticket.ticket.mockup_path()))
}
