//! Nothing lands that could not be seen through, or that would replace a document unasked.

use woodward_proto::{ChangeKind, Hold};

use super::run;
use crate::{engine::Core, rules::need::Need, state::TicketState};

pub(super) fn need(core: &Core, ticket: &TicketState, index: usize) -> Option<Need> {
    run::settings_need(core, ticket, &core.state().workflow(ticket).stages[index..])
        .or_else(|| replacement_need(ticket))
}

/// A review or an advice takes the place of an existing document only if its request names the path, or a person
/// agrees.
fn replacement_need(ticket: &TicketState) -> Option<Need> {
    let (request, document) = ticket.ticket.request.as_ref().zip(ticket.ticket.document())?;
    let change = ticket.work.changes.iter().find(|change| document.path.is_exactly(&change.path))?;
    let is_approved = ticket.work.approved_files.get(&change.path) == Some(&change.blob);
    let reason = format!("it would replace {}, and its request does not name that path", change.path);
    (change.kind != ChangeKind::Added && !request.may_replace() && !is_approved)
        .then(|| Need::hold(Hold::Judgement { files: vec![change.path.clone()], is_empty: false }, reason))
}
