//! Work on a user interface starts from a mockup.

use woodward_proto::Role;

use crate::{
    rules::{need::Need, roles::helper_job},
    state::TicketState,
};

pub(super) fn need(ticket: &TicketState) -> Option<Need> {
    let is_missing = ticket.waiting.missing.iter().flatten().any(|path| path.is_exactly(&ticket.ticket.mockup_path()));
    (is_missing && !ticket.work.has_mockup).then(|| {
        let designer = Role::named(Role::UI_DESIGNER);
        Need::job(designer.clone(), helper_job(&designer))
    })
}
