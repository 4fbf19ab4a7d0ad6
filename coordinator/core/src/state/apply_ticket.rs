//! Folds one record into the ticket that it is about.

use woodward_proto::{CheckPurpose, Counter, Event, FenceCause, Hold, Record, StateName, Violation, state};

use super::{
    CheckFailure, Locks, TicketState,
    ticket::{Facts, Held, Landing, Question, Review},
};

/// Work, and a candidate on each of a few bases.
const TREES_REMEMBERED: usize = 4;

pub(super) fn apply_to_ticket(ticket: &mut TicketState, record: &Record) {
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
        Some(Hold::Judgement { .. }) => facts.left_out.clear(),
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
            facts.leaks = snapshot.leaks.clone();
            facts.taken_in.extend(snapshot.taken_in.iter().cloned());
            // The next attempt's worktree may lack what an earlier one left out, so that is remembered until it lands.
            facts.left_out.retain(|earlier| {
                snapshot.left_out.iter().all(|again| again.path != earlier.path)
                    && snapshot.changes.iter().all(|change| change.path != earlier.path)
            });
            let unseen = snapshot.left_out.iter().filter(|left_out| !facts.forgone.contains(&left_out.path));
            facts.left_out.extend(unseen.cloned());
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
            facts.forgone.extend(facts.left_out.drain(..).map(|left_out| left_out.path));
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
        Event::UsageRecorded { usage, is_presumed } => {
            facts.usage += *usage;
            facts.has_presumed_usage |= is_presumed;
        }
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
            (facts.usage_forgiven, facts.has_presumed_usage) = (facts.usage, false);
            facts.outlives_its_file |= facts.hold.as_ref().is_some_and(|held| held.hold == Hold::Deleted);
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
