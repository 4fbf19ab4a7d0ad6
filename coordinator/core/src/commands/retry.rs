//! `retry`: the ticket gets fresh counters and another try.

use woodward_proto::{Action, Event, Hold, Refusal, Ticket, TicketId};

use super::subject::allowed;
use crate::{engine::Core, lifecycle, recorder, reply::Answer, rules::dependencies};

pub(super) fn retry(core: &mut Core, id: &str) -> Answer {
    let ticket = allowed(core, id, Action::Retry)?;
    let (id, hold) = (ticket.id().clone(), ticket.waiting.hold.clone());
    if ticket.is_undone() {
        return redo(core, &id);
    }
    recorder::log(core, &id, Event::CountersReset);
    if let Some(held) = hold.as_ref().filter(|held| matches!(held.hold, Hold::Judgement { .. } | Hold::Tests { .. })) {
        let feedback = format!("A person asked for another try, since {}.", held.reason);
        lifecycle::send_back(core, &id, None, vec![feedback]);
    } else if hold.is_some() {
        recorder::log(core, &id, Event::TicketFreed { reason: "a person asked for another try".into() });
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
