//! The stage's author writes, until its work has passed the gates in `attempt/gates.rs`.

use woodward_proto::{Author, Job};

use crate::{rules::need::Need, state::TicketState};

pub(super) fn need(ticket: &TicketState, author: &Author, index: usize) -> Option<Need> {
    let role = author.role_for(&ticket.ticket.role).clone();
    (!ticket.stage.is_authored).then(|| Need::job(role, Job::Author { task: author.task, rebase: index == 0 }))
}
