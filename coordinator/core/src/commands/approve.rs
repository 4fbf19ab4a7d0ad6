//! `approve`: the ticket goes on as it is.

use woodward_proto::{CommandOutcome, Event, Hold, TicketId};

use super::subject::{misfit, settle_strategy};
use crate::{
    answer::Answer,
    engine::Core,
    intake, landing, recorder,
    rules::{lookup, stage::review::overrulable},
};

pub(super) fn approve(core: &mut Core, id: &str) -> Answer {
    if let Some(answer) = settle_strategy(core, id, |core| intake::approve_decision(core, id, "person")) {
        return answer;
    }
    let ticket = lookup::find(core, id)?;
    let (id, stage, tree) = (ticket.id().clone(), ticket.state.clone(), ticket.tree().cloned());
    let risks: Vec<_> =
        ticket.waiting.pauses.keys().filter(|by| !core.state().decisions.contains_key(*by)).cloned().collect();
    match ticket.held_for() {
        Some(Hold::Approval) => recorder::log(core, &id, Event::Approved { stage, tree, files: Vec::new() }),
        Some(Hold::Judgement { files, .. }) => {
            recorder::log(core, &id, Event::Approved { stage, tree, files: files.clone() })
        }
        Some(Hold::ReworksSpent) if let Some(stage) = overrulable(ticket) => {
            recorder::log(core, &id, Event::Approved { stage: stage.clone(), tree, files: Vec::new() });
        }
        Some(Hold::Command { name }) => {
            let name = name.clone();
            let said = format!("{id} goes on as if `{name}` had passed");
            landing::settle_command(core, &id, name, CommandOutcome::Passed, "A person vouched for it.".into());
            return Ok(said);
        }
        Some(Hold::Undone) => return vouch_for(core, &id),
        Some(Hold::Audit | Hold::CancelledDependency { .. }) => {}
        _ if risks.is_empty() => return Err(misfit(core, ticket, "waits for no approval")),
        _ => {
            risks.into_iter().for_each(|by| recorder::log(core, &id, Event::TicketUnpaused { by }));
            return Ok(format!("{id} goes on"));
        }
    }
    recorder::log(core, &id, Event::TicketFreed { reason: "a person approved".into() });
    Ok(format!("{id} is approved"))
}

/// Counts an undone ticket as done, since its change is there in another form, as after a squash.
fn vouch_for(core: &mut Core, id: &TicketId) -> Answer {
    recorder::log(core, id, Event::TicketFreed { reason: "a person says that it is done".into() });
    recorder::log(core, id, Event::TicketFoundDone { commit: None });
    Ok(format!("{id} counts as done"))
}
