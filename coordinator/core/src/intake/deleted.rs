//! Tickets that were deleted from their file before they started. A person says whether they are still wanted.

use std::collections::BTreeSet;

use woodward_proto::{Hold, Provenance, TicketId};

use crate::{
    engine::Core,
    recorder,
    rules::need::{Need, Step},
    state::TicketState,
};

impl TicketState {
    /// Says where it was written, for as long as a deletion there would hold it.
    fn watched_provenance(&self) -> Option<&Provenance> {
        let is_watched = !self.has_started() && !self.is_finished() && !self.history.outlives_its_file;
        self.ticket.provenance.as_deref().filter(|written| is_watched && written.file.is_some())
    }
}

/// Gives the tickets that the shell is to look for in their files.
pub(crate) fn filed_tickets(core: &Core) -> impl Iterator<Item = (&TicketId, &Provenance)> {
    core.state().tickets.iter().filter_map(|(id, ticket)| Some((id, ticket.watched_provenance()?)))
}

pub(crate) fn on_deleted(core: &mut Core, deleted: BTreeSet<TicketId>) {
    let held = core.state().tickets.values().filter(|ticket| ticket.held_for() == Some(&Hold::Deleted));
    let held: Vec<_> = held.map(|ticket| ticket.id().clone()).collect();
    recorder::wake(core, held.iter().chain(&deleted));
    core.intake.deleted = Some(deleted);
}

pub(crate) fn deletion_need(core: &Core, ticket: &TicketState) -> Option<Need> {
    core.intake.deleted.as_ref()?.get(ticket.id())?;
    let file = ticket.watched_provenance()?.file.as_ref()?;
    Some(Need::hold(Hold::Deleted, format!("it was deleted from {file} before it started")))
}

pub(crate) fn end_of_deletion(core: &Core, ticket: &TicketState) -> Option<Step> {
    let has_looked = core.intake.deleted.is_some();
    (has_looked && deletion_need(core, ticket).is_none()).then(|| Step::Free("it is in its file again".into()))
}
