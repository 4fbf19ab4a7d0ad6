//! Events that pause a ticket until a helper, another ticket or a person answers.

use woodward_proto::{AgentEvent, Event, Hold, Payload, Role, Snapshot, TicketId, WorkerId, clip, id_like_words};

use crate::{
    Engine,
    conclude::{Judged, Setback, no_report},
    graph::dependencies_first,
    progress::{MAX_FEEDBACK_BYTES, brief},
    state::{TicketState, Worker},
};

impl Engine {
    /// Whether the report was a question.
    pub(crate) fn route_question(&mut self, id: &WorkerId, worker: &Worker, report: &AgentEvent) -> bool {
        let Some((to, parts)) = addressee(&report.payload) else { return false };
        let parts: Vec<_> = parts
            .into_iter()
            .chain([&report.details])
            .map(|part| part.trim())
            .filter(|part| !part.is_empty())
            .collect();
        let question = clip(&parts.join("\n"), MAX_FEEDBACK_BYTES);
        let ticket = self.known(&worker.ticket);
        let limit = self.state.workflow(ticket).limits.questions;
        let routed = match to {
            _ if ticket.is_repairing => Err("a repair asks no questions".to_owned()),
            _ if ticket.counters.questions >= limit => Err(format!("it has asked {limit} questions already")),
            Some(to) => self.question_for_role(ticket, worker, to, &question),
            None => self.wait_for_ticket(ticket, &question),
        };
        match routed {
            Ok(Event::TicketHeld { hold, reason }) => self.hold(&worker.ticket, hold, &reason),
            Ok(event) => self.log_worker(id, event),
            Err(why) => self.hold(&worker.ticket, Hold::Question, &format!("{} asks: {question} ({why})", worker.role)),
        }
        true
    }

    fn question_for_role(
        &self,
        ticket: &TicketState,
        worker: &Worker,
        to: &str,
        question: &str,
    ) -> Result<Event, String> {
        let to =
            Role::recognise(to, &self.policy.own_roles).ok_or_else(|| format!("no role is called {}", brief(to)))?;
        let answering =
            ticket.round.questions.last().filter(|_| worker.job.task() == Some(woodward_proto::Task::Answer));
        let mut chain = answering.map(|open| open.chain.clone()).unwrap_or_default();
        chain.push(worker.role.clone());
        if chain.contains(&to) {
            return Err(format!("the questions go in a circle, back to {to}"));
        }
        if self.policy.agent(&to).is_none() {
            return Err(format!("the settings name no agent for {to}"));
        }
        Ok(Event::QuestionRouted { chain, to, question: question.to_owned() })
    }

    fn wait_for_ticket(&self, ticket: &TicketState, blocker: &str) -> Result<Event, String> {
        let named =
            id_like_words(blocker).chain(blocker.split_whitespace()).filter_map(|word| self.state.tickets.get(word));
        let others: Vec<_> = named.filter(|other| other.id() != ticket.id()).collect();
        let other = others
            .iter()
            .find(|other| !other.is_done())
            .or(others.first())
            .ok_or("it is blocked, and names no ticket")?;
        if self.waits_for(other.id(), ticket.id()) {
            return Err(format!("{} itself waits for {}", other.id(), ticket.id()));
        }
        let reason = format!("its agent is blocked by {}: {}", other.id(), brief(blocker));
        Ok(Event::TicketHeld { hold: Hold::BlockedBy { ticket: other.id().clone() }, reason })
    }

    /// Whether the first ticket cannot land before the second.
    fn waits_for(&self, first: &TicketId, second: &TicketId) -> bool {
        dependencies_first([first], |id| self.awaited(id)).map_or(true, |reached| reached.contains(&second))
    }

    /// The unfinished tickets that this one depends on or is blocked by.
    pub(crate) fn awaited<'a>(&'a self, id: &TicketId) -> impl Iterator<Item = &'a TicketId> + use<'a> {
        let ticket = self.state.tickets.get(id).filter(|ticket| !ticket.is_finished());
        let dependencies = ticket.into_iter().flat_map(|ticket| &ticket.ticket.depends_on);
        dependencies.chain(self.blocker(id))
    }

    pub(crate) fn blocker(&self, id: &TicketId) -> Option<&TicketId> {
        match self.state.tickets.get(id)?.held_for()? {
            Hold::BlockedBy { ticket } => Some(ticket),
            _ => None,
        }
    }

    /// A designer's `snapshot` may hold a mockup, which answers by itself.
    pub(crate) fn take_answer(&mut self, id: &WorkerId, worker: &Worker, snapshot: Option<&Snapshot>) -> Judged {
        let ticket = self.known(&worker.ticket);
        let mockup = ticket.ticket.mockup_path();
        let has_mockup = snapshot.is_some_and(|snapshot| {
            snapshot.changes.iter().any(|change| change.path == mockup && change.blob.is_some())
        });
        let said = worker.completion().into_iter().flat_map(|(event, completion)| [&completion.answer, &event.details]);
        let said = said.map(|text| text.trim()).find(|text| !text.is_empty());
        let answer = match (said, has_mockup) {
            (None, false) => return Err(Setback::Redo(no_report(worker, "TASK_COMPLETED with an `answer`"))),
            (Some(said), false) => said.to_owned(),
            (said, true) => format!("The mockup is in {mockup}. {}", said.unwrap_or_default()),
        };
        self.amend_brief(&worker.ticket, &answer);
        let answer = match self.known(&worker.ticket).round.questions.last() {
            Some(question) => format!("{} answered \"{}\": {answer}", worker.role, brief(&question.text)),
            None if snapshot.is_none() => {
                let advice = clip(&answer, MAX_FEEDBACK_BYTES);
                self.log_worker(id, Event::AdviceGiven { role: worker.role.clone(), advice });
                return Ok(());
            }
            None => {
                self.log_worker(id, Event::MockupAccepted);
                format!("{}: {answer}", worker.role)
            }
        };
        let answer = clip(answer.trim_end(), MAX_FEEDBACK_BYTES);
        self.log_worker(id, Event::QuestionAnswered { role: Some(worker.role.clone()), answer });
        Ok(())
    }
}

/// The role that a question goes to (none for `BLOCKED_BY`), and its text.
fn addressee(payload: &Payload) -> Option<(Option<&str>, Vec<&String>)> {
    fn strategist(suggested: &Option<String>) -> Option<&str> {
        suggested.as_deref().filter(|role| !role.trim().is_empty()).or(Some("Architect"))
    }
    Some(match payload {
        Payload::NeedsInputFrom { target_agent, context, question } => (Some(target_agent), vec![question, context]),
        Payload::RequestResearch { research_question } => (Some("Research"), vec![research_question]),
        Payload::RequiresUiDesign { feature_name, ui_requirements } => {
            (Some("UIDesigner"), vec![feature_name, ui_requirements])
        }
        Payload::EscalateToPm { ambiguity_description } => (Some("ProductManager"), vec![ambiguity_description]),
        Payload::RequiresStrategicInput { question: text, suggested_reviewer }
        | Payload::StrategicReviewRequired { issue_description: text, suggested_reviewer } => {
            (strategist(suggested_reviewer), vec![text])
        }
        Payload::BlockedBy { blocker_description, .. } => (None, vec![blocker_description]),
        _ => return None,
    })
}
