//! Tickets that were deleted from their file before they started. A person says whether they are still wanted.

use std::collections::BTreeSet;

use woodward_proto::{Hold, Provenance, TicketId};

use crate::{
    Engine,
    need::{Need, Step},
    state::TicketState,
};

impl TicketState {
    /// Where it was written, for as long as a deletion there would hold it.
    fn watched_provenance(&self) -> Option<&Provenance> {
        let is_watched = !self.has_started() && !self.is_finished() && !self.outlives_its_file;
        self.ticket.provenance.as_deref().filter(|written| is_watched && written.file.is_some())
    }
}

impl Engine {
    /// The tickets that the shell is to look for in their files.
    pub fn filed_tickets(&self) -> impl Iterator<Item = (&TicketId, &Provenance)> {
        self.state.tickets.iter().filter_map(|(id, ticket)| Some((id, ticket.watched_provenance()?)))
    }

    pub(crate) fn take_deleted(&mut self, deleted: BTreeSet<TicketId>) {
        let held = self.state.tickets.values().filter(|ticket| ticket.held_for() == Some(&Hold::Deleted));
        self.agenda.wake(&self.state, held.map(|ticket| ticket.id()).chain(&deleted));
        self.surroundings.deleted = Some(deleted);
    }

    pub(crate) fn deletion_need(&self, ticket: &TicketState) -> Option<Need> {
        self.surroundings.deleted.as_ref()?.get(ticket.id())?;
        let file = ticket.watched_provenance()?.file.as_ref()?;
        Some(Need::hold(Hold::Deleted, format!("it was deleted from {file} before it started")))
    }

    pub(crate) fn end_of_deletion(&self, ticket: &TicketState) -> Option<Step> {
        let has_looked = self.surroundings.deleted.is_some();
        (has_looked && self.deletion_need(ticket).is_none()).then(|| Step::Free("it is in its file again".into()))
    }
}
