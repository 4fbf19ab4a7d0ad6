//! Landing by pull request. The merge queue builds and checks each head, and the ticket then leaves it: a review can take
//! days. A head is merged only while it stands on the target's tip, and only one at a time.

use woodward_proto::{Event, PullState, Stage};

use super::{land, lane};
use crate::{
    Effect, PullAction,
    engine::Core,
    merge_queue, recorder,
    rules::{
        need::{Need, Step},
        obstacles,
    },
    scheduler,
    state::{Pull, TicketState},
    trackers,
};

/// Whether the ticket lands by pull request. A repair from before that setting ends as it began.
pub(crate) fn lands_by_pull_request(core: &Core, ticket: &TicketState) -> bool {
    core.policy().delivery.lands_by_pull_request && !ticket.repair.is_open
}

/// Says what is needed until the pull request shows the work as it is.
pub(super) fn need(core: &Core, ticket: &TicketState) -> Option<Need> {
    let has_base = |pull: &&Pull| !merge_queue::is_baseless(core, ticket.id(), &pull.head.commit);
    match current_pull(ticket).filter(has_base).filter(|_| ticket.landing.is_none() && ticket.stage.failure.is_none()) {
        None => Some(land::queue_need(core, ticket)),
        Some(pull) => (!pull.is_published()).then_some(Need::Host(PullAction::Publish)),
    }
}

pub(super) fn merging_need(core: &Core, ticket: &TicketState, stage: Option<&Stage>) -> Need {
    if let Some(need) = need(core, ticket) {
        return need;
    }
    let (Some(pull), Some(state)) = (current_pull(ticket), trackers::pull_state(core, ticket)) else {
        return Need::PullRequest;
    };
    let is_behind = recorder::tip(core).is_some_and(|tip| *tip != pull.head.base);
    let is_merge = |effect: &Effect| matches!(effect, Effect::Pull { action: PullAction::Merge, .. });
    let is_other_merging = || scheduler::pending_effects(core).any(is_merge) || trackers::is_any_merge_resting(core);
    match state {
        PullState::Merged { .. } | PullState::Closed | PullState::Overwritten { .. } => Need::PullRequest,
        _ if is_behind => land::queue_need(core, ticket),
        PullState::Ready if obstacles::may_land(core) && !is_other_merging() => {
            let start = Event::MergeStarted { head: pull.head.commit.clone() };
            match stage.and_then(|stage| lane::need(core, ticket, stage)) {
                Some(Need::Step(Step::Log(take_lane))) => Need::Step(Step::LogAll(vec![*take_lane, start])),
                need => need.unwrap_or(Need::log(start)),
            }
        }
        _ => Need::PullRequest,
    }
}

/// Gives the pull request, if its head was made from the work as it is.
pub(crate) fn current_pull(ticket: &TicketState) -> Option<&Pull> {
    ticket
        .delivery
        .pull
        .as_deref()
        .filter(|pull| pull.work.as_ref() == ticket.work.saved.as_ref().map(|work| &work.commit))
}
