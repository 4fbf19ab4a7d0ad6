//! Folds one record into the state.

use woodward_proto::{CheckPurpose, Event, Hold, Job, Receipt, Record, state};

use super::{
    ProviderPause, State, TicketState, Worker, apply_ticket::apply_to_ticket, delivery::apply_to_delivery,
    team::apply_to_team, ticket::Facts, worker::apply_to_worker,
};

impl State {
    pub fn apply(&mut self, record: &Record) {
        self.seq = record.seq;
        self.apply_to_project(record);
        self.rules.apply(record);
        self.backlog_files.apply(&record.event);
        self.apply_to_strategy(record);
        if let Some(ticket) = record.ticket_id.as_ref().and_then(|id| self.tickets.get_mut(id)) {
            let worker = record.worker_id.as_ref().and_then(|id| self.workers.get(id));
            apply_to_team(ticket, &self.workflows[&ticket.workflow], worker, record);
            apply_to_delivery(ticket, &self.workflows[&ticket.workflow], worker, record);
            apply_to_ticket(ticket, record);
        }
        self.apply_to_shared(record);
        self.apply_to_outside(record);
        if let Some(worker) = record.worker_id.as_ref().and_then(|id| self.workers.get_mut(id)) {
            apply_to_worker(worker, record);
        }
    }

    fn apply_to_project(&mut self, record: &Record) {
        if let Some(Receipt::Message(id)) = &record.receipt {
            self.messages.insert(id);
        }
        match &record.event {
            Event::CoordinatorStarted { target, checks, .. } => {
                if self.target.replace(target.clone()).is_some_and(|earlier| earlier != *target) {
                    self.tickets.values_mut().for_each(|ticket| ticket.facts.is_on_earlier_target = ticket.is_done());
                    self.remembered = Default::default();
                }
                self.use_checks(checks);
            }
            Event::ChecksChanged { checks } => self.use_checks(checks),
            Event::Paused => self.is_paused = true,
            Event::Resumed => self.is_paused = false,
            Event::StopAllChanged { engaged } => self.stop_all = *engaged,
            Event::ProviderPaused { provider, until, reason } => {
                self.paused_providers.insert(provider.clone(), ProviderPause { until: *until, reason: reason.clone() });
            }
            Event::ProviderResumed { provider } => drop(self.paused_providers.remove(provider)),
            Event::UsageRecorded { usage, .. } => self.spending.add(record.time, *usage),
            Event::BudgetExhausted { .. } => self.spending.is_known_exhausted = true,
            Event::BudgetReset => {
                self.spending.reset = Some((record.time, self.spending.total));
                self.spending.is_known_exhausted = false;
            }
            Event::WorkerSpawned { job, .. } if job.task().is_some() => self.spending.is_known_exhausted = false,
            Event::WorkflowPinned { key, workflow } => drop(self.workflows.insert(key.clone(), workflow.clone())),
            Event::TicketAdded { ticket, workflow } if self.workflows.contains_key(workflow) => {
                let added = TicketState {
                    ticket: ticket.clone(),
                    workflow: workflow.clone(),
                    added: record.seq,
                    state: state::READY.into(),
                    entered: record.time,
                    last_progress: record.time,
                    facts: Facts { is_redone: self.tickets.contains_key(&ticket.id), ..Facts::default() },
                };
                self.tickets.insert(ticket.id.clone(), Box::new(added));
            }
            Event::ChecksPassed { purpose: CheckPurpose::Baseline, commit, .. }
            | Event::TicketLanded { commit }
            | Event::RepairClosed { commit: Some(commit) } => {
                self.green.insert(commit);
                self.is_target_known_broken = false;
            }
            Event::ChecksFailed { purpose: CheckPurpose::Baseline, commit, command, .. } => {
                self.red.insert(commit.clone(), command.clone());
            }
            Event::TargetBroken { .. } => self.is_target_known_broken = true,
            Event::InstructionMisalignment { .. } | Event::GovernanceDrift { .. } => {
                self.governance_findings.extend(governance_finding(&record.event));
            }
            _ => {}
        }
    }

    fn use_checks(&mut self, checks: &[String]) {
        if self.checks == checks {
            return;
        }
        self.checks = checks.to_vec();
        (self.green, self.red, self.is_target_known_broken) = Default::default();
        for ticket in self.tickets.values_mut() {
            ticket.facts.passed.clear();
            ticket.facts.stage.failure = None;
        }
    }

    /// What ties a ticket to the rest: workers, slots, locks and the merge queue.
    fn apply_to_shared(&mut self, record: &Record) {
        let Some(id) = &record.ticket_id else { return };
        let Some(ticket) = self.tickets.get_mut(id) else { return };
        match (&record.event, &record.worker_id) {
            (
                Event::WorkerSpawned { pool_role, job, slot, host, provider, is_external, budget_usd, budget_tokens },
                Some(worker_id),
            ) => {
                let worker = Worker {
                    ticket: id.clone(),
                    role: pool_role.clone(),
                    stage: ticket.state.clone(),
                    job: job.clone(),
                    slot: *slot,
                    host: host.clone(),
                    provider: provider.clone(),
                    is_external: *is_external,
                    share: woodward_proto::Share { usd: *budget_usd, tokens: *budget_tokens },
                    started: record.time,
                    work: ticket.work.clone(),
                    fence: None,
                    is_moot: false,
                    heard: Default::default(),
                };
                self.workers.insert(worker_id.clone(), worker);
                self.slots.insert(*slot);
                ticket.facts.live_workers.push(worker_id.clone());
                ticket.facts.all_workers.push(worker_id.clone());
                if job.writes()
                    && let Some(former) = ticket.facts.slot.replace(*slot).filter(|former| former != slot)
                {
                    self.slots.remove(&former);
                }
            }
            (Event::WorkerTerminated { left_unsaved, conversation, reason, .. }, Some(worker_id)) => {
                let Some(worker) = self.workers.remove(worker_id) else { return };
                ticket.facts.live_workers.retain(|live| live != worker_id);
                if worker.heard.offered.is_some() && (worker.fence.is_some() || worker.heard.report.is_none()) {
                    self.abandoned_slots.insert(worker.slot);
                }
                if worker.job.writes() {
                    ticket.facts.has_unsaved = *left_unsaved;
                } else {
                    self.slots.remove(&worker.slot);
                }
                self.spending.close(&worker, reason == woodward_proto::WORKER_FINISHED);
                ticket.facts.conversations.extend(conversation.clone().map(|id| (worker.role, id)));
            }
            (Event::WorkSaved { .. }, Some(worker_id)) => {
                // An approval is for one tree. Woodward's own rebase changes nothing that a person judged.
                let Some(worker) = self.workers.get(worker_id) else { return };
                let is_changed = worker.work.as_ref().map(|work| &work.tree) != ticket.tree();
                ticket.facts.stage.is_approved &= !is_changed || worker.job == Job::Rebase;
            }
            (Event::WorktreeReleased, _) => {
                self.slots.retain(|slot| Some(*slot) != ticket.slot);
                ticket.facts.slot = None;
            }
            (Event::LocksAcquired { .. }, _) => drop(self.lock_holders.insert(id.clone())),
            (Event::LocksReleased, _) => drop(self.lock_holders.remove(id)),
            (Event::LandingQueued, _) => self.merge_queue.push_back(id.clone()),
            (
                Event::TicketLanded { .. }
                | Event::TicketReverted { .. }
                | Event::LandingDequeued { .. }
                | Event::RepairClosed { .. },
                _,
            ) => {
                self.merge_queue.retain(|queued| queued != id);
                let keeps_memory = self.workflows[&ticket.workflow].stages.iter().any(|stage| stage.memory);
                if keeps_memory && matches!(record.event, Event::TicketLanded { .. }) {
                    self.remembered.insert(id);
                }
            }
            (Event::CountersReset, _) => {
                if let Some(Hold::BrokenTarget { commit }) = ticket.held_for() {
                    self.red.remove(commit);
                }
            }
            _ => {}
        }
        if matches!(
            record.event,
            Event::StateChanged { .. } | Event::CandidateDropped { .. } | Event::RepairClosed { .. }
        ) {
            for worker_id in &ticket.live_workers {
                self.workers.get_mut(worker_id).into_iter().for_each(|worker| worker.is_moot = true);
            }
        }
    }
}

/// Names a finding about an instruction file, so that it is made once.
pub(crate) fn governance_finding(event: &Event) -> Option<String> {
    match event {
        Event::InstructionMisalignment { file_path, expected_version, actual_version } => {
            Some(format!("{file_path}\n{expected_version}\n{actual_version}"))
        }
        Event::GovernanceDrift { drift_type, file_path, .. } => Some(format!("{file_path}\n{drift_type}")),
        _ => None,
    }
}
