//! `answer`: the ticket's agent is told what it asked.

use woodward_proto::{Event, Hold, clip};

use super::subject::misfit;
use crate::{
    answer::Answer,
    attempt,
    engine::Core,
    recorder,
    rules::lookup,
    text::{MAX_FEEDBACK_BYTES, short_reason},
};

pub(super) fn answer(core: &mut Core, id: &str, message: &str) -> Answer {
    let ticket = lookup::find(core, id)?;
    let Some(held) =
        ticket.waiting.hold.as_ref().filter(|held| matches!(held.hold, Hold::Question | Hold::BlockedBy { .. }))
    else {
        return Err(misfit(core, ticket, "has asked nothing"));
    };
    let answer = clip(&format!("A person answered \"{}\": {message}", short_reason(&held.reason)), MAX_FEEDBACK_BYTES);
    let id = ticket.id().clone();
    attempt::amend_brief(core, &id, message);
    recorder::log(core, &id, Event::QuestionAnswered { role: None, answer });
    recorder::log(core, &id, Event::TicketFreed { reason: "a person answered".into() });
    Ok(format!("{id} goes on with the answer"))
}
