//! Done tickets whose commit somebody has since reverted, or dropped from the target. They are done no longer, until a
//! person says what is meant.

use std::collections::BTreeMap;

use woodward_proto::{Event, Hold, Refusal, TicketId, state};

use crate::{Engine, Undone, engine::Answer, state::TicketState};

impl TicketState {
    pub(crate) fn is_undone(&self) -> bool {
        self.held_for() == Some(&Hold::Undone)
    }

    /// Others may build on it.
    pub(crate) fn is_in_force(&self) -> bool {
        self.is_done() && !self.is_undone()
    }
}

impl Engine {
    /// `undone` is all that git found among the landed tickets.
    pub(crate) fn take_undone(&mut self, undone: &BTreeMap<TicketId, Undone>) {
        let is_restored = |ticket: &&TicketState| {
            ticket.is_undone() && !ticket.is_on_earlier_target && !undone.contains_key(ticket.id())
        };
        let restored: Vec<_> =
            self.state.tickets.values().map(Box::as_ref).filter(is_restored).map(|back| back.id().clone()).collect();
        for id in restored {
            self.log(&id, Event::TicketFreed { reason: "its commit is on the target again".into() });
        }
        for (id, how) in undone {
            let ticket = self.state.tickets.get(id).filter(|ticket| ticket.is_done() && ticket.hold.is_none());
            let ticket = ticket.filter(|ticket| !ticket.is_advancing());
            let Some(commit) = ticket.and_then(|ticket| ticket.commit.as_ref()) else { continue };
            let (commit, target) = (commit.short(), self.state.target().unwrap_or_default());
            let reason = match how {
                Undone::Reverted => format!("it landed as {commit}, which was reverted on {target}"),
                Undone::Dropped => format!("it landed as {commit}, which {target} no longer holds"),
                Undone::Erased(by) => format!("it landed as {commit}, but {} took its whole change back", by.short()),
            };
            if self.known(id).is_repairing {
                self.abandon_repair(id, &reason);
            }
            self.hold(id, Hold::Undone, &reason);
        }
    }

    /// Its change is there in another form, as after a squash.
    pub(crate) fn vouch_for(&mut self, id: &TicketId) -> Answer {
        self.log(id, Event::TicketFreed { reason: "a person says that it is done".into() });
        self.log(id, Event::TicketFoundDone { commit: None });
        Ok(format!("{id} counts as done"))
    }

    pub(crate) fn give_up_undone(&mut self, id: &TicketId) -> Answer {
        self.log(id, Event::TicketFreed { reason: "a person gave it up".into() });
        self.enter(id, state::CANCELLED.into());
        Ok(format!("{id} is cancelled"))
    }

    /// It is added anew, so that nothing of its first life counts and its file may be edited again.
    pub(crate) fn redo(&mut self, id: &TicketId) -> Answer {
        let known = self.known(id);
        let is_cleared = (known.is_tidied || !known.has_started()) && known.slot.is_none() && known.locks.is_none();
        if !is_cleared || !known.live_workers.is_empty() || !known.delivery.outbox.is_empty() {
            return Err(Refusal::new(format!("{id} is still being cleared away"))
                .with_hint("try again shortly; if no coordinator runs, after a `woodward run`"));
        }
        self.check_graph(&[&known.ticket]).map_err(Refusal::new)?;
        let ticket = woodward_proto::Ticket { done: false, ..(*known.ticket).clone() };
        let added = Event::TicketAdded { ticket: ticket.into(), workflow: known.workflow.clone() };
        self.log(id, Event::TicketFreed { reason: "a person asked for it again".into() });
        self.log(id, added);
        Ok(format!("{id} starts again from the beginning"))
    }
}
