//! The ticket's commit goes through the merge queue.

use woodward_proto::{ChangeKind, CheckPurpose, Event, Hold, Role};

use super::{checks, lane, publish};
use crate::{engine::Core, rules::need::Need, state::TicketState};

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
        (Some(_), Some(candidate), None) if !checks::has_passed(core, ticket, &candidate.tree) => {
            Need::job(Role::check(), checks::job(core, ticket, CheckPurpose::Candidate, &candidate.commit))
        }
        (Some(_), ..) => Need::Queue,
    }
}

/// A review or an advice takes the place of an existing document only if its request names the path, or a person agrees.
pub(super) fn replacement_need(ticket: &TicketState) -> Option<Need> {
    let (request, document) = ticket.ticket.request.as_ref().zip(ticket.ticket.document())?;
    let change = ticket.work.changes.iter().find(|change| document.path.is_exactly(&change.path))?;
    let is_approved = ticket.work.approved_files.get(&change.path) == Some(&change.blob);
    let reason = format!("it would replace {}, and its request does not name that path", change.path);
    (change.kind != ChangeKind::Added && !request.may_replace() && !is_approved)
        .then(|| Need::hold(Hold::Judgement { files: vec![change.path.clone()], is_empty: false }, reason))
}
