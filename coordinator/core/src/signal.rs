//! What agents say while they work. All of it may be wrong, repeated or late.

use woodward_proto::{
    AgentEvent, Claim, Event, FenceCause, Job, MAX_OUTPUT_BYTES, Numbered, Payload, Receipt, Refusal, Signal, Task,
    TicketId, Violation, WorkerId, clip, id_like_words, parse::RESERVED_EVENT, tail,
};

use crate::{Engine, engine::Answer, state::Worker, violation::violation};

/// An attempt that has caused this many records is ended, so that a loop in an agent cannot fill the disk.
const MAX_RECORDS_PER_WORKER: u32 = 5_000;
/// Progress is what an agent sends in a loop, perhaps with a whole build's output in it.
const MAX_PROGRESS_BYTES: usize = 2_000;
const MAX_REJECTION_BYTES: usize = 2_000;

impl Engine {
    pub(crate) fn take_signal(&mut self, id: &WorkerId, Numbered { number, signal }: Numbered) -> Answer {
        let Some(worker) = self.state.workers.get(id) else { return Ok(String::new()) };
        if number <= worker.heard.last_signal {
            let refusal = worker.heard.last_refusal.clone().filter(|_| number == worker.heard.last_signal);
            return refusal.map_or_else(|| Ok(String::new()), |reason| Err(Refusal::new(reason)));
        }
        self.receipt = Some(Receipt::Signal(number));
        let answer = self.hear(id, signal);
        self.receipt = None;
        answer
    }

    fn hear(&mut self, id: &WorkerId, signal: Signal) -> Answer {
        let worker = &self.state.workers[id];
        match signal {
            Signal::Spent(total) => self.charge(id, self.priced(worker, total).since(&worker.heard.spent)),
            Signal::Unreported => self.presume_unreported(id),
            Signal::Event(claim) => return self.take_claim(id, *claim),
            _ if !worker.is_believed() => {}
            Signal::Ready { base } if worker.is_external && worker.heard.offered.is_none() => {
                self.log_worker(id, Event::WorkOffered { base });
            }
            Signal::Ready { .. } => {}
            Signal::Attached(files) => self.take_attachments(id, files),
            Signal::Unreadable { reason } => return self.reject(Some(id), &reason),
            Signal::Mentioned(words) => return self.judge_words(id, words.iter().map(String::as_str)),
            Signal::Probed { command, output } => {
                if matches!(&worker.job, Job::Checks { probes, .. } if probes.contains(&command)) {
                    self.log_worker(id, Event::ProbeRecorded { command, output: tail(&output, MAX_OUTPUT_BYTES) });
                }
            }
            Signal::UnscopedAdd { command, denied } => {
                let verb = if denied { "was denied" } else { "ran" };
                let details = format!("the agent {verb} `{}`, which names no files", clip(&command, 200));
                self.log_worker(id, violation(Violation::OutOfScope, details));
                self.limit_records(id);
            }
        }
        Ok(String::new())
    }

    /// Takes the message's receipt, unless the log has it already.
    pub(crate) fn is_new_message(&mut self, message_id: Option<String>) -> bool {
        let is_new = message_id.as_ref().is_none_or(|id| !self.state.messages.contains(id));
        self.receipt = message_id.map(Receipt::Message);
        is_new
    }

    pub(crate) fn take_external(&mut self, id: &WorkerId, claim: Claim, message_id: Option<String>) -> Answer {
        if !self.is_new_message(message_id) {
            return Ok(String::new());
        }
        match self.state.workers.get(id) {
            None => self.reject(Some(id), &format!("{id} has ended, so its events no longer count")),
            Some(worker) if worker.is_external && worker.fence.is_some() => {
                self.reject(Some(id), &format!("{id} was fenced off, so its events no longer count"))
            }
            Some(worker) if worker.is_external && worker.heard.report.is_some() => {
                self.reject(Some(id), &format!("{id} has reported already"))
            }
            Some(_) => self.take_claim(id, claim),
        }
    }

    pub(crate) fn take_unacceptable(
        &mut self,
        id: Option<&WorkerId>,
        reason: &str,
        message_id: Option<String>,
    ) -> Answer {
        if !self.is_new_message(message_id) {
            return Err(Refusal::new(reason));
        }
        self.reject(id, reason)
    }

    pub(crate) fn reject(&mut self, id: Option<&WorkerId>, reason: &str) -> Answer {
        let reason = clip(reason, MAX_REJECTION_BYTES);
        let worker = id.and_then(|id| self.state.workers.get(id));
        let logged = match worker {
            Some(worker) => (worker.heard.records <= MAX_RECORDS_PER_WORKER).then(|| reason.clone()),
            None => self.strays.admit(self.now, &reason),
        };
        let ticket = worker.map(|worker| worker.ticket.clone());
        if let Some(logged) = logged {
            if reason.starts_with(RESERVED_EVENT) {
                self.emit(ticket.as_ref(), id, violation(Violation::SkippedStage, &reason));
            }
            self.emit(ticket.as_ref(), id, Event::EventRejected { reason: logged });
        }
        Err(Refusal::new(reason))
    }

    fn limit_records(&mut self, id: &WorkerId) {
        if self.state.workers[id].heard.records > MAX_RECORDS_PER_WORKER {
            self.fence(
                id,
                FenceCause::Unresponsive,
                &format!("its agent sent more than {MAX_RECORDS_PER_WORKER} events"),
            );
        }
    }

    fn take_claim(&mut self, id: &WorkerId, Claim { ticket_id, mut event }: Claim) -> Answer {
        self.limit_records(id);
        let worker = &self.state.workers[id];
        let (is_believed, is_flooding) = (worker.is_believed(), worker.heard.records > MAX_RECORDS_PER_WORKER);
        // Whatever becomes of the event, the money is gone.
        event.usage = event.usage.map(|usage| self.priced(worker, usage));
        if let Some(usage) = event.usage.filter(|_| !is_flooding) {
            self.charge(id, usage);
        }
        if !is_believed {
            return self.reject(Some(id), &format!("{id} was fenced off, so its events no longer count"));
        }
        if !event.payload.may_name_other_tickets() {
            self.judge_subject(id, ticket_id.as_deref())?;
            self.judge_words(id, own_words(&event).into_iter().flat_map(id_like_words))?;
        }
        if let Err(reason) = self.admit(&self.state.workers[id], &mut event) {
            return self.reject(Some(id), &reason);
        }
        let has_started = self.state.workers[id].heard.has_started;
        match (&event.payload, has_started) {
            (Payload::TaskStarted, true) => return Ok(String::new()),
            (Payload::TaskStarted, false) | (_, true) => {}
            (_, false) => self.log_worker(id, Event::Agent(Box::new(Payload::TaskStarted.into()))),
        }
        if let Payload::ProgressUpdate { current_step, .. } = &mut event.payload {
            for text in [current_step, &mut event.details].into_iter().filter(|text| text.len() > MAX_PROGRESS_BYTES) {
                *text = clip(text, MAX_PROGRESS_BYTES);
            }
        }
        event.timestamp.get_or_insert_with(|| format!("{:.0}", self.now));
        self.log_worker(id, Event::Agent(Box::new(event.clone())));
        match &event.payload {
            Payload::ScopeRequest { paths, reason } => self.answer_scope_request(id, paths, reason),
            Payload::TaskCompleted(_) => self.preview_gates(&self.state.workers[id]),
            _ => Ok(self.act_on_strategy(id, &event)),
        }
    }

    /// Whether this worker may send this event at all.
    fn admit(&self, worker: &Worker, event: &mut AgentEvent) -> Result<(), String> {
        let is_repairer = worker.job.task().is_none_or(|task| task == Task::Repair);
        match &mut event.payload {
            Payload::RepairCompleted { .. } | Payload::RepairFailed { .. } if !is_repairer => {
                Err("only a ComplianceWorker reports a repair; send TASK_COMPLETED or TASK_FAILED".into())
            }
            Payload::SdrProposed(_)
            | Payload::ArchitectureRiskDetected { .. }
            | Payload::ScopeConflictDetected { .. }
                if !worker.role.is_strategic() =>
            {
                Err(format!("{} is no strategic role; send STRATEGIC_REVIEW_REQUIRED instead", worker.role))
            }
            Payload::SdrProposed(proposal) => self.admit_proposal(worker, proposal),
            Payload::SendMessage { recipient, content } => self.admit_message(worker, recipient, content),
            Payload::TaskUpdate { task_id, status } => self.admit_update(worker, task_id, status),
            _ => Ok(()),
        }
    }

    /// The ticket that an event says it is about must be the worker's own.
    fn judge_subject(&mut self, id: &WorkerId, named: Option<&str>) -> Answer {
        let own = self.state.workers[id].ticket.clone();
        let Some(named) = named.filter(|named| !named.is_empty() && *named != own.as_str()) else {
            return Ok(String::new());
        };
        match self.meant_by(self.known(&own), named) {
            Some(meant) if *meant.id() == own => Ok(String::new()),
            Some(other) if !other.is_done() => self.kill_for_straying(id, &other.id().clone()),
            None if named.eq_ignore_ascii_case(own.as_str()) => Ok(String::new()),
            _ => self.reject(Some(id), &format!("the event is about {}, but {id} works on {own}", clip(named, 200))),
        }
    }

    fn judge_words<'a>(&mut self, id: &WorkerId, words: impl Iterator<Item = &'a str>) -> Answer {
        let worker = &self.state.workers[id];
        let ticket = self.known(&worker.ticket);
        if !self.state.workflow(ticket).single_ticket_words {
            return Ok(String::new());
        }
        let was_given = |word: &str| {
            worker.heard.cited.contains(word)
                || self.packet_texts(ticket).flat_map(id_like_words).any(|given| given == word)
        };
        let mut others = words
            .filter(|word| !was_given(word))
            .filter_map(|word| self.meant_by(ticket, word))
            .filter(|other| !other.is_done());
        match others.find(|other| other.id() != ticket.id() && !was_given(other.id().as_str())) {
            Some(other) => self.kill_for_straying(id, &other.id().clone()),
            None => Ok(String::new()),
        }
    }

    fn kill_for_straying(&mut self, id: &WorkerId, other: &TicketId) -> Answer {
        let own = &self.state.workers[id].ticket;
        let details = format!("the agent of {own} turned to another ticket, {other}");
        self.log_worker(id, violation(Violation::OtherTicket, &details));
        self.fence(id, FenceCause::Violation, &details);
        Err(Refusal::new(details))
    }
}

/// The parts of an event that the agent wrote itself. Test results and error details quote tools.
fn own_words(event: &AgentEvent) -> Vec<&str> {
    let mut texts = vec![event.details.as_str()];
    match &event.payload {
        Payload::TaskCompleted(completion) => {
            texts.push(&completion.answer);
            texts.extend(completion.findings.iter().map(|finding| finding.text.as_str()));
        }
        Payload::ProgressUpdate { current_step: text, .. } | Payload::SendMessage { content: text, .. } => {
            texts.push(text)
        }
        _ => {}
    }
    texts
}
