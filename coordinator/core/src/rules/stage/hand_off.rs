//! The stage's hand-off is written for whoever acts next.

use woodward_proto::{Event, Hold, Stage};

use crate::{
    engine::Core,
    rules::{hand_offs, need::Need},
    state::TicketState,
};

pub(super) fn need(core: &Core, ticket: &TicketState, stage: &Stage, index: usize) -> Option<Need> {
    let hand_off = stage.hand_off.as_ref().filter(|_| !ticket.stage.is_handed_off)?;
    // A report was judged as it came in, and a person may have overruled it since.
    let missing = hand_offs::missing(core, ticket, stage, hand_off, |field| field.in_report().is_none());
    Some(match missing.is_empty() {
        true => Need::log(Event::HandedOff {
            note: Box::new(hand_offs::write_up(core, ticket, stage, hand_off, index + 1)),
        }),
        false => Need::hold(Hold::Stuck, hand_offs::blocked(core, ticket, hand_off, index + 1, &missing)),
    })
}
