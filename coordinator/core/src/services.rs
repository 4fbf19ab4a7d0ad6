//! Dealings with trackers and the code host: when they are asked, and what a failure means. It never holds work up.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use woodward_proto::{Event, Oid, PullState, Service, Status, TicketId, Timestamp};

use crate::{
    Effect, Engine, MirrorOrder, Poll, PollOrder, PullAction, need::Need, progress::brief, state::TicketState,
};

/// What this coordinator has learnt from the services, and a new one would learn again.
#[derive(Debug, Default)]
pub(crate) struct Contacts {
    next_poll: BTreeMap<Service, Timestamp>,
    /// Whose last request failed: a ticket's, or the poll.
    failing: BTreeSet<(Service, Option<TicketId>)>,
    /// They try again after the next poll that succeeds.
    pub resting: BTreeSet<(Service, TicketId)>,
    pub pulls: HashMap<TicketId, (Oid, PullState)>,
    /// The head of each of these tickets must be built again.
    pub baseless: HashMap<TicketId, Oid>,
    /// Why each of these issues is no ticket yet, by the service's id.
    pub unadmitted: BTreeMap<(Service, String), String>,
}

impl Engine {
    fn services(&self) -> impl Iterator<Item = Service> {
        self.policy.delivery.services.keys().copied().filter(|_| self.host.is_some() && self.stopping.is_none())
    }

    pub(crate) fn service_effects(&self) -> impl Iterator<Item = Effect> {
        // A time that is further off than one interval was set before the clock went back.
        let is_ahead = |time: &Timestamp| self.now < *time && *time <= self.after(self.policy.delivery.poll_every);
        let is_due = move |service: &Service| !self.contacts.next_poll.get(service).is_some_and(is_ahead);
        let untold = self.state.outages.iter().filter(|(_, outage)| self.policy.notify.is_some() && !outage.is_told);
        self.services().filter(is_due).map(Effect::Poll).chain(untold.map(|(service, _)| Effect::Alert(*service)))
    }

    pub(crate) fn next_poll(&self) -> Option<Timestamp> {
        self.services()
            .filter_map(|service| self.contacts.next_poll.get(&service).copied())
            .filter(|time| *time > self.now)
            .min()
    }

    /// A service has yet to be asked, or its own checks will move a ticket on with no person's help.
    pub(crate) fn awaits_services(&self) -> bool {
        let is_pending = |id: &TicketId| self.pull_standing(self.known(id)).0 == Status::Waiting;
        self.service_effects().next().is_some() || (self.halt().is_none() && self.agenda.merging.iter().any(is_pending))
    }

    /// The ticket's requests that should be under way.
    pub(crate) fn requests(&self, ticket: &TicketState, need: &Need) -> Vec<Effect> {
        let (id, pull) = (ticket.id(), ticket.delivery.pull.as_ref());
        let is_open = |service| {
            self.policy.delivery.services.contains_key(&service)
                && !self.contacts.resting.contains(&(service, id.clone()))
        };
        let write = ticket
            .delivery
            .outbox
            .front()
            .filter(|_| ticket.ticket.source.as_ref().is_some_and(|source| is_open(source.service)));
        let action = match need {
            Need::Host(action) => Some(*action),
            _ => (ticket.is_cancelled() && pull.is_some_and(|pull| pull.request.is_some()))
                .then_some(PullAction::Withdraw),
        };
        let pull = action.zip(pull).filter(|_| is_open(Service::GitHub));
        let pull =
            pull.map(|(action, pull)| Effect::Pull { ticket: id.clone(), action, head: pull.head.commit.clone() });
        write.map(|write| Effect::Mirror { ticket: id.clone(), number: write.number }).into_iter().chain(pull).collect()
    }

    /// The ticket's next write to its issue.
    pub fn mirror_order(&self, id: &TicketId) -> Option<MirrorOrder> {
        let ticket = self.state.tickets.get(id)?;
        let (source, pending) = ticket.ticket.source.clone().zip(ticket.delivery.outbox.front())?;
        // The time keeps two logs apart that have the same issue.
        let key = format!("{}/{}/{}", source.id, pending.number, pending.time);
        Some(MirrorOrder { source, key, write: pending.write.clone() })
    }

    pub fn poll_order(&self, service: Service) -> PollOrder {
        let mut order = PollOrder::default();
        for ticket in self.state.tickets.values() {
            if let Some(source) = ticket.ticket.source.as_ref().filter(|source| source.service == service) {
                match ticket.is_finished() {
                    true => drop(order.finished.insert(source.id.clone())),
                    false => drop(order.open.insert(source.id.clone(), (ticket.id().clone(), settled_writes(ticket)))),
                }
                order.watched.extend(ticket.hold.as_ref().map(|_| source.id.clone()));
            }
            let pull = ticket.delivery.pull.as_ref().filter(|pull| pull.is_published() && !pull.is_merging);
            if service == Service::GitHub && pull.is_some() && !ticket.is_finished() {
                order.pulls.extend(self.pull_order(ticket.id()));
            }
        }
        let unadmitted = self.contacts.unadmitted.keys().filter(|(of, _)| *of == service);
        order.watched.extend(unadmitted.map(|(_, id)| id.clone()));
        order
    }

    pub(crate) fn take_poll(&mut self, service: Service, poll: Poll) {
        self.contacts.next_poll.insert(service, self.after(self.policy.delivery.poll_every));
        for (id, head, state) in poll.pulls {
            if self.state.tickets.get(&id).is_some_and(|ticket| !ticket.is_advancing()) {
                self.take_pull_state(&id, &head, state);
            }
        }
        poll.tip.into_iter().for_each(|tip| self.see_tip(tip));
        self.take_sightings(poll.sightings, poll.workflow);
        if self.heard_from(service, None, poll.failure.map_or(Ok(()), Err)).is_some() {
            let rested: Vec<_> =
                self.contacts.resting.extract_if(.., |(of, _)| *of == service).map(|(_, id)| id).collect();
            self.agenda.wake(&self.state, &rested);
        }
        self.wake_pulls();
    }

    pub(crate) fn take_mirroring(&mut self, id: &TicketId, number: u64, result: Result<Option<Timestamp>, String>) {
        let Some(ticket) = self.state.tickets.get(id) else { return };
        let is_next = ticket.delivery.outbox.front().is_some_and(|next| next.number == number);
        let Some(source) = ticket.ticket.source.as_ref().filter(|_| is_next) else { return };
        if let Some(at) = self.heard_from(source.service, Some(id), result) {
            self.log(id, Event::Mirrored { number, at });
        }
    }

    /// The shell has used up its retries before it reports a failure. A person is told of each outage once.
    pub(crate) fn heard_from<T>(
        &mut self,
        service: Service,
        ticket: Option<&TicketId>,
        result: Result<T, String>,
    ) -> Option<T> {
        let (asker, is_known) = ((service, ticket.cloned()), self.state.outages.contains_key(&service));
        self.agenda.wake(&self.state, ticket);
        match result {
            Ok(value) => {
                self.contacts.failing.remove(&asker);
                // What a ticket no longer asks for cannot fail any more.
                let is_moot = |id: &TicketId| {
                    let ticket = self.known(id);
                    let withdraws = ticket.is_cancelled()
                        && ticket.delivery.pull.as_ref().is_some_and(|pull| pull.request.is_some());
                    ticket.delivery.outbox.is_empty() && !withdraws && !matches!(self.need(ticket), Need::Host(_))
                };
                let fails =
                    self.contacts.failing.iter().any(|(of, id)| *of == service && !id.as_ref().is_some_and(is_moot));
                if is_known && !fails {
                    self.log_project(Event::ServiceRecovered { service });
                }
                Some(value)
            }
            Err(reason) => {
                self.contacts.failing.insert(asker);
                self.contacts.resting.extend(ticket.map(|id| (service, id.clone())));
                if !is_known {
                    self.log_project(Event::ServiceFailed { service, reason: brief(&reason) });
                }
                None
            }
        }
    }

    pub(crate) fn take_alert(&mut self, service: Service) {
        if self.state.outages.get(&service).is_some_and(|outage| !outage.is_told) {
            self.log_project(Event::OutageNotified { service });
        }
    }

    /// What a person is told while the service fails.
    pub fn outage(&self, service: Service) -> Option<String> {
        let reason = &self.state.outages.get(&service)?.reason;
        Some(format!("{service} is not in step: {reason} (the work goes on, and what is owed is sent later)"))
    }
}

/// How many writes the ticket's issue has had, if it is owed none. Only then can its labels be judged.
pub(crate) fn settled_writes(ticket: &TicketState) -> Option<u64> {
    ticket.delivery.outbox.is_empty().then_some(ticket.delivery.writes)
}
