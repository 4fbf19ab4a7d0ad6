//! Tickets that have landed under another log, as when the state folder was away for a while. They must not land again.

use woodward_proto::{Advanced, Event, Oid, Provenance, TicketId, state};

use super::on_advanced;
use crate::{engine::Core, lifecycle, recorder, state::TicketState};

impl TicketState {
    /// Whether to look for the ticket's commit. A person who asked for the ticket again knows of its first commit, and
    /// a pull request tells of its own merge.
    fn may_be_found(&self) -> bool {
        !self.is_finished() && self.commit.is_none() && !self.history.is_redone && self.delivery.pull.is_none()
    }
}

/// Gives the tickets whose commit the shell is to look for on the target.
pub(crate) fn unlanded_tickets(core: &Core) -> impl Iterator<Item = (&TicketId, &Provenance)> {
    let open = core.state().tickets.iter().filter(|(_, ticket)| ticket.may_be_found());
    open.filter_map(|(id, ticket)| Some((id, ticket.ticket.provenance.as_deref()?)))
}

pub(crate) fn on_found(core: &mut Core, id: &TicketId, commit: Oid) {
    let Some(ticket) = core.state().tickets.get(id).filter(|ticket| ticket.may_be_found()) else { return };
    if let Some(candidate) = ticket.candidate().filter(|_| ticket.is_advancing()).cloned() {
        // That is this log's own landing, which is settled as after any crash.
        if candidate.commit == commit {
            return;
        }
        on_advanced(core, id, &candidate, Advanced::TargetMoved);
    }
    let reason = format!("it has landed already, as {}", commit.short());
    lifecycle::withdraw(core, id, &reason);
    if core.ticket(id).waiting.hold.is_some() {
        recorder::log(core, id, Event::TicketFreed { reason });
    }
    recorder::log(core, id, Event::TicketFoundDone { commit: Some(commit) });
    lifecycle::enter(core, id, state::DONE.into());
}
