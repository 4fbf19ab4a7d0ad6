//! Strategic events, which pause the tickets that they affect and no others, and the life of a strategy decision record.

use std::sync::Arc;

use woodward_proto::{
    AgentEvent, Autonomy, Event, PathPattern, Payload, Proposal, Refusal, Role, Ticket, TicketId, TicketPatch,
    WorkerId, clip, one_line,
};

use crate::{
    Engine,
    engine::Answer,
    progress::brief,
    state::{AUTOMATIC_APPROVER, TicketState, Worker, affected, cited_ids},
};

/// The most tickets that Woodward lets a decision add without a person.
const MAX_AUTOMATIC: usize = 5;
/// How many decisions in a row it approves by itself.
const MAX_DECISIONS_WITHOUT_PERSON: u32 = 10;

/// What approving it would do. The proposer's own account may leave any of that out.
pub(crate) fn consequences(proposal: &Proposal) -> String {
    let patched = |verb, patch: &TicketPatch| {
        let title = patch.title.as_ref().map(|title| format!(" \"{}\"", clip(&one_line(title), 80)));
        let paths =
            patch.file_paths.as_ref().map(|paths| match paths.iter().map(PathPattern::as_str).collect::<Vec<_>>() {
                names if names.is_empty() => " with no limit of scope".to_owned(),
                names => format!(" on {}", names.join(", ")),
            });
        let criteria = patch.acceptance_criteria.as_ref().map(|criteria| match criteria.join("; ") {
            text if text.is_empty() => ", with no criteria".to_owned(),
            text => format!(", with the criteria \"{}\"", clip(&one_line(&text), 200)),
        });
        let others = [
            ("description", patch.description.is_some()),
            ("owner", patch.owner.is_some()),
            ("priority", patch.priority.is_some()),
            ("dependencies", patch.dependencies.is_some()),
        ];
        let others: Vec<_> = others.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect();
        let others = (!others.is_empty()).then(|| format!(", and sets its {}", others.join(", ")));
        format!("{verb} {}{}", patch.id, String::from_iter([title, paths, criteria, others].into_iter().flatten()))
    };
    let mut parts: Vec<_> = proposal.cancel.iter().map(|id| format!("cancels {id}")).collect();
    parts.extend(proposal.edit.iter().map(|patch| patched("edits", patch)));
    parts.extend(proposal.add.iter().map(|patch| patched("adds", patch)));
    if parts.is_empty() { "changes no ticket".to_owned() } else { parts.join("; ") }
}

impl Engine {
    /// The decision, risk or conflict of this id that waits for a person, in words.
    pub(crate) fn open_matter(&self, id: &str) -> Option<String> {
        match self.state.decisions.get(id).filter(|decision| decision.is_open).map(|decision| &decision.proposal) {
            Some(proposal) => Some(format!(
                "It is a decision that {}. {} says: {}",
                consequences(proposal),
                proposal.proposer,
                brief(&proposal.impact_assessment)
            )),
            None => self.state.tickets.values().find_map(|ticket| ticket.pauses.get(id)).cloned(),
        }
    }

    /// Gives the record an id that a person can type, and refuses one that could not be applied.
    pub(crate) fn admit_proposal(&self, worker: &Worker, proposal: &mut Proposal) -> Result<(), String> {
        proposal.sdr_id = self.strategic_id(&proposal.sdr_id, "SDR");
        proposal.proposer = worker.role.to_string();
        // Settling the decision would also lift the pause of a risk with the same id.
        if self.state.decisions.contains_key(&proposal.sdr_id) || self.open_matter(&proposal.sdr_id).is_some() {
            return Err(format!("{} is taken; give a new decision a new sdr_id", proposal.sdr_id));
        }
        let is_added = |id: &TicketId| proposal.add.iter().any(|patch| patch.id == *id);
        if let Some(id) = affected(proposal).iter().find(|id| !is_added(id) && !self.state.tickets.contains_key(*id)) {
            return Err(format!("there is no ticket {id}"));
        }
        self.proposed_tickets(proposal).map(drop)
    }

    fn strategic_id(&self, given: &str, prefix: &str) -> String {
        let is_plain = |id: &str| {
            id.starts_with(char::is_alphanumeric) && id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        let usable =
            Some(given.trim()).filter(|id| id.len() <= 64 && is_plain(id) && !self.state.tickets.contains_key(*id));
        usable.map_or_else(|| format!("{prefix}-{}", self.state.seq), str::to_owned)
    }

    /// The tickets as the proposal would leave them.
    fn proposed_tickets(&self, proposal: &Proposal) -> Result<Vec<Ticket>, String> {
        let mut tickets = Vec::new();
        for patch in &proposal.add {
            if self.state.tickets.contains_key(&patch.id) {
                return Err(format!("{} exists already, so it cannot be added", patch.id));
            }
            tickets.push(self.patched(Ticket::new(patch.id.clone(), patch.id.as_str()), patch)?);
        }
        for patch in &proposal.edit {
            let ticket =
                self.state.tickets.get(&patch.id).filter(|ticket| !ticket.is_finished() && !ticket.is_past_landing());
            let ticket = ticket
                .ok_or_else(|| format!("{} has landed, is finished or is unknown, so it cannot be edited", patch.id))?;
            tickets.push(self.patched(Ticket::clone(&ticket.ticket), patch)?);
        }
        self.check_graph(&tickets.iter().collect::<Vec<_>>())?;
        Ok(tickets)
    }

    fn patched(&self, ticket: Ticket, patch: &TicketPatch) -> Result<Ticket, String> {
        let recognise = |owner: &String| {
            Role::recognise(owner, &self.policy.own_roles).ok_or_else(|| format!("no role is called {}", brief(owner)))
        };
        let patch = patch.clone();
        Ok(Ticket {
            title: patch
                .title
                .map(|title| clip(&one_line(&title), 200))
                .filter(|title| !title.is_empty())
                .unwrap_or(ticket.title),
            description: patch.description.unwrap_or(ticket.description),
            role: patch.owner.as_ref().map(recognise).transpose()?.unwrap_or(ticket.role),
            priority: patch.priority.unwrap_or(ticket.priority),
            depends_on: patch.dependencies.unwrap_or(ticket.depends_on),
            paths: patch.file_paths.unwrap_or(ticket.paths),
            criteria: patch.acceptance_criteria.unwrap_or(ticket.criteria),
            ..ticket
        })
    }

    /// Says what came of the event, if it is a strategic one.
    pub(crate) fn act_on_strategy(&mut self, id: &WorkerId, event: &AgentEvent) -> String {
        let role = self.state.workers[id].role.clone();
        let (by, names, reason) = match &event.payload {
            Payload::SdrProposed(proposal) if self.may_approve(proposal) => {
                return self
                    .approve_decision(&proposal.sdr_id, AUTOMATIC_APPROVER)
                    .unwrap_or_else(|refusal| refusal.reason);
            }
            Payload::SdrProposed(proposal) => {
                let reason = format!("{role} proposes: {}", brief(&proposal.impact_assessment));
                (proposal.sdr_id.clone(), cited_ids(event), reason)
            }
            Payload::ArchitectureRiskDetected { risk_id, severity, affected_components } => {
                let reason = brief(&format!("{role} sees a risk ({severity}): {}", event.details));
                let by = self.strategic_id(risk_id, "RISK");
                (
                    if self.state.decisions.contains_key(&by) { self.strategic_id("", "RISK") } else { by },
                    affected_components.clone(),
                    reason,
                )
            }
            Payload::ScopeConflictDetected { conflict_description, affected_tickets } => {
                let reason = format!("{role} sees a conflict of scope: {}", brief(conflict_description));
                (self.strategic_id("", "CONFLICT"), affected_tickets.clone(), reason)
            }
            _ => return String::new(),
        };
        let is_path = |name: &&String| !self.state.tickets.contains_key(name.as_str());
        let paths: Vec<_> = names.iter().filter(is_path).filter_map(|name| PathPattern::parse(name).ok()).collect();
        let is_affected = |ticket: &TicketState| {
            names.iter().any(|name| name == ticket.id().as_str())
                || ticket.ticket.paths.iter().any(|own| paths.iter().any(|path| path.overlaps(own)))
        };
        let open =
            self.state.tickets.values().filter(|ticket| !ticket.is_finished() && !ticket.pauses.contains_key(&by));
        let paused: Vec<_> = open.filter(|ticket| is_affected(ticket)).map(|ticket| ticket.id().clone()).collect();
        for ticket in &paused {
            if !self.known(ticket).is_advancing() {
                self.dequeue(ticket, &reason);
            }
            self.log(ticket, Event::TicketPaused { by: by.clone(), reason: reason.clone() });
        }
        format!("{by} waits for a person, and pauses {} tickets", paused.len())
    }

    /// Woodward lets an agent add a little work. Only a person changes or cancels the work that there is.
    fn may_approve(&self, proposal: &Proposal) -> bool {
        // A ticket that names a protected file may change it, so an agent must not be the one to name it.
        let mut paths = proposal.add.iter().flat_map(|patch| patch.file_paths.iter().flatten());
        // Added tickets may propose in turn, so the chain needs an end.
        let is_within_limit = self.state.unattended_decisions < MAX_DECISIONS_WITHOUT_PERSON;
        self.policy.autonomy == Autonomy::L3
            && is_within_limit
            && proposal.edit.is_empty()
            && proposal.cancel.is_empty()
            && proposal.add.len() <= MAX_AUTOMATIC
            && !paths.any(|path| self.is_exempted_by_name(path))
    }

    pub(crate) fn approve_decision(&mut self, sdr_id: &str, approver: &str) -> Answer {
        let decision = self.state.decisions[sdr_id].clone();
        let (proposal, sdr_id) = (&decision.proposal, sdr_id.to_owned());
        let affected = affected(proposal);
        let outdated = |reason| {
            Refusal::new(format!("{sdr_id} can no longer be applied: {reason}"))
                .with_hint(format!("woodward reject {sdr_id} -m REASON"))
        };
        let tickets = self.proposed_tickets(proposal).map_err(outdated)?;
        affected
            .iter()
            .filter_map(|id| self.state.tickets.get(id))
            .try_for_each(|ticket| crate::commands::not_landing(ticket))?;

        let approved = Event::SdrApproved {
            sdr_id: sdr_id.clone(),
            approver: approver.to_owned(),
            affected_tickets: affected.into_iter().collect(),
        };
        self.log(&decision.origin, approved);
        for ticket in tickets {
            let id = ticket.id.clone();
            match self.state.tickets.get(&id) {
                None => {
                    let workflow = self.known(&decision.origin).workflow.clone();
                    self.log(&id, Event::TicketAdded { ticket: Arc::new(ticket), workflow });
                }
                Some(known) if *known.ticket != ticket => {
                    let (workflow, has_started) = (known.workflow.clone(), known.has_started());
                    self.update_ticket(ticket, workflow);
                    if has_started {
                        self.send_back(&id, None, vec![format!("The decision {sdr_id} changed this ticket. Bring the work in line with it as it now reads.")]);
                    }
                }
                Some(_) => {}
            }
        }
        for id in &proposal.cancel {
            if !self.known(id).is_finished() {
                self.cancel(id);
            }
        }
        let version = |minor| format!("1.{minor}");
        let minor = self.state.roadmap_minor;
        let applied = Event::SdrApplied {
            sdr_id: sdr_id.clone(),
            roadmap_version_before: version(minor),
            roadmap_version_after: version(minor + 1),
        };
        self.log(&decision.origin, applied);
        self.unpause(&sdr_id);
        Ok(format!("{sdr_id} is approved and applied"))
    }

    pub(crate) fn reject_decision(&mut self, sdr_id: &str, reason: &str) -> Answer {
        let origin = self.state.decisions[sdr_id].origin.clone();
        self.log(&origin, Event::SdrRejected { sdr_id: sdr_id.to_owned(), reason: brief(reason) });
        self.unpause(sdr_id);
        Ok(format!("{sdr_id} is rejected, and its tickets go on as they were"))
    }

    /// Returns how many tickets were paused by this.
    pub(crate) fn unpause(&mut self, by: &str) -> usize {
        let paused = self.state.tickets.values().filter(|ticket| ticket.pauses.contains_key(by));
        let paused: Vec<_> = paused.map(|ticket| ticket.id().clone()).collect();
        for id in &paused {
            self.log(id, Event::TicketUnpaused { by: by.to_owned() });
        }
        paused.len()
    }
}
