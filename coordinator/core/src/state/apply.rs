//! Folds one record into the state.

use woodward_proto::{
    AgentEvent, CheckPurpose, Counter, Event, FenceCause, HealthCheck, Hold, Job, Payload, Receipt, Record, StateName,
    Violation, state,
};

use super::{
    CheckFailure, Locks, ProviderPause, State, StrategyDecision, TicketState, Worker,
    delivery::apply_to_delivery,
    team::apply_to_team,
    ticket::{Facts, Held, Landing, Question, Review},
};
use crate::strategy::{AUTOMATIC_APPROVER, cited_ids};

/// Work, and a candidate on each of a few bases.
const TREES_REMEMBERED: usize = 4;

impl State {
    pub fn apply(&mut self, record: &Record) {
        self.seq = record.seq;
        self.apply_to_project(record);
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
            Event::UsageRecorded { usage } => self.ledger.add(record.time, *usage),
            Event::BudgetExhausted { .. } => self.ledger.is_known_exhausted = true,
            Event::BudgetReset => {
                self.ledger.reset = Some((record.time, self.ledger.total));
                self.ledger.is_known_exhausted = false;
            }
            Event::WorkerSpawned { job, .. } if job.task().is_some() => self.ledger.is_known_exhausted = false,
            Event::WorkflowPinned { key, workflow } => drop(self.workflows.insert(key.clone(), workflow.clone())),
            Event::TicketAdded { ticket, workflow } if self.workflows.contains_key(workflow) => {
                let added = TicketState {
                    ticket: ticket.clone(),
                    workflow: workflow.clone(),
                    added: record.seq,
                    state: state::READY.into(),
                    entered: record.time,
                    last_progress: record.time,
                    facts: Facts::default(),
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
            Event::Agent(event) => {
                if let (Payload::SdrProposed(proposal), Some(origin)) = (&event.payload, &record.ticket_id) {
                    let decision =
                        StrategyDecision { proposal: proposal.clone(), origin: origin.clone(), is_open: true };
                    self.decisions.insert(proposal.sdr_id.clone(), decision);
                }
            }
            Event::SdrApproved { sdr_id, .. } | Event::SdrRejected { sdr_id, .. } => {
                self.decisions.get_mut(sdr_id).into_iter().for_each(|decision| decision.is_open = false);
                if let Event::SdrApproved { approver, .. } = &record.event {
                    self.unattended_decisions =
                        if approver == AUTOMATIC_APPROVER { self.unattended_decisions + 1 } else { 0 };
                }
            }
            Event::SdrApplied { .. } => self.roadmap_minor += 1,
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
                Event::WorkerSpawned { pool_role, job, slot, host, provider, is_external, budget_usd },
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
                    budget_usd: *budget_usd,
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
                if job.writes() {
                    ticket.facts.slot = Some(*slot);
                }
            }
            (Event::WorkerTerminated { left_unsaved, conversation, .. }, Some(worker_id)) => {
                let Some(worker) = self.workers.remove(worker_id) else { return };
                ticket.facts.live_workers.retain(|live| live != worker_id);
                if worker.job.writes() {
                    ticket.facts.has_unsaved = *left_unsaved;
                } else {
                    self.slots.remove(&worker.slot);
                }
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

fn apply_to_ticket(ticket: &mut TicketState, record: &Record) {
    match record.event {
        Event::StallWarning { .. } if record.worker_id.is_none() => ticket.facts.stall_warning = Some(record.time),
        Event::HealthCheckFailed { .. } => {}
        _ => (ticket.last_progress, ticket.facts.stall_warning) = (record.time, None),
    }
    match &record.event {
        Event::TicketUpdated { ticket: edited, workflow } => {
            if (&ticket.ticket.verify, &ticket.ticket.expects) != (&edited.verify, &edited.expects) {
                ticket.facts.passed.clear();
            }
            (ticket.ticket, ticket.workflow) = (edited.clone(), workflow.clone());
            ticket.facts.locks.iter_mut().for_each(|locks| locks.is_stale = true);
            if !ticket.has_started() {
                ticket.facts.missing = None;
            }
        }
        Event::StateChanged { to, .. } => enter(ticket, to, record),
        Event::TicketFreed { .. } => free(ticket),
        _ => {
            apply_to_work(&mut ticket.facts, &ticket.state, record);
            apply_to_standing(&mut ticket.facts, record);
        }
    }
}

fn enter(ticket: &mut TicketState, to: &StateName, record: &Record) {
    let facts = &mut ticket.facts;
    let stayed = record.time.duration_since(ticket.entered).as_secs_f64().max(0.0);
    match facts.seconds.iter_mut().find(|(state, _)| *state == ticket.state) {
        Some((_, seconds)) => *seconds += stayed,
        None => facts.seconds.push((ticket.state.clone(), stayed)),
    }
    (ticket.state, ticket.entered) = (to.clone(), record.time);
    (facts.stage, facts.not_before) = Default::default();
    if to.as_str() == state::REWORK {
        facts.round = Default::default();
    } else if !state::RESERVED.contains(&to.as_str()) {
        facts.round.trail.push(to.clone());
        facts.stage.is_authored = facts.round.overruled.as_ref() == Some(to);
    }
    if ticket.is_finished() {
        let facts = &mut ticket.facts;
        (facts.hold, facts.pauses, facts.untold, facts.passed, facts.conversations) = Default::default();
        facts.round.questions.clear();
    }
}

fn free(ticket: &mut TicketState) {
    let has_started = ticket.has_started();
    let facts = &mut ticket.facts;
    match facts.hold.take().map(|held| held.hold) {
        Some(Hold::CancelledDependency { ticket }) => drop(facts.waived.insert(ticket)),
        Some(Hold::BrokenTarget { .. }) => (facts.stage.failure, facts.stage.needs_rebase) = (None, true),
        Some(Hold::Stuck) if !has_started => facts.missing = None,
        _ => {}
    }
    if facts.pauses.is_empty() {
        facts.untold = None;
    }
}

/// The change itself, and what was found about it.
fn apply_to_work(facts: &mut Facts, state: &StateName, record: &Record) {
    match &record.event {
        Event::TicketInspected { missing } => facts.missing = Some(missing.clone()),
        Event::WorkSaved { snapshot, out_of_scope } => {
            facts.work = Some(snapshot.work.clone());
            facts.unresolved = snapshot.unresolved.clone();
            facts.has_memory_entry = snapshot.has_memory_entry;
            (facts.stage.needs_rebase, facts.stage.failure) = (false, None);
            if !facts.is_repairing {
                (facts.changes, facts.out_of_scope) = (snapshot.changes.clone(), out_of_scope.clone());
            }
        }
        Event::WorkAccepted { notes, claim } => {
            (facts.stage.is_authored, facts.stage.feedback) = (true, None);
            facts.round.authors.extend(record.worker_id.clone());
            facts.round.notes.extend(notes.iter().cloned());
            if claim.is_some() {
                facts.round.claim = claim.clone();
            }
        }
        Event::MockupAccepted => (facts.has_mockup, facts.stage.feedback) = (true, None),
        Event::ChecksPassed { tree: Some(tree), .. } => {
            facts.passed.insert(0, tree.clone());
            facts.passed.truncate(TREES_REMEMBERED);
        }
        Event::ChecksFailed { purpose, command, output, is_verify, .. } => {
            let base = match purpose {
                CheckPurpose::Stage => facts.work.as_ref().map(|work| &work.base),
                CheckPurpose::Candidate => {
                    facts.landing.as_ref().and_then(|place| Some(&place.candidate.as_ref()?.base))
                }
                CheckPurpose::Baseline => None,
            };
            if let Some(base) = base.cloned() {
                let failure =
                    CheckFailure { base, command: command.clone(), output: output.clone(), is_verify: *is_verify };
                facts.stage.failure = Some(Box::new(failure));
            }
        }
        Event::VerdictRecorded { role, tree, verdict, findings, .. } => {
            facts.round.reviews.retain(|review| (&review.stage, &review.role) != (state, role));
            facts.round.reviews.push(Review {
                stage: state.clone(),
                role: role.clone(),
                worker: record.worker_id.clone(),
                tree: tree.clone(),
                verdict: *verdict,
                findings: findings.clone(),
            });
        }
        Event::Approved { files, .. } => {
            facts.stage.is_approved = true;
            let hold = facts.hold.as_ref().map(|held| &held.hold);
            facts.round.may_be_empty |= matches!(hold, Some(Hold::Judgement { is_empty: true, .. }));
            let covered = facts.changes.iter().filter(|change| files.contains(&change.path));
            facts.approved_files.extend(covered.map(|change| (change.path.clone(), change.blob.clone())));
        }
        Event::LandingQueued | Event::CandidateDropped { .. } => {
            let queued = facts.landing.as_ref().map_or(record.seq, |landing| landing.queued);
            facts.landing = Some(Landing { queued, turn: record.seq, candidate: None, is_advancing: false });
            facts.stage.failure = None;
        }
        Event::CandidateBuilt(candidate) | Event::LandingStarted(candidate) => {
            if let Some(landing) = &mut facts.landing {
                landing.candidate = Some(candidate.clone());
                landing.is_advancing = matches!(record.event, Event::LandingStarted(_));
            }
        }
        Event::LandingDequeued { .. } => facts.landing = None,
        Event::TicketLanded { commit } => (facts.commit, facts.landing) = (Some(commit.clone()), None),
        Event::TicketFoundDone { commit } => (facts.commit, facts.was_found_done) = (commit.clone(), true),
        Event::TicketTidied => (facts.is_tidied, facts.has_unsaved) = (true, false),
        Event::RepairOpened => {
            (facts.work, facts.has_memory_entry, facts.stage, facts.counters.retries) = Default::default();
            (facts.is_repairing, facts.repairs) = (true, facts.repairs + 1);
        }
        Event::RepairClosed { .. } => {
            (facts.is_repairing, facts.is_tidied, facts.has_unsaved) = (false, false, false);
            (facts.landing, facts.hold, facts.untold, facts.stage, facts.not_before) = Default::default();
        }
        _ => {}
    }
}

/// Locks, counters, questions, and why it waits.
fn apply_to_standing(facts: &mut Facts, record: &Record) {
    match &record.event {
        Event::LocksAcquired { paths, resources } => {
            let (paths, resources) = (paths.clone(), resources.clone());
            facts.locks = Some(Locks { paths, resources, since: record.seq, is_stale: false });
            facts.waiting_since = None;
        }
        Event::LocksReleased => facts.locks = None,
        Event::ConflictDetected { .. } => facts.waiting_since = facts.waiting_since.or(Some(record.seq)),
        Event::ScopeGranted { paths, reason } => {
            facts.granted.extend(paths.iter().map(|path| (path.clone(), reason.clone())));
            facts.locks.iter_mut().for_each(|locks| locks.paths.extend(paths.iter().cloned()));
        }
        Event::UsageRecorded { usage } => facts.usage += *usage,
        Event::WorkerSpawned { .. } => facts.has_stalled = false,
        Event::WorkerFenced { cause, .. } => facts.has_stalled = *cause == FenceCause::Unresponsive,
        Event::ReworkRequested { counter, feedback } => {
            facts.feedback = feedback.clone();
            match counter {
                Some(Counter::Reworks) => {
                    facts.counters.reworks += 1;
                    facts.reworked_at.push(record.time);
                }
                Some(Counter::Conflicts) => facts.counters.conflicts += 1,
                None => {}
            }
        }
        Event::RetryScheduled { not_before, feedback, .. } => {
            facts.counters.retries += 1;
            facts.not_before = Some(*not_before);
            if feedback.is_some() {
                facts.stage.feedback = feedback.clone();
            }
        }
        Event::CountersReset => {
            (facts.counters, facts.not_before) = Default::default();
            facts.usage_forgiven = facts.usage;
        }
        Event::TicketHeld { hold, reason } => {
            facts.counters.questions += u32::from(matches!(hold, Hold::BlockedBy { .. }));
            facts.hold = Some(Held { hold: hold.clone(), reason: reason.clone() });
            if hold.needs_person() {
                facts.untold = Some(record.seq);
            }
        }
        Event::QuestionRouted { chain, to, question } => {
            facts.counters.questions += 1;
            facts.stage.askers.extend(chain.last().cloned());
            facts.round.questions.push(Question { chain: chain.clone(), to: to.clone(), text: question.clone() });
        }
        Event::QuestionAnswered { role, answer } => {
            facts.round.questions.pop_if(|question| Some(&question.to) == role.as_ref());
            facts.answers.push(answer.clone());
        }
        Event::PersonNotified { about } => drop(facts.untold.take_if(|untold| untold == about)),
        Event::TicketPaused { by, reason } => {
            facts.pauses.insert(by.clone(), reason.clone());
            facts.untold = Some(record.seq);
        }
        Event::TicketUnpaused { by } => {
            facts.pauses.remove(by);
            if facts.pauses.is_empty() && facts.hold.is_none() {
                facts.untold = None;
            }
        }
        Event::ProtocolViolation { violation_id: Violation::MissingMemoryEntry, .. } => {
            facts.stage.is_memory_missed = true;
        }
        Event::ProtocolViolation { violation_id: Violation::BrokenChain, .. } => facts.has_broken_chain = true,
        _ => {}
    }
}

fn apply_to_worker(worker: &mut Worker, record: &Record) {
    let heard = &mut worker.heard;
    heard.records += 1;
    if let Some(Receipt::Signal(number)) = record.receipt
        && number > heard.last_signal
    {
        (heard.last_signal, heard.last_refusal) = (number, None);
    }
    match &record.event {
        Event::WorkOffered { base } => heard.offered = Some(base.clone()),
        Event::WorkerFenced { cause, reason } => worker.fence = Some((*cause, reason.clone())),
        Event::UsageRecorded { usage } => heard.spent += *usage,
        Event::StallWarning { .. } => heard.stall_warning = Some(record.time),
        Event::HealthCheckFailed { check: HealthCheck::Scope, .. } => heard.has_strayed = true,
        Event::ScopeRefused { reason, .. } => {
            heard.last_refusal = Some(reason.clone());
            heard.refusals.insert(reason.clone());
        }
        Event::EventRejected { reason } => {
            (heard.last_refusal, heard.rejection) = (Some(reason.clone()), Some(reason.clone()));
        }
        Event::Agent(event) => {
            heard.has_started = true;
            heard.cited.extend(cited_ids(event));
            if event.payload.is_final() {
                heard.report = Some(Box::new(AgentEvent::clone(event)));
            }
        }
        _ => {}
    }
}
