//! What a ticket's team remembers from round to round.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use woodward_proto::{
    AgentEvent, Completion, Event, Hold, Message, Payload, Record, Role, StateName, Verdict, Work, WorkerId, Workflow,
    state,
};

use super::{
    Worker,
    ticket::{Round, TicketState, is_default, sparse},
};

/// A person's `retry` can add rounds without end.
const REVIEWS_REMEMBERED: usize = 50;

sparse! {
    struct Team {
        mail: Vec<QueuedMessage>,
        /// Oldest first. Kept only where the workflow or the ticket has a use for them.
        past_reviews: Vec<PastReview>,
        /// The latest that an advisor or a lead has said.
        advice: Option<Box<Advice>>,
        /// The latest output of each probe.
        probes: BTreeMap<String, String>,
        /// The status that its agents gave each task, by the task's name.
        tasks: BTreeMap<String, String>,
        /// The round that a review has just ended, for a person who would overrule that.
        rejected: Option<Box<Round>>,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct QueuedMessage {
    pub message: Message,
    /// The last worker that was started with it.
    pub reader: Option<WorkerId>,
    /// That worker got to a result, so no later one needs it.
    pub is_read: bool,
}

/// One reviewer's judgement of one version of the work.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PastReview {
    pub stage: StateName,
    pub role: Role,
    pub work: Work,
    pub verdict: Verdict,
    pub findings: Vec<String>,
    pub minor: Vec<String>,
    pub report: Completion,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Advice {
    pub role: Role,
    pub text: String,
    pub report: Option<AgentEvent>,
}

impl Team {
    pub fn unread<'a>(&'a self, role: &'a Role) -> impl Iterator<Item = &'a Message> {
        self.mail
            .iter()
            .filter(move |queued| !queued.is_read && queued.message.to == *role)
            .map(|queued| &queued.message)
    }

    /// Of all rounds, since a later one sees only what has changed.
    pub fn minor_findings(&self) -> Vec<&str> {
        let mut found = Vec::new();
        for finding in self.past_reviews.iter().flat_map(|review| &review.minor) {
            if !found.contains(&finding.as_str()) {
                found.push(finding.as_str());
            }
        }
        found
    }
}

/// Runs before the record is applied to the rest of the ticket.
pub(super) fn apply_to_team(ticket: &mut TicketState, workflow: &Workflow, worker: Option<&Worker>, record: &Record) {
    let is_overruled = ticket.held_for() == Some(&Hold::ReworksSpent);
    let facts = &mut ticket.facts;
    let team = &mut facts.team;
    match (&record.event, worker) {
        (Event::WorkerSpawned { pool_role, job, .. }, _) if job.task().is_some() => {
            let waiting = team.mail.iter_mut().filter(|queued| !queued.is_read && queued.message.to == *pool_role);
            waiting.for_each(|queued| queued.reader = record.worker_id.clone());
        }
        (Event::Agent(event), Some(worker)) => match &event.payload {
            Payload::SendMessage { recipient, content } => {
                let message = |to| Message { from: worker.role.clone(), to, text: content.clone() };
                let queued = |to| QueuedMessage { message: message(to), reader: None, is_read: false };
                team.mail.extend(Role::parse(recipient).map(queued));
            }
            Payload::TaskUpdate { task_id, status } => {
                let names = ticket.ticket.tasks.iter();
                let named = names.filter(|name| *name == task_id || task_id == ticket.ticket.id.as_str());
                team.tasks.extend(named.map(|name| (name.clone(), status.clone())));
            }
            _ => {}
        },
        (Event::VerdictRecorded { role, verdict, findings, minor, .. }, Some(worker)) => {
            let is_wanted = ticket.ticket.request.is_some()
                || workflow.stages.iter().any(|stage| stage.delta || stage.report || stage.triage);
            if let Some((work, (_, report))) = worker.work.clone().zip(worker.completion()).filter(|_| is_wanted) {
                team.past_reviews.drain(..team.past_reviews.len().saturating_sub(REVIEWS_REMEMBERED - 1));
                team.past_reviews.push(PastReview {
                    stage: worker.stage.clone(),
                    role: role.clone(),
                    work,
                    verdict: *verdict,
                    findings: findings.clone(),
                    minor: minor.clone(),
                    report: report.clone(),
                });
            }
        }
        (Event::AdviceGiven { role, advice }, _) => {
            let report = worker.and_then(|worker| worker.heard.report.as_deref().cloned());
            team.advice = Some(Box::new(Advice { role: role.clone(), text: advice.clone(), report }));
            facts.stage.is_advised = true;
        }
        (Event::ProbeRecorded { command, output }, _) => drop(team.probes.insert(command.clone(), output.clone())),
        (Event::ReportsWritten, _) => facts.stage.has_reports = true,
        (Event::StateChanged { to, .. }, _) if to.as_str() == state::REWORK => {
            let is_rejected = workflow.escalation.may_approve && facts.round.rejection().is_some();
            team.rejected = is_rejected.then(|| Box::new(facts.round.clone()));
        }
        (Event::StateChanged { to, .. }, _) if [state::DONE, state::CANCELLED].contains(&to.as_str()) => {
            (team.mail, team.probes, team.rejected) = Default::default();
            team.past_reviews.drain(..team.past_reviews.len().saturating_sub(1));
        }
        (Event::Approved { stage, .. }, _) if is_overruled => {
            if let Some(round) = team.rejected.take() {
                facts.round = Round { overruled: Some(stage.clone()), ..*round };
            }
        }
        // The ticket may be in REWORK already, and then enters no state that would end the round.
        (Event::ReworkRequested { .. }, _) if facts.round.overruled.is_some() => facts.round = Round::default(),
        _ => {}
    }
    let is_result = matches!(
        record.event,
        Event::WorkAccepted { .. }
            | Event::VerdictRecorded { .. }
            | Event::AdviceGiven { .. }
            | Event::QuestionAnswered { .. }
    );
    if is_result && record.worker_id.is_some() {
        team.mail
            .iter_mut()
            .filter(|queued| queued.reader == record.worker_id)
            .for_each(|queued| queued.is_read = true);
    }
}
