//! Who does what on a ticket.

use woodward_proto::{Author, Job, Role, Task};

use crate::{
    engine::Core,
    state::{TicketState, Worker},
};

pub(crate) fn first<'a>(core: &'a Core, ticket: &'a TicketState) -> &'a Role {
    let first = core.state().workflow(ticket).stages.first();
    let owner = &ticket.ticket.role;
    first.and_then(|stage| stage.author.as_ref()).map_or(owner, |author| author.role_for(owner))
}

/// Gives the stage's author, if that is what this worker is.
pub(crate) fn author_of<'a>(core: &'a Core, worker: &Worker) -> Option<(usize, &'a Author)> {
    let stages = &core.state().workflow(core.ticket(&worker.ticket)).stages;
    let index = stages.iter().position(|stage| stage.name == worker.stage)?;
    let author = stages[index].author.as_ref()?;
    matches!(worker.job, Job::Author { task, .. } if task == author.task).then_some((index, author))
}

pub(crate) fn is_implementer(core: &Core, worker: &Worker) -> bool {
    matches!(author_of(core, worker), Some((0, _)))
}

/// Gives a helper's job. The designer alone leaves a file behind.
pub(super) fn helper_job(role: &Role) -> Job {
    match role.as_str() {
        Role::UI_DESIGNER => Job::Author { task: Task::Answer, rebase: false },
        _ => Job::Reader { task: Task::Answer },
    }
}
