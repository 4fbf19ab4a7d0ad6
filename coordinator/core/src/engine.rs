//! The one owner of the state: it takes each input to the rule that it concerns, then lets every ticket move on.

use std::time::Duration;

use woodward_proto::{
    AgentEvent, Event, FenceCause, Policy, Receipt, Record, Refusal, Reply, Slot, TicketId, Timestamp, WorkerId,
};

use crate::{
    Effect, Input, State, agenda::Agenda, services::Contacts, state::TicketState, strays::Strays, survey::Surroundings,
};

/// What came of one input. The records must be committed, all or none, before anything else is told or done.
#[derive(Debug)]
pub struct Decision {
    pub records: Vec<Record>,
    pub reply: Reply,
}

/// What a command or an event did, or why it did nothing.
pub(crate) type Answer = Result<String, Refusal>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stopping {
    AfterStages,
    Now,
}

#[derive(Debug)]
pub struct Engine {
    pub(crate) state: State,
    pub(crate) policy: Policy,
    /// This coordinator's host, once it has started.
    pub(crate) host: Option<String>,
    pub(crate) started: Timestamp,
    pub(crate) stopping: Option<Stopping>,
    pub(crate) agenda: Agenda,
    pub(crate) surroundings: Surroundings,
    pub(crate) contacts: Contacts,
    pub(crate) strays: Strays,
    /// The time of the input at hand.
    pub(crate) now: Timestamp,
    /// The message that the input at hand came in.
    pub(crate) receipt: Option<Receipt>,
    records: Vec<Record>,
}

impl Engine {
    pub fn new(state: State, policy: Policy) -> Self {
        Self {
            agenda: Agenda::default(),
            state,
            policy,
            host: None,
            started: Timestamp::UNIX_EPOCH,
            stopping: None,
            surroundings: Surroundings::default(),
            contacts: Contacts::default(),
            strays: Strays::default(),
            now: Timestamp::UNIX_EPOCH,
            receipt: None,
            records: Vec::new(),
        }
    }

    /// `random` gives the first 32 bits of a fresh UUID, for workers' ids.
    pub fn decide(&mut self, input: Input, now: Timestamp, random: &mut dyn FnMut() -> u32) -> Decision {
        self.now = now;
        let reply = self.take(input);
        self.receipt = None;
        if self.host.is_some() {
            self.settle(random);
        }
        Decision { records: std::mem::take(&mut self.records), reply }
    }

    fn take(&mut self, input: Input) -> Reply {
        let reply = |answer: Answer| answer.map_or_else(Reply::Refused, Reply::Accepted);
        match input {
            Input::Command(command) => return reply(self.obey(command)),
            Input::Published { submissions, message_id } => return reply(self.take_published(submissions, message_id)),
            Input::Signal { worker, signal } => {
                let answer = self.take_signal(&worker, signal);
                self.enforce_budgets();
                return if self.is_live(&worker) { reply(answer) } else { Reply::Fenced };
            }
            Input::ExternalEvent { worker, claim, message_id } => {
                return reply(self.take_external(&worker, *claim, message_id));
            }
            Input::Unacceptable { worker, reason, message_id } => {
                return reply(self.take_unacceptable(worker.as_ref(), &reason, message_id));
            }
            Input::Started { host, target } => self.start(host, target),
            Input::PolicyChanged(policy) => self.change_policy(*policy),
            Input::Unofferable { worker, reason } => self.fence(&worker, FenceCause::Unresponsive, &reason),
            Input::WorkerEnded { worker, outcome } => self.conclude(&worker, outcome.map(|outcome| *outcome)),
            Input::Inspected { ticket, missing } => self.take_inspection(&ticket, missing),
            Input::Built { order, result } => self.take_build(&order, result),
            Input::Advanced { ticket, candidate, result } => self.take_advance(&ticket, &candidate, result),
            Input::Tidied { ticket } => self.take_tidying(&ticket),
            Input::Notified { ticket, about } => {
                if self.state.tickets.get(&ticket).is_some_and(|known| known.untold == Some(about)) {
                    self.log(&ticket, Event::PersonNotified { about });
                }
            }
            Input::Polled { service, poll } => self.take_poll(service, *poll),
            Input::Mirrored { ticket, number, result } => self.take_mirroring(&ticket, number, result),
            Input::Pulled { ticket, action, head, result } => self.take_pull_news(&ticket, action, &head, result),
            Input::Alerted(service) => self.take_alert(service),
            Input::Surveyed(survey) => self.take_survey(*survey),
            Input::Deleted(tickets) => self.take_deleted(tickets),
            Input::FoundLanded { ticket, commit } => self.take_found(&ticket, commit),
            Input::Hosts(offers) => self.take_hosts(offers),
            Input::Sweep(vitals) => self.sweep(&vitals),
            Input::Deadline => {}
        }
        Reply::Accepted(String::new())
    }

    fn start(&mut self, host: String, target: String) {
        (self.host, self.started, self.agenda) = (Some(host.clone()), self.now, Agenda::new(&self.state));
        self.log_rules();
        self.log_project(Event::CoordinatorStarted { host, target, checks: self.policy.checks.clone() });
        // Whoever starts Woodward again has had the chance to mend a key.
        self.resume_providers(|pause| pause.until.is_none());
        crate::denial::try_again(self, "a coordinator has started");
    }

    fn change_policy(&mut self, policy: Policy) {
        let has_new_rules = policy.rules != self.policy.rules;
        self.policy = policy;
        if self.host.is_some() {
            self.log_rules();
            if has_new_rules {
                crate::denial::try_again(self, "the settings have changed");
            }
            if self.policy.checks != self.state.checks {
                self.log_project(Event::ChecksChanged { checks: self.policy.checks.clone() });
            }
            self.agenda.wake_all(&self.state);
        }
    }

    pub(crate) fn emit(&mut self, ticket_id: Option<&TicketId>, worker_id: Option<&WorkerId>, event: Event) {
        let record = Record {
            seq: self.state.seq + 1,
            time: self.now,
            ticket_id: ticket_id.cloned(),
            worker_id: worker_id.cloned(),
            receipt: self.receipt.clone().filter(|receipt| match receipt {
                Receipt::Signal(_) => worker_id.is_some() && !matches!(event, Event::WorkerFenced { .. }),
                Receipt::Message(_) => true,
            }),
            event,
        };
        self.state.apply(&record);
        if self.host.is_some() {
            self.agenda.observe(&record, &self.state);
        }
        self.records.push(record);
    }

    pub(crate) fn log_project(&mut self, event: Event) {
        self.emit(None, None, event);
    }

    pub(crate) fn log(&mut self, ticket: &TicketId, event: Event) {
        self.emit(Some(ticket), None, event);
    }

    /// Logs an event of a worker that has not ended.
    pub(crate) fn log_worker(&mut self, worker: &WorkerId, event: Event) {
        let ticket = self.state.workers.get(worker).map(|worker| worker.ticket.clone());
        self.emit(ticket.as_ref(), Some(worker), event);
    }

    /// For ids that come from the state itself.
    pub(crate) fn known(&self, id: &TicketId) -> &TicketState {
        &self.state.tickets[id]
    }

    pub(crate) fn after(&self, wait: Duration) -> Timestamp {
        self.now.checked_add(wait).unwrap_or(Timestamp::MAX)
    }

    /// Takes in what another coordinator decided. Only for an engine that has not started.
    pub fn replay(&mut self, record: &Record) {
        self.state.apply(record);
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// All that should be under way.
    pub fn effects(&self) -> Vec<Effect> {
        if self.host.is_none() {
            return Vec::new();
        }
        let mut effects = Vec::new();
        for (id, worker) in &self.state.workers {
            effects.push(Effect::Run(id.clone()));
            match (&worker.fence, &worker.heard.offered) {
                (Some(_), _) => effects.push(Effect::Stop(id.clone())),
                (None, _) if worker.is_external && worker.heard.report.is_some() => {
                    effects.push(Effect::Collect(id.clone()));
                }
                (None, Some(base)) if !worker.heard.has_started => {
                    effects.push(Effect::Offer { worker: id.clone(), base: base.clone() });
                }
                _ => {}
            }
        }
        effects.extend(self.agenda.chores.values().flatten().cloned());
        effects.extend(self.queue_effects());
        effects.extend(self.service_effects());
        effects
    }

    /// When [`Input::Deadline`] is due.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        let backoff = self.agenda.timers.first().map(|(time, _)| *time);
        let provider = self.state.paused_providers.values().filter_map(|pause| pause.until).min();
        [backoff, provider, self.budget_relief(), self.next_poll()].into_iter().flatten().min()
    }

    /// Nothing is under way, and time alone will start nothing.
    pub fn is_idle(&self) -> bool {
        let is_timed = |pause: &crate::state::ProviderPause| pause.until.is_some();
        let awaits_provider = self.agenda.wants_agent() && self.state.paused_providers.values().any(is_timed);
        let awaits_time =
            !self.agenda.timers.is_empty() || (awaits_provider && self.total_overspent(self.now).is_none());
        self.state.workers.is_empty()
            && self.agenda.chores.is_empty()
            && self.queue_effects().next().is_none()
            && !self.awaits_services()
            && (self.halt().is_some() || !(awaits_time || self.awaits_first_host()))
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_some()
    }

    /// The worker has neither ended nor been fenced off.
    pub fn is_live(&self, worker: &WorkerId) -> bool {
        self.state.workers.get(worker).is_some_and(|worker| worker.fence.is_none())
    }

    pub fn report_of(&self, worker: &WorkerId) -> Option<&AgentEvent> {
        self.state.workers.get(worker)?.heard.report.as_deref()
    }

    pub fn slots_in_use(&self) -> Vec<Slot> {
        self.state.slots.iter().copied().collect()
    }
}
