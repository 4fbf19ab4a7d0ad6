//! What a ticket needs within a stage. Each part that a stage can have is a file here.

pub(crate) mod approval;
pub(crate) mod checks;
mod confirm_verdicts;
mod hand_off;
mod intake;
pub(crate) mod judgement;
pub(crate) mod land;
pub(crate) mod lane;
pub(crate) mod memory;
mod mockup;
pub(crate) mod publish;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod run;

use woodward_proto::{Counter, Event, Job, Role, Stage, state};

use self::{
    confirm_verdicts::confirmation_need, judgement::conflict_feedback, land::replacement_need, mockup::lacks_mockup,
};
use super::{
    need::{Need, Step},
    roles::helper_job,
    route,
};
use crate::{engine::Core, state::TicketState};

/// The parts of a stage, in order. None: it is passed.
pub(crate) fn need(core: &Core, ticket: &TicketState, index: usize) -> Option<Need> {
    let stage = &core.state().workflow(ticket).stages[index];
    if !stage.has_parts() {
        return None;
    }
    let lane = || lane::need(core, ticket, stage).filter(|_| !stage.land);
    if let Some(need) = intake::need(core, ticket, stage).or_else(lane) {
        return Some(need);
    }
    if stage.mockup && lacks_mockup(ticket) {
        let designer = Role::named("UIDesigner");
        return Some(Need::job(designer.clone(), helper_job(&designer)));
    }
    if let Some(author) = stage.author.as_ref().filter(|_| !ticket.stage.is_authored) {
        let role = author.role_for(&ticket.ticket.role).clone();
        return Some(Need::job(role, Job::Author { task: author.task, rebase: index == 0 }));
    }
    // A rebase that was cut short keeps its work, markers and all, without having been judged.
    if !ticket.work.unresolved.is_empty() {
        return Some(Need::Step(Step::Rework(Counter::Conflicts, vec![conflict_feedback(&ticket.work.unresolved)])));
    }
    judgement::need(core, ticket, stage, index)
        .or_else(|| judgement::owed_files_need(core, ticket, stage, index))
        .or_else(|| memory::need(core, ticket).filter(|_| stage.memory))
        // In the queue, a failure may be that of a candidate under its own.
        .or_else(|| (stage.checks && ticket.landing.is_none()).then(|| checks::need(core, ticket)).flatten())
        .or_else(|| review::need(core, ticket, stage))
        .or_else(|| stage.confirm_verdicts.then(|| confirmation_need(ticket)).flatten())
        .or_else(|| stage.report.then(|| report::need(core, ticket)).flatten())
        .or_else(|| run::need(core, ticket, stage))
        .or_else(|| {
            (stage.publish && publish::lands_by_pull_request(core, ticket))
                .then(|| publish::need(core, ticket))
                .flatten()
        })
        .or_else(|| hand_off::need(core, ticket, stage, index))
        .or_else(|| {
            stage
                .land
                .then(|| run::settings_need(core, ticket, &core.state().workflow(ticket).stages[index..]))
                .flatten()
        })
        .or_else(|| stage.land.then(|| replacement_need(ticket)).flatten())
        .or_else(|| approval::need(core, ticket, stage.approval, stage.land))
        .or_else(|| stage.land.then(|| land::need(core, ticket)))
}

/// Past its landing a ticket needs no locks and heeds no agent's pause: what is on the target must be seen through.
pub(crate) fn need_after_landing(core: &Core, ticket: &TicketState) -> Need {
    let Some(index) = core.state().stage_index(ticket) else { return Need::Nothing };
    let stage = &core.state().workflow(ticket).stages[index];
    if ticket.delivery.reverting.is_some() {
        return land::need(core, ticket);
    }
    let parts = || {
        lane::need(core, ticket, stage)
            .or_else(|| run::need(core, ticket, stage))
            .or_else(|| hand_off::need(core, ticket, stage, index))
    };
    (!stage.land).then(parts).flatten().unwrap_or_else(|| next(core, ticket, index))
}

pub(crate) fn next(core: &Core, ticket: &TicketState, index: usize) -> Need {
    let is_conditional = |stage: &Stage| stage.when.is_some() || stage.unless.is_some();
    match core.state().workflow(ticket).stages.get(index + 1 + ticket.stage.skipped) {
        Some(next) if is_conditional(next) && !route::of(core, ticket).applies(next) => {
            Need::log(Event::StageSkipped { stage: next.name.clone() })
        }
        Some(next) => Need::Step(Step::Enter(next.name.clone())),
        None => Need::Step(Step::Enter(state::DONE.into())),
    }
}
