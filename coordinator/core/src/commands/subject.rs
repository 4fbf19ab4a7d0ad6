//! Finds what a decision is about, and says why a decision does not fit it.

use woodward_proto::{Action, Refusal};

use crate::{
    engine::Core,
    intake,
    reply::Answer,
    rules::{actions, lookup, obstacles::not_landing},
    state::TicketState,
    view::standing,
};

/// Gives the ticket of this id if the action is allowed on it, and otherwise says why not.
pub(super) fn allowed<'a>(core: &'a Core, id: &str, action: Action) -> Result<&'a TicketState, Refusal> {
    let ticket = lookup::find(core, id)?;
    if actions::is_allowed(core, ticket, action) {
        return Ok(ticket);
    }
    let misfit = |what| misfit(core, ticket, what);
    Err(match action {
        Action::Approve => misfit("waits for no approval"),
        Action::Answer => misfit("has asked nothing"),
        Action::Retry if ticket.is_done() && ticket.held_for().is_none() => misfit("has not failed")
            .with_hint("to have it done again, `git revert` its commit; the next `woodward run` then offers a retry"),
        Action::Retry if ticket.is_cancelled() => misfit("has not failed")
            .with_hint("a cancellation is final; to have the work done, add it again under another id"),
        Action::Retry => misfit("has not failed"),
        Action::Reject | Action::Cancel if ticket.is_finished() => misfit("is finished"),
        Action::Reject | Action::Cancel => not_landing(ticket).err().unwrap_or_else(|| misfit("has no work to reject")),
    })
}

fn misfit(core: &Core, ticket: &TicketState, what: &str) -> Refusal {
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
