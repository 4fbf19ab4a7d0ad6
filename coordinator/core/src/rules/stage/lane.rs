//! A lane lets one ticket through at a time.

use woodward_proto::{Event, Stage};

use super::publish;
use crate::{engine::Core, rules::need::Need, state::TicketState};

pub(super) fn need(core: &Core, ticket: &TicketState, stage: &Stage) -> Option<Need> {
    let lane = stage.lane.as_ref().filter(|lane| ticket.delivery.lane.as_ref() != Some(lane))?;
    Some(match core.state().lanes.get(lane) {
        Some(holder) => Need::Lane(holder.clone()),
        None => Need::log(Event::LaneTaken { lane: lane.clone() }),
    })
}

/// A ticket that has changed nothing yet does not keep the others waiting while it waits itself.
pub(crate) fn leave(core: &Core, ticket: &TicketState) -> Option<Need> {
    let lane = ticket.delivery.lane.as_ref()?;
    let stage = core.state().stage(ticket);
    let is_waiting = ticket.waiting.hold.is_some()
        || !ticket.waiting.pauses.is_empty()
        || publish::lands_by_pull_request(core, ticket);
    let keeps = stage.is_some_and(|stage| {
        stage.lane.as_ref() == Some(lane) && !(stage.land && ticket.commit.is_none() && is_waiting)
    });
    (!keeps).then(|| Need::log(Event::LaneLeft { lane: lane.clone() }))
}
