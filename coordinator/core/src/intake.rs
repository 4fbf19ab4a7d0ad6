//! New and edited tickets: all of a batch go in, or none.

use std::{collections::HashMap, sync::Arc};

use woodward_proto::{Event, Hold, Refusal, Submission, Ticket, TicketId, Workflow, state};

use crate::{Engine, engine::Answer, graph::dependencies_first, state::TicketState};

const MAX_NAMED: usize = 20;

impl Engine {
    pub(crate) fn take_published(&mut self, submissions: Vec<Submission>, message_id: Option<String>) -> Answer {
        if !self.is_new_message(message_id) {
            return Ok(String::new());
        }
        self.add(submissions).or_else(|refusal| self.reject(None, &refusal.reason))
    }

    pub(crate) fn add(&mut self, submissions: Vec<Submission>) -> Answer {
        let is_editable =
            |id: &TicketId| self.state.tickets.get(id).is_none_or(|known| !known.has_started() && !known.is_finished());
        let (open, settled): (Vec<_>, Vec<_>) = submissions.into_iter().partition(|new| is_editable(&new.ticket.id));
        let refuse = |reason| {
            Refusal::usage(reason).with_hint("nothing was added; `woodward check` shows each problem's file and line")
        };
        self.check_graph(&open.iter().map(|new| &new.ticket).collect::<Vec<_>>()).map_err(refuse)?;
        if let Some(new) = open.iter().find(|new| !is_runnable(&new.workflow)) {
            return Err(Refusal::usage(format!(
                "the workflow {} must begin with an author and end by landing",
                new.workflow.name
            )));
        }
        let is_namesake = |Submission { ticket, .. }: &&Submission| {
            let known = self.known(&ticket.id);
            let has_other_title = known.ticket.title_digest() != ticket.title_digest();
            known.is_finished() && !ticket.done && has_other_title && known.is_edited_by(ticket)
        };
        if let Some(new) = settled.iter().find(is_namesake) {
            return Err(refuse(format!("{} is the id of a finished ticket with another title", new.ticket.id)));
        }

        let (mut added, mut updated, mut done) = (0, 0, 0);
        for Submission { ticket, workflow, landed } in open {
            let (id, is_done) = (ticket.id.clone(), ticket.done || landed.is_some());
            let workflow = self.pin(workflow);
            match self.state.tickets.get(&id) {
                None => {
                    self.log(&id, Event::TicketAdded { ticket: Arc::new(ticket), workflow });
                    added += 1;
                }
                Some(known) if known.is_edited_by(&ticket) || known.workflow != workflow => {
                    self.update_ticket(ticket, workflow);
                    updated += 1;
                }
                // It has only moved, or was read on another branch. An update would undo a decision's edit.
                Some(known) if known.ticket.provenance != ticket.provenance && known.submitted.is_none() => {
                    self.log(&id, Event::TicketUpdated { ticket: Arc::new(ticket), workflow });
                }
                Some(_) => {}
            }
            if is_done {
                self.log(&id, Event::TicketFoundDone { commit: landed });
                self.enter(&id, state::DONE.into());
                done += 1;
            }
        }
        let is_ignored = |new: &&Submission| {
            let known = self.known(&new.ticket.id);
            let has_other_workflow = self.state.workflow(known).name != new.workflow.name;
            !known.is_finished() && (known.is_edited_by(&new.ticket) || has_other_workflow)
        };
        let edited: Vec<_> =
            settled.iter().filter(is_ignored).take(MAX_NAMED).map(|new| new.ticket.id.as_str()).collect();
        Ok(summary(added, updated, done, &edited))
    }

    pub(crate) fn update_ticket(&mut self, ticket: Ticket, workflow: String) {
        let id = ticket.id.clone();
        let known = self.known(&id);
        let is_mended = match known.held_for() {
            Some(Hold::CancelledDependency { ticket: cancelled }) => !ticket.depends_on.contains(cancelled),
            Some(Hold::Stuck) => !known.has_started(),
            _ => false,
        };
        // No agent has run, so it starts afresh: under another workflow its stage may not even exist.
        let starts_afresh = !known.has_started() && !known.is_in(state::READY);
        self.log(&id, Event::TicketUpdated { ticket: Arc::new(ticket), workflow });
        if is_mended {
            self.log(&id, Event::TicketFreed { reason: "the ticket was edited".into() });
        }
        if starts_afresh {
            self.enter(&id, state::READY.into());
        }
    }

    /// The ticket that this one's agent means by an id. It reads `T002` in its feature's file, for `002-fines-T002`.
    pub(crate) fn meant_by(&self, reader: &TicketState, id: &str) -> Option<&TicketState> {
        let written = reader.ticket.provenance.as_ref().map(|written| written.written_id.as_str());
        let feature = written.and_then(|written| reader.id().as_str().strip_suffix(written));
        let sibling = feature
            .filter(|name| !name.is_empty())
            .and_then(|name| self.state.tickets.get(format!("{name}{id}").as_str()));
        sibling.or_else(|| self.state.tickets.get(id)).map(Box::as_ref)
    }

    /// The key under which this very workflow is in the log.
    fn pin(&mut self, workflow: Arc<Workflow>) -> String {
        if let Some((key, _)) = self.state.workflows.iter().find(|(_, pinned)| **pinned == workflow) {
            return key.clone();
        }
        let is_taken = self.state.workflows.contains_key(&workflow.name);
        let key = if is_taken { format!("{}#{}", workflow.name, self.state.seq + 1) } else { workflow.name.clone() };
        self.log_project(Event::WorkflowPinned { key: key.clone(), workflow });
        key
    }

    /// Whether these tickets, in place of any of the same ids, leave every dependency known and no cycle.
    pub(crate) fn check_graph(&self, tickets: &[&Ticket]) -> Result<(), String> {
        let mut batch = HashMap::new();
        let mut problems = Vec::new();
        for ticket in tickets {
            if batch.insert(&ticket.id, *ticket).is_some() {
                problems.push(format!("{} is given twice", ticket.id));
            }
        }
        for ticket in tickets.iter().filter(|ticket| !ticket.done) {
            let unknown =
                ticket.depends_on.iter().filter(|id| !batch.contains_key(id) && !self.state.tickets.contains_key(*id));
            problems.extend(unknown.map(|id| format!("{} depends on {id}, which is no ticket", ticket.id)));
        }
        let awaited = |id: &TicketId| -> Box<dyn Iterator<Item = &TicketId>> {
            match batch.get(id) {
                Some(ticket) if ticket.done => Box::new(std::iter::empty()),
                Some(ticket) => Box::new(ticket.depends_on.iter().chain(self.blocker(id))),
                None => Box::new(self.awaited(id)),
            }
        };
        if let Err(cycle) = dependencies_first(tickets.iter().map(|ticket| &ticket.id), awaited) {
            let names: Vec<_> = cycle.iter().take(MAX_NAMED).map(|id| id.as_str()).collect();
            problems.push(format!("these wait for each other in a cycle: {}", names.join(", ")));
        }
        problems.truncate(MAX_NAMED);
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
    }
}

/// The settings explain a workflow's faults. This only keeps one that could never end out of the log.
fn is_runnable(workflow: &Workflow) -> bool {
    let stages = &workflow.stages;
    let is_distinct = |(index, stage): (usize, &woodward_proto::Stage)| {
        !state::RESERVED.contains(&stage.name.as_str())
            && stages[..index].iter().all(|earlier| earlier.name != stage.name)
    };
    stages.first().is_some_and(|first| first.author.is_some())
        && stages.iter().filter(|stage| stage.land).count() == 1
        && stages.iter().all(|stage| !stage.land || (stage.when.is_none() && stage.unless.is_none()))
        && stages.iter().enumerate().all(is_distinct)
        && workflow.escalation.state.as_ref().is_none_or(|name| {
            !state::RESERVED.contains(&name.as_str()) && stages.iter().all(|stage| stage.name != *name)
        })
}

fn summary(added: usize, updated: usize, done: usize, edited: &[&str]) -> String {
    let tickets = |count| if count == 1 { "1 ticket".to_owned() } else { format!("{count} tickets") };
    let counts = [("added", added), ("updated", updated), ("found done", done)];
    let mut parts: Vec<_> = counts
        .iter()
        .filter(|(_, count)| *count > 0)
        .map(|(verb, count)| format!("{verb} {}", tickets(*count)))
        .collect();
    if parts.is_empty() {
        parts.push("nothing new to add".to_owned());
    }
    if !edited.is_empty() {
        parts.push(format!("left as they were, since they have started: {}", edited.join(", ")));
    }
    parts.join("; ")
}
