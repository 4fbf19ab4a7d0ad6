//! Ends an agent that turns to another ticket.

use woodward_proto::{AgentEvent, FenceCause, Payload, Refusal, TicketId, Violation, WorkerId, clip, id_like_words};

use crate::{
    engine::Core,
    pool, recorder,
    reply::Answer,
    rules::{packet, violation::violation},
    state::TicketState,
};

/// Checks that the ticket which an event says it is about is the worker's own.
pub(super) fn judge_subject(core: &mut Core, id: &WorkerId, named: Option<&str>) -> Answer {
    let own = core.state().workers[id].ticket.clone();
    let Some(named) = named.filter(|named| !named.is_empty() && *named != own.as_str()) else {
        return Ok(String::new());
    };
    match meant_by(core, core.ticket(&own), named) {
        Some(meant) if *meant.id() == own => Ok(String::new()),
        Some(other) if !other.is_done() => kill_for_straying(core, id, &other.id().clone()),
        None if named.eq_ignore_ascii_case(own.as_str()) => Ok(String::new()),
        _ => recorder::reject(
            core,
            Some(id),
            &format!("the event is about {}, but {id} works on {own}", clip(named, 200)),
        ),
    }
}

pub(super) fn judge_words<'a>(core: &mut Core, id: &WorkerId, words: impl Iterator<Item = &'a str>) -> Answer {
    let worker = &core.state().workers[id];
    let ticket = core.ticket(&worker.ticket);
    if !core.state().workflow(ticket).single_ticket_words {
        return Ok(String::new());
    }
    let was_given = |word: &str| {
        worker.heard.cited.contains(word)
            || packet::texts(core, ticket).flat_map(id_like_words).any(|given| given == word)
    };
    let mut others = words
        .filter(|word| !was_given(word))
        .filter_map(|word| meant_by(core, ticket, word))
        .filter(|other| !other.is_done());
    match others.find(|other| other.id() != ticket.id() && !was_given(other.id().as_str())) {
        Some(other) => kill_for_straying(core, id, &other.id().clone()),
        None => Ok(String::new()),
    }
}

fn kill_for_straying(core: &mut Core, id: &WorkerId, other: &TicketId) -> Answer {
    let own = &core.state().workers[id].ticket;
    let details = format!("the agent of {own} turned to another ticket, {other}");
    recorder::log_worker(core, id, violation(Violation::OtherTicket, &details));
    pool::fence(core, id, FenceCause::Violation, &details);
    Err(Refusal::new(details))
}

/// Gives the parts of an event that the agent wrote itself. Test results and error details quote tools.
pub(super) fn own_words(event: &AgentEvent) -> Vec<&str> {
    let mut texts = vec![event.details.as_str()];
    match &event.payload {
        Payload::TaskCompleted(completion) => {
            texts.push(&completion.answer);
            texts.extend(completion.findings.iter().map(|finding| finding.text.as_str()));
        }
        Payload::ProgressUpdate { current_step: text, .. } | Payload::SendMessage { content: text, .. } => {
            texts.push(text)
        }
        _ => {}
    }
    texts
}

/// Gives the ticket that this one's agent means by an id. It reads `T002` in its feature's file, for `002-fines-T002`.
fn meant_by<'a>(core: &'a Core, reader: &TicketState, id: &str) -> Option<&'a TicketState> {
    let written = reader.ticket.provenance.as_ref().map(|written| written.written_id.as_str());
    let feature = written.and_then(|written| reader.id().as_str().strip_suffix(written));
    let sibling = feature
        .filter(|name| !name.is_empty())
        .and_then(|name| core.state().tickets.get(format!("{name}{id}").as_str()));
    sibling.or_else(|| core.state().tickets.get(id)).map(Box::as_ref)
}
