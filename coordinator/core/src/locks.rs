//! Locks on paths and resources. A ticket takes all of its own at once, so none can deadlock.

use woodward_proto::{Event, JOURNAL_FILES, PathPattern, TicketId, any_covers, state};

use crate::{
    Engine,
    state::{Locks, TicketState},
};

/// How many tickets may take the very lock that another has long waited for. Up to then rank decides: serving such a
/// line in order of arrival puts short chains ahead of long ones, and all that wait for them stand idle.
const MAX_OVERTAKINGS: usize = 10;

impl Locks {
    /// The first of these locks that the others stand in the way of.
    fn clash(&self, others: &Self) -> Option<String> {
        let path = self.paths.iter().find(|path| others.paths.iter().any(|other| path.overlaps(other)));
        let is_taken = |name: &&String| others.resources.iter().any(|other| other.eq_ignore_ascii_case(name));
        path.map(PathPattern::to_string).or_else(|| self.resources.iter().find(is_taken).cloned())
    }

    /// Whether one of these paths covers one of the others', and more.
    fn is_broader_than(&self, others: &Self) -> bool {
        let covers = |wide: &PathPattern, narrow: &PathPattern| wide.covers(narrow.as_str().trim_end_matches('/'));
        self.paths.iter().any(|path| others.paths.iter().any(|other| covers(path, other) && !covers(other, path)))
    }
}

impl Engine {
    pub(crate) fn is_lockable(&self, path: &PathPattern) -> bool {
        !JOURNAL_FILES.contains(&path.as_str()) && !any_covers(&self.policy.always_in_scope, path.as_str())
    }

    pub(crate) fn wanted_locks(&self, ticket: &TicketState) -> Locks {
        let paths = ticket.ticket.paths.iter().chain(ticket.granted.iter().map(|(path, _)| path));
        let paths = paths.filter(|path| self.is_lockable(path)).cloned().collect();
        Locks { paths, resources: ticket.ticket.resources.clone(), since: 0, is_stale: false }
    }

    /// The other tickets that hold any of these locks, each with one such lock.
    pub(crate) fn holders<'a>(
        &'a self,
        of: &'a TicketId,
        wanted: &'a Locks,
    ) -> impl Iterator<Item = (&'a TicketState, String)> {
        let is_empty = wanted.paths.is_empty() && wanted.resources.is_empty();
        let others = self.state.lock_holders.iter().take_while(move |_| !is_empty).filter(move |id| *id != of);
        others.map(|id| self.known(id)).filter_map(|holder| Some((holder, wanted.clash(holder.locks.as_ref()?)?)))
    }

    /// The ticket that has waited longer for one of these locks, and was overtaken before.
    pub(crate) fn reserver(&self, ticket: &TicketState, wanted: &Locks) -> Option<(TicketId, String)> {
        let own = (self.agenda.rank(ticket).priority, ticket.waiting_since.unwrap_or(u64::MAX));
        let earlier = self.agenda.reservations.iter().take_while(|(key, id)| *key < own && id != ticket.id());
        earlier.filter_map(|(_, id)| Some((id.clone(), wanted.clash(&self.wanted_locks(self.known(id)))?))).next()
    }

    /// Takes the ticket's locks, or parks it behind whoever is in its way.
    pub(crate) fn try_lock(&mut self, id: &TicketId) -> bool {
        let ticket = self.known(id);
        let wanted = self.wanted_locks(ticket);
        let holders: Vec<_> = self.holders(id, &wanted).collect();
        // Behind a ticket that waits for a person, a reservation would only idle the others too.
        let stuck = holders.iter().find(|(holder, _)| holder.hold.is_some());
        let is_later = |locks: &&Locks| ticket.waiting_since.is_some_and(|since| locks.since > since);
        let overtakers = holders.iter().filter_map(|(holder, _)| holder.locks.as_ref()).filter(is_later);
        let overtakings: Vec<_> = overtakers.clone().map(|locks| locks.since).collect();
        // Narrow tickets take turns inside a folder, and might never leave all of it free.
        let is_undercut = overtakers.clone().any(|locks| wanted.is_broader_than(locks));
        let reservation = ticket.waiting_since.map(|since| (self.agenda.rank(ticket).priority, since));
        let (is_stuck, is_first_wait) = (stuck.is_some(), ticket.waiting_since.is_none());
        let blocker = stuck.or(holders.first()).map(|(holder, lock)| (holder.id().clone(), lock.clone()));
        let blocker = blocker.or_else(|| ticket.is_in(state::READY).then(|| self.reserver(ticket, &wanted)).flatten());

        let Some((holder, lock)) = blocker else {
            self.log(id, Event::LocksAcquired { paths: wanted.paths, resources: wanted.resources });
            self.drop_reservation(id);
            return true;
        };
        let so_far = self.agenda.overtakings.entry(id.clone()).or_default();
        so_far.extend(overtakings);
        let has_waited_enough = is_undercut || so_far.len() >= MAX_OVERTAKINGS;
        if is_stuck {
            self.drop_reservation(id);
        } else if let Some(key) = reservation.filter(|_| has_waited_enough) {
            self.agenda.reservations.insert(key, id);
        }
        self.agenda.parked.entry(holder.clone()).or_default().insert(id.clone());
        if is_first_wait {
            self.log(id, Event::ConflictDetected { holder, lock });
        }
        false
    }

    pub(crate) fn drop_reservation(&mut self, id: &TicketId) {
        if self.agenda.reservations.contains(id) {
            self.agenda.reservations.remove(id);
            self.agenda.wake_parked(&self.state, id);
        }
    }
}
