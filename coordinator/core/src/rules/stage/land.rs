//! The ticket's commit goes through the merge queue.

use woodward_proto::{Candidate, CheckPurpose, Event, Role};

use super::{checks, lane, publish};
use crate::{
    engine::Core,
    rules::{need::Need, testing},
    state::TicketState,
};

pub(crate) fn need(core: &Core, ticket: &TicketState) -> Need {
    let stage = core.state().stage(ticket);
    if publish::lands_by_pull_request(core, ticket) {
        return publish::merging_need(core, ticket, stage);
    }
    stage.and_then(|stage| lane::need(core, ticket, stage)).unwrap_or_else(|| queue_need(core, ticket))
}

pub(super) fn queue_need(core: &Core, ticket: &TicketState) -> Need {
    match (&ticket.landing, ticket.candidate(), &ticket.stage.failure) {
        (None, _, Some(failure)) => checks::blame(core, ticket, failure),
        (None, _, None) => match ticket.waiting.not_before.filter(|time| *time > core.now()) {
            Some(time) => Need::Backoff(time),
            None => Need::log(Event::LandingQueued),
        },
        (Some(_), Some(Candidate { base, commit, tree }), None) => match checks::has_passed(core, ticket, tree, base) {
            true => testing::need(core, ticket).unwrap_or(Need::Queue),
            false => Need::job(Role::check(), checks::job(core, ticket, CheckPurpose::Candidate, commit, Some(base))),
        },
        (Some(_), ..) => Need::Queue,
    }
}
