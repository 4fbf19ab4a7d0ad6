//! The verdicts must be independent, and for the very tree that goes on.

use woodward_proto::Counter;

use crate::{
    rules::need::{Need, Step},
    state::TicketState,
};

pub(super) fn need(ticket: &TicketState) -> Option<Need> {
    let last_stage = &ticket.round.reviews.last().filter(|_| !ticket.stage.has_reports)?.stage;
    let mut latest = ticket.round.reviews.iter().filter(|review| review.stage == *last_stage);
    let is_author = |worker: &_| ticket.round.authors.contains(worker);
    let void =
        latest.find(|review| Some(&review.tree) != ticket.tree() || review.worker.as_ref().is_none_or(is_author))?;
    let feedback = format!("The verdict of {} is not an independent review of this very tree.", void.role);
    Some(Need::Step(Step::Rework(Counter::Reworks, vec![feedback])))
}
