//! Labels, and what people are told besides hand-offs: requests, errors and the end.

use std::fmt::Display;

use woodward_proto::{Event, Hold, Note, OUT_OF_TIME, StateName, TicketId, clip, one_line};

use crate::{Actor, Engine, progress::MAX_FEEDBACK_BYTES, state::TicketState};

pub(crate) fn bullets(mark: &str, items: impl IntoIterator<Item = impl Display>) -> String {
    let lines: Vec<_> = items.into_iter().map(|item| format!("- {mark}{}", one_line(&item.to_string()))).collect();
    lines.join("\n")
}

/// No text can end its fence. Nothing gives nothing.
pub(crate) fn code_block(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    if text.trim().is_empty() { String::new() } else { format!("{fence}\n{}\n{fence}", text.trim_end()) }
}

impl Engine {
    fn keeps_notes(&self, ticket: &TicketState) -> bool {
        ticket.ticket.source.is_some() || !self.state.workflow(ticket).labels.order.is_empty()
    }

    pub(crate) fn note(&mut self, id: &TicketId, title: impl Into<String>, fill: impl FnOnce(Note) -> Note) {
        let note = fill(Note { title: title.into(), ..Note::default() }.with("Issue", id.as_str()));
        self.log(id, Event::NoteWritten { note: Box::new(note) });
    }

    pub(crate) fn label(&mut self, id: &TicketId, to: Option<StateName>) {
        let from = self.known(id).delivery.label.clone();
        if from != to {
            self.log(id, Event::LabelChanged { from, to });
        }
    }

    /// Work that goes back bears the label for that, or none: what its label vouched for no longer holds.
    pub(crate) fn note_rejection(&mut self, id: &TicketId, feedback: &[String]) {
        let ticket = self.known(id);
        let labels = &self.state.workflow(ticket).labels;
        let Some(label) = ticket.delivery.label.as_ref().filter(|label| labels.rejected.as_ref() != Some(label)) else {
            return;
        };
        let rejected = labels.rejected.clone().filter(|_| labels.rejected_from.contains(label));
        match self.hand_back(ticket) {
            Some(note) => self.log(id, Event::HandedOff { note: Box::new(note) }),
            None => {
                let tag = Some(self.first_role(ticket).as_str().to_lowercase());
                let why = code_block(&clip(&feedback.join("\n"), MAX_FEEDBACK_BYTES));
                self.note(id, "Sent back", |note| Note { tag, ..note.with("Why", why) });
            }
        }
        match rejected {
            Some(rejected) => self.enter(id, rejected),
            None => self.label(id, None),
        }
    }

    pub(crate) fn note_landing(&mut self, id: &TicketId) {
        let ticket = self.known(id);
        if let Some(commit) = ticket.commit.clone().filter(|_| self.keeps_notes(ticket)) {
            self.note(id, "Landed", |note| note.with("Commit", commit.as_str()));
        }
    }

    /// Calls for a person. Only what is done on the tracker after this note counts as the reply.
    pub(crate) fn note_hold(&mut self, id: &TicketId) {
        let ticket = self.known(id);
        let Some(held) = ticket.hold.clone().filter(|_| self.keeps_notes(ticket)) else { return };
        let (details, context) = held.reason.split_once('\n').unwrap_or((&held.reason, ""));
        let mut remedy = code_block(&self.standing(ticket, self.now).remedy.unwrap_or_default());
        if ticket.ticket.source.is_some() {
            remedy += &format!("\n\nOr, on this issue: {}", self.remedy_on_tracker(ticket, &held.hold));
        }
        let kind = match held.hold {
            Hold::Approval | Hold::Judgement { .. } | Hold::Question => None,
            Hold::Command { .. } | Hold::RolledBack => Some("Deployment Failure"),
            _ if ticket.is_past_landing() => Some("Deployment Failure"),
            Hold::ReworksSpent => Some("Test Failure"),
            Hold::Stuck if held.reason.contains(OUT_OF_TIME) || ticket.has_stalled => Some("Timeout"),
            Hold::Stuck if held.reason.to_lowercase().contains("api error") => Some("API Error"),
            _ => Some("Unknown"),
        };
        let runner = self.state.workflow(ticket).stages.iter().rev().find_map(|stage| stage.run.as_ref());
        let actor = match runner.filter(|_| held.hold == Hold::RolledBack) {
            Some(run) => Some(Actor::Role(run.role.clone())),
            None => self.route(ticket).next_actor(self.state.stage_index(ticket).unwrap_or(0)),
        };
        let (phase, time, tag) =
            (ticket.state.to_string(), format!("{:.0}", self.now), Some(Actor::Person.to_string()));
        let Some(kind) = kind else {
            let title = if held.hold == Hold::Question { "A question" } else { "Approval needed" };
            return self
                .note(id, title, |note| Note { tag, ..note.with("Details", &held.reason).with("What to do", remedy) });
        };
        self.note(id, format!("Error: {}", actor.map_or("Woodward".to_owned(), |actor| actor.to_string())), |note| {
            let mut note =
                note.with("Phase", phase).with("Timestamp", time).with("Error type", kind).with("Details", details);
            note.fields.extend((!context.is_empty()).then(|| ("Context".to_owned(), code_block(context))));
            let blocking = bullets("[x] ", ["The ticket cannot go on", "A person must step in"]);
            Note { tag, ..note.with("Recovery action", remedy).with("Blocking", blocking) }
        });
    }

    fn remedy_on_tracker(&self, ticket: &TicketState, hold: &Hold) -> String {
        let decide = "comment `/approve`, or `/reject` and the reason.";
        match (hold, self.approving_label(ticket)) {
            (Hold::Question, _) => "answer in a comment.".to_owned(),
            (_, Some(label)) => format!("add the label `{label}`, or {decide}"),
            (Hold::Approval | Hold::Judgement { .. }, _) => decide.to_owned(),
            (Hold::Command { .. }, _) => format!("comment `/retry`, or {decide}"),
            _ => "comment `/retry`.".to_owned(),
        }
    }

    /// The label with which a person can give the approval that the ticket waits for.
    pub(crate) fn approving_label<'a>(&'a self, ticket: &'a TicketState) -> Option<&'a StateName> {
        let (route, labels) = (self.route(ticket), &self.state.workflow(ticket).labels);
        let stage = self.state.stage(ticket)?;
        let is_next = |label: &&StateName| {
            labels.rejected.as_ref() != Some(label)
                && route.mover(ticket.delivery.label.as_ref(), label) == Some(Actor::Person)
        };
        labels.order.iter().find(is_next).filter(|_| stage.approval && ticket.held_for() == Some(&Hold::Approval))
    }
}
