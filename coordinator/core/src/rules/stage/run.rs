//! The user's own commands as a stage, and the way back when one fails.

use woodward_proto::{CommandOutcome, Event, Hold, Job, Run, SETTINGS_FILE, Stage};

use crate::{
    engine::Core,
    rules::{hand_offs, need::Need, route},
    state::TicketState,
};

pub(super) fn need(core: &Core, ticket: &TicketState, stage: &Stage) -> Option<Need> {
    let run = stage.run.as_ref()?;
    let name = open_step(ticket, run)?;
    let start = |name: &String| {
        let commit = ticket.commit.as_ref().or(ticket.work.saved.as_ref().map(|work| &work.commit))?.clone();
        let command = core.policy().delivery.commands.get(name)?.clone();
        Some(Need::job(run.role.clone(), Job::Command { name: name.clone(), command, commit }))
    };
    let start = |name| settings_need(core, ticket, std::slice::from_ref(stage)).or_else(|| start(name));
    let ask = |name: &String, (outcome, output): &(CommandOutcome, String)| {
        let what = match outcome {
            CommandOutcome::Interrupted => "was interrupted, and may have done all, some or none of its work",
            _ => "failed",
        };
        Some(Need::hold(Hold::Command { name: name.clone() }, format!("`{name}` {what}\n{output}")))
    };
    let Some(result @ (outcome, output)) = ticket.stage.commands.get(name) else { return start(name) };
    if *outcome == CommandOutcome::Interrupted || ticket.commit.is_none() {
        return ask(name, result);
    }
    match run.undo.as_ref().map(|undo| (undo, ticket.stage.commands.get(undo))) {
        Some((undo, None)) => start(undo),
        Some((undo, Some(result))) if result.0 != CommandOutcome::Passed => ask(undo, result),
        _ => Some(Need::log(Event::RevertStarted { reason: format!("`{name}` failed\n{output}") })),
    }
}

/// Nothing lands, and nothing is run, that could not be seen through for want of a setting.
pub(super) fn settings_need(core: &Core, ticket: &TicketState, stages: &[Stage]) -> Option<Need> {
    let reason = stages.iter().find_map(|stage| {
        let run = stage.run.as_ref().filter(|_| route::of(core, ticket).applies(stage))?;
        let names = run.steps().chain(&run.undo).filter(|name| !core.policy().delivery.commands.contains_key(*name));
        let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
        let unset = || format!("{} is blocked: {SETTINGS_FILE} sets no command {}", run.role, names.join(", "));
        (!names.is_empty()).then(unset).or_else(|| hand_offs::owed_settings(core, ticket, stage))
    })?;
    Some(Need::hold(Hold::Stuck, reason))
}

pub(crate) fn run_of<'a>(core: &'a Core, ticket: &TicketState) -> Option<&'a Run> {
    core.state().stage(ticket)?.run.as_ref()
}

/// Gives the first step that has not passed.
pub(crate) fn open_step<'a>(ticket: &TicketState, run: &'a Run) -> Option<&'a String> {
    run.steps().find(|name| !matches!(ticket.stage.commands.get(*name), Some((CommandOutcome::Passed, _))))
}
