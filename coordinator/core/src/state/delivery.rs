//! What a ticket has to do with the world outside: its brief, its label, its pull request and its tracker.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use woodward_proto::{
    Attachment, Brief, Candidate, Completion, Event, Hold, Oid, Progress, PullRequest, Record, StateName, Timestamp,
    Workflow, Write, state,
};

use super::{
    Outage, State, Worker,
    ticket::{TicketState, is_default, sparse},
};

sparse! {
    struct Delivery {
        /// Once it is accepted, the whole brief. Until then, what was added to the ticket's own.
        brief: Option<Box<Brief>>,
        is_briefed: bool,
        was_brief_asked_for: bool,
        label: Option<StateName>,
        lane: Option<String>,
        /// The latest hand-off, for whoever receives it.
        hand_off: String,
        /// Why its commit is being reverted.
        reverting: Option<String>,
        pull: Option<Box<Pull>>,
        /// The writes that its tracker has yet to get, oldest first.
        outbox: VecDeque<Pending>,
        /// How many writes it has ever had.
        writes: u64,
        /// When its tracker got the latest note that somebody is to act on, by the tracker's clock.
        told_at: Option<Timestamp>,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pending {
    pub number: u64,
    pub time: Timestamp,
    pub write: Write,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pull {
    /// Tells this pull request from any other of the ticket.
    pub key: String,
    /// The checked commit that it should hold.
    pub head: Candidate,
    /// The commit of the work that the head was made from.
    pub work: Option<Oid>,
    pub request: Option<PullRequest>,
    /// What its branch is known to hold, and since when.
    pub pushed: Option<(Oid, Timestamp)>,
    pub is_merging: bool,
    pub heard_reviews: BTreeSet<u64>,
}

impl Pull {
    pub fn is_published(&self) -> bool {
        self.request.is_some() && self.pushed.as_ref().is_some_and(|(commit, _)| *commit == self.head.commit)
    }
}

/// A reviewer's report, as a hand-off shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReviewerReport {
    pub report: Completion,
    pub attachments: Vec<Attachment>,
}

impl TicketState {
    pub fn brief(&self) -> Brief {
        let logged = self.delivery.brief.as_deref().cloned().unwrap_or_default();
        if self.delivery.is_briefed { logged } else { Brief::of(&self.ticket).or(logged) }
    }

    /// Its commit is on the target, and stages are left.
    pub fn is_past_landing(&self) -> bool {
        self.commit.is_some() && !self.is_finished()
    }

    /// A command has run on its landed commit, and those that verify or undo it may be due.
    pub fn is_half_deployed(&self) -> bool {
        self.is_past_landing() && !self.stage.commands.is_empty() && self.delivery.reverting.is_none()
    }

    /// What it is landing is Woodward's own commit, to which the ticket's commands do not apply.
    pub fn lands_a_chore(&self) -> bool {
        self.is_repairing || self.delivery.reverting.is_some()
    }
}

impl State {
    pub(super) fn apply_to_outside(&mut self, record: &Record) {
        match &record.event {
            Event::LaneTaken { lane } => self.lanes.extend(record.ticket_id.clone().map(|id| (lane.clone(), id))),
            Event::LaneLeft { lane } => drop(self.lanes.remove(lane)),
            Event::ServiceFailed { service, reason } => {
                self.outages.insert(*service, Outage { reason: reason.clone(), is_told: false });
            }
            Event::OutageNotified { service } => {
                self.outages.get_mut(service).into_iter().for_each(|outage| outage.is_told = true)
            }
            Event::ServiceRecovered { service } => drop(self.outages.remove(service)),
            Event::FilesAttached { files } => {
                if let Some((id, worker)) =
                    record.worker_id.as_ref().and_then(|id| Some((id, self.workers.get_mut(id)?)))
                {
                    let kept = files.iter().map(|file| Attachment { worker: id.clone(), file: file.clone() });
                    worker.heard.attachments = Some(kept.collect());
                }
            }
            _ => {}
        }
    }
}

/// Runs before the record is applied to the rest of the ticket.
pub(super) fn apply_to_delivery(
    ticket: &mut TicketState,
    workflow: &Workflow,
    worker: Option<&Worker>,
    record: &Record,
) {
    if ticket.ticket.source.is_some() {
        for write in writes(ticket, workflow, &record.event) {
            let delivery = &mut ticket.facts.delivery;
            delivery.writes += 1;
            delivery.outbox.push_back(Pending { number: delivery.writes, time: record.time, write });
        }
    }
    apply_to_pull(ticket, record);
    let facts = &mut ticket.facts;
    let delivery = &mut facts.delivery;
    match &record.event {
        Event::QuestionRouted { chain, .. } if chain.is_empty() => delivery.was_brief_asked_for = true,
        Event::BriefAmended { brief } => {
            delivery.brief = Some(Box::new(delivery.brief.take().unwrap_or_default().or(Brief::clone(brief))));
        }
        Event::BriefAccepted { brief } => (delivery.brief, delivery.is_briefed) = (Some(brief.clone()), true),
        Event::LabelChanged { to, .. } => delivery.label = to.clone(),
        Event::StageSkipped { stage } => {
            facts.round.trail.push(stage.clone());
            facts.stage.skipped += 1;
        }
        Event::LaneTaken { lane } => delivery.lane = Some(lane.clone()),
        Event::LaneLeft { .. } => delivery.lane = None,
        Event::HandedOff { note } => (delivery.hand_off, facts.stage.is_handed_off) = (note.body(), true),
        Event::VerdictRecorded { .. } if workflow.stages.iter().any(|stage| stage.hand_off.is_some()) => {
            if let Some((worker, (_, report))) = worker.and_then(|worker| Some((worker, worker.completion()?))) {
                let attachments = worker.heard.attachments.clone().unwrap_or_default();
                facts.stage.reports.push(ReviewerReport { report: report.clone(), attachments });
            }
        }
        Event::CommandEnded { name, outcome, output } => {
            facts.stage.commands.insert(name.clone(), (*outcome, output.clone()));
        }
        Event::RevertStarted { reason } => (delivery.reverting, facts.not_before) = (Some(reason.clone()), None),
        Event::TicketReverted { .. } => {
            (delivery.reverting, facts.commit, facts.landing) = (None, None, None);
            // The revert was checked without the ticket's own commands.
            facts.passed.clear();
        }
        Event::TicketFreed { .. } => match facts.hold.as_ref().map(|held| &held.hold) {
            Some(Hold::Command { name }) => drop(facts.stage.commands.remove(name)),
            // The revert is built afresh, since a person may have made it meanwhile.
            Some(Hold::Stuck) if delivery.reverting.is_some() => {
                facts.stage.failure = None;
                delivery.pull.iter_mut().for_each(|pull| pull.work = None);
            }
            _ => {}
        },
        Event::Mirrored { number, at } => {
            let done = delivery.outbox.pop_front_if(|pending| pending.number == *number);
            if done.is_some_and(|done| matches!(done.write, Write::Note(note) if note.tag.is_some())) {
                delivery.told_at = *at;
            }
        }
        _ => {}
    }
}

fn apply_to_pull(ticket: &mut TicketState, record: &Record) {
    let work = ticket.work.as_ref().map(|work| work.commit.clone());
    let slot = &mut ticket.facts.delivery.pull;
    match (&record.event, slot.as_deref_mut()) {
        (Event::PullRequestPrepared(head), Some(pull)) => (pull.head, pull.work) = (head.clone(), work),
        (Event::PullRequestPrepared(head), None) => {
            let (key, head, heard_reviews) = (format!("{}/{}", record.seq, record.time), head.clone(), BTreeSet::new());
            *slot =
                Some(Box::new(Pull { key, head, work, request: None, pushed: None, is_merging: false, heard_reviews }));
        }
        (Event::PullRequestPublished { request, head }, Some(pull)) => {
            (pull.request, pull.pushed) = (Some(request.clone()), Some((head.clone(), record.time)));
        }
        (Event::PullRequestOverwritten { head }, Some(pull)) => pull.pushed = Some((head.clone(), record.time)),
        (Event::ReviewHeard { review }, Some(pull)) => drop(pull.heard_reviews.insert(*review)),
        (Event::MergeStarted { .. }, Some(pull)) => pull.is_merging = true,
        (Event::MergeAbandoned, Some(pull)) => pull.is_merging = false,
        (Event::PullRequestClosed | Event::TicketLanded { .. } | Event::TicketReverted { .. }, _) => *slot = None,
        _ => {}
    }
}

/// What the record means for the ticket's issue. `MIRRORED` counts these, so for the events that exist the result must
/// never change: old tickets' writes would be sent again. A new kind of write needs a new event.
fn writes(ticket: &TicketState, workflow: &Workflow, event: &Event) -> Vec<Write> {
    let only = |label: &Option<StateName>| {
        let others = workflow.labels.order.iter().filter(|other| Some(*other) != label.as_ref());
        let names = |labels: Vec<&StateName>| labels.into_iter().map(ToString::to_string).collect();
        Write::Labels { add: names(label.iter().collect()), remove: names(others.collect()) }
    };
    match event {
        Event::HandedOff { note } | Event::NoteWritten { note } => vec![Write::Note(Clone::clone(note))],
        Event::LabelChanged { to, .. } => vec![only(to)],
        Event::LabelsRestored { .. } => vec![only(&ticket.delivery.label)],
        Event::BriefAccepted { brief } => {
            let labels = brief.epic.iter().cloned().chain(brief.size.map(|size| size.to_string()));
            let add: Vec<_> = labels.filter(|label| !ticket.ticket.tags.contains(label)).collect();
            let points = brief.size.filter(|_| ticket.ticket.points.is_none()).map(|size| Write::Points(size.points()));
            (!add.is_empty()).then_some(Write::Labels { add, remove: Vec::new() }).into_iter().chain(points).collect()
        }
        Event::StateChanged { to, .. } => match to.as_str() {
            state::DONE => vec![Write::Progress(Progress::Done)],
            state::CANCELLED => vec![Write::Progress(Progress::Cancelled)],
            state::LOCKED => vec![Write::Progress(Progress::Started)],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}
