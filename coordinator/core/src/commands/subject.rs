//! Finds what a decision is about, and says why a decision does not fit it.

use woodward_proto::{Refusal, TicketId};

use crate::{
    answer::Answer,
    engine::Core,
    intake,
    rules::{lookup, obstacles::not_landing},
    state::TicketState,
    view::standing,
};

pub(super) fn unfinished(core: &Core, id: &str) -> Result<TicketId, Refusal> {
    let ticket = lookup::find(core, id)?;
    if ticket.is_finished() {
        return Err(misfit(core, ticket, "is finished"));
    }
    not_landing(ticket).map(|()| ticket.id().clone())
}

pub(super) fn misfit(core: &Core, ticket: &TicketState, what: &str) -> Refusal {
    let standing = standing::of(core, ticket, core.now());
    let reason = standing.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    let refusal = Refusal::new(format!("{} {what}; it is in {}{reason}", ticket.id(), ticket.state));
    Refusal { hint: standing.remedy, ..refusal }
}

/// Settles the decision or the risk of this id, if it is no ticket's.
pub(super) fn settle_strategy(core: &mut Core, id: &str, decide: impl FnOnce(&mut Core) -> Answer) -> Option<Answer> {
    if core.state().tickets.contains_key(id) {
        return None;
    }
    match core.state().decisions.get(id) {
        Some(decision) if decision.is_open => Some(decide(core)),
        Some(_) => Some(Err(Refusal::new(format!("{id} is settled already")))),
        None => (intake::unpause(core, id) > 0).then(|| Ok(format!("the tickets that {id} paused go on"))),
    }
}
