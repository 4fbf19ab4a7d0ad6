//! `cancel`: the ticket is given up, and its work is kept.

use woodward_proto::{Event, TicketId, state};

use super::subject::unfinished;
use crate::{answer::Answer, engine::Core, lifecycle, recorder, rules::lookup};

pub(super) fn cancel(core: &mut Core, id: &str) -> Answer {
    let ticket = lookup::find(core, id)?;
    if ticket.is_undone() {
        return give_up_undone(core, &ticket.id().clone());
    }
    let id = unfinished(core, id)?;
    lifecycle::cancel(core, &id);
    let kept = core.ticket(&id).has_started().then(|| format!("; its work is kept on the branch {}", id.branch()));
    Ok(format!("{id} is cancelled{}", kept.unwrap_or_default()))
}

fn give_up_undone(core: &mut Core, id: &TicketId) -> Answer {
    recorder::log(core, id, Event::TicketFreed { reason: "a person gave it up".into() });
    lifecycle::enter(core, id, state::CANCELLED.into());
    Ok(format!("{id} is cancelled"))
}
