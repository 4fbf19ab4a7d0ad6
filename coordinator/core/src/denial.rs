//! Tickets whose `setup` or checks the sandbox denied.

use woodward_proto::{Event, Hold};

use crate::Engine;

/// One setting usually frees them all, and another try costs no agent, so nobody has to retry them one by one.
pub(crate) fn try_again(engine: &mut Engine, reason: &str) {
    let denied = engine.state.tickets.iter().filter(|(_, ticket)| ticket.held_for() == Some(&Hold::Denied));
    for id in denied.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
        engine.log(&id, Event::TicketFreed { reason: reason.to_owned() });
    }
}
