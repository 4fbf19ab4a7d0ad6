//! Tickets that have landed under another log, as when the state folder was away for a while. They must not land again.

use woodward_proto::{Advanced, Event, Oid, Provenance, TicketId, state};

use crate::{Engine, state::TicketState};

impl TicketState {
    /// A person who asked for it again knows of its first commit, and a pull request tells of its own merge.
    fn may_be_found(&self) -> bool {
        !self.is_finished() && self.commit.is_none() && !self.is_redone && self.delivery.pull.is_none()
    }
}

impl Engine {
    /// The tickets whose commit the shell is to look for on the target.
    pub fn unlanded_tickets(&self) -> impl Iterator<Item = (&TicketId, &Provenance)> {
        let open = self.state.tickets.iter().filter(|(_, ticket)| ticket.may_be_found());
        open.filter_map(|(id, ticket)| Some((id, ticket.ticket.provenance.as_deref()?)))
    }

    pub(crate) fn take_found(&mut self, id: &TicketId, commit: Oid) {
        let Some(ticket) = self.state.tickets.get(id).filter(|ticket| ticket.may_be_found()) else { return };
        if let Some(candidate) = ticket.candidate().filter(|_| ticket.is_advancing()).cloned() {
            // That is this log's own landing, which is settled as after any crash.
            if candidate.commit == commit {
                return;
            }
            self.take_advance(id, &candidate, Advanced::TargetMoved);
        }
        let reason = format!("it has landed already, as {}", commit.short());
        self.withdraw(id, &reason);
        if self.known(id).hold.is_some() {
            self.log(id, Event::TicketFreed { reason });
        }
        self.log(id, Event::TicketFoundDone { commit: Some(commit) });
        self.enter(id, state::DONE.into());
    }
}
