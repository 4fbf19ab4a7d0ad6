//! `retry`: the ticket gets fresh counters and another try.

use woodward_proto::{Event, Hold, Refusal, Ticket, TicketId};

use super::subject::misfit;
use crate::{
    answer::Answer,
    engine::Core,
    lifecycle, recorder,
    rules::{dependencies, lookup},
};

pub(super) fn retry(core: &mut Core, id: &str) -> Answer {
    let ticket = lookup::find(core, id)?;
    let (id, hold) = (ticket.id().clone(), ticket.waiting.hold.clone());
    let is_backing_off = ticket.waiting.not_before.is_some_and(|time| time > core.now());
    match hold.as_ref().map(|held| &held.hold) {
        Some(Hold::Approval) => return Err(misfit(core, ticket, "has not failed")),
        Some(Hold::Undone) => return redo(core, &id),
        None if ticket.is_done() => {
            let hint = "to have it done again, `git revert` its commit; the next `woodward run` then offers a retry";
            return Err(misfit(core, ticket, "has not failed").with_hint(hint));
        }
        None if ticket.is_cancelled() => {
            let hint = "a cancellation is final; to have the work done, add it again under another id";
            return Err(misfit(core, ticket, "has not failed").with_hint(hint));
        }
        None if !is_backing_off => return Err(misfit(core, ticket, "has not failed")),
        _ => recorder::log(core, &id, Event::CountersReset),
    }
    match hold {
        Some(held) if matches!(held.hold, Hold::Judgement { .. }) => {
            lifecycle::send_back(
                core,
                &id,
                None,
                vec![format!("A person asked for another try, since {}.", held.reason)],
            );
        }
        Some(_) => recorder::log(core, &id, Event::TicketFreed { reason: "a person asked for another try".into() }),
        None => {}
    }
    Ok(format!("{id} is tried again, with fresh counters and budget"))
}

/// Adds an undone ticket anew, so that nothing of its first life counts and its file may be edited again.
fn redo(core: &mut Core, id: &TicketId) -> Answer {
    let known = core.ticket(id);
    let is_cleared =
        (known.workers.is_tidied || !known.has_started()) && known.workers.slot.is_none() && known.locks.held.is_none();
    if !is_cleared || !known.workers.live.is_empty() || !known.delivery.outbox.is_empty() {
        return Err(Refusal::new(format!("{id} is still being cleared away"))
            .with_hint("try again shortly; if no coordinator runs, after a `woodward run`"));
    }
    dependencies::check_graph(core, &[&known.ticket]).map_err(Refusal::new)?;
    let ticket = Ticket { done: false, ..(*known.ticket).clone() };
    let added = Event::TicketAdded { ticket: ticket.into(), workflow: known.workflow.clone() };
    recorder::log(core, id, Event::TicketFreed { reason: "a person asked for it again".into() });
    recorder::log(core, id, added);
    Ok(format!("{id} starts again from the beginning"))
}
