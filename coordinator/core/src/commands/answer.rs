//! `answer`: the ticket's agent is told what it asked.

use woodward_proto::{Action, Event, clip};

use super::subject::allowed;
use crate::{
    attempt,
    engine::Core,
    recorder,
    reply::Answer,
    text::{MAX_FEEDBACK_BYTES, short_reason},
};

pub(super) fn answer(core: &mut Core, id: &str, message: &str) -> Answer {
    let ticket = allowed(core, id, Action::Answer)?;
    let question = ticket.waiting.hold.as_ref().map(|held| short_reason(&held.reason)).unwrap_or_default();
    let answer = clip(&format!("A person answered \"{question}\": {message}"), MAX_FEEDBACK_BYTES);
    let id = ticket.id().clone();
    attempt::amend_brief(core, &id, message);
    recorder::log(core, &id, Event::QuestionAnswered { role: None, answer });
    recorder::log(core, &id, Event::TicketFreed { reason: "a person answered".into() });
    Ok(format!("{id} goes on with the answer"))
}
