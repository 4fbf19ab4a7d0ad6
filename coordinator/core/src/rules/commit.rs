//! The message of the commit that lands.

use crate::state::TicketState;

pub(crate) fn commit_message(ticket: &TicketState) -> String {
    let (id, subject) = (ticket.id(), ticket.ticket.subject());
    match &ticket.commit {
        _ if ticket.repair.is_open => format!("Repair the memory entry of {id}\n\nWoodward-Repair: {id}\n"),
        Some(commit) => format!("Revert \"{subject}\"\n\nThis reverts commit {commit}.\n\nWoodward-Revert: {id}\n"),
        None => {
            let provenance = ticket.ticket.provenance.as_ref().map(|written| written.trailers()).unwrap_or_default();
            format!("{subject}\n\n{provenance}Woodward-Ticket: {id}\n")
        }
    }
}
