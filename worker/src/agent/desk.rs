//! Where an agent's events arrive, whether it printed them, ran `emit` or called a tool.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use tokio::{
    sync::{Notify, oneshot},
    task::spawn_local,
    time::{Instant, timeout},
};
use woodward_proto::{AgentEvent, Claim, Packet, Payload, Refusal, Reply, Scope, Signal};

use crate::{attempt::Attempt, client::Answer};

/// Under the minute that Codex gives a tool.
const REPLY_PATIENCE: Duration = Duration::from_secs(45);
/// However much an agent goes on printing after its report.
const LONGEST_FAREWELL: Duration = Duration::from_mins(10);

pub(super) struct Desk {
    pub attempt: Rc<Attempt>,
    pub packet: Packet,
    /// Wakes the supervisor when a report comes in by another way than the agent's output.
    pub nudge: Notify,
    /// The packet's scope, with what was granted since.
    scope: RefCell<Scope>,
    /// The final events that were not refused, each with its number among all events. The last is the report.
    reports: RefCell<Vec<(u64, Instant, AgentEvent)>>,
    events: Cell<u64>,
}

impl Desk {
    pub fn new(attempt: Rc<Attempt>, packet: Packet) -> Self {
        let scope = RefCell::new(packet.scope.clone());
        Self { attempt, packet, nudge: Notify::new(), scope, reports: RefCell::default(), events: Cell::new(0) }
    }

    pub fn allows(&self, file: &str) -> bool {
        self.scope.borrow().allows(file)
    }

    pub fn report(&self) -> Option<AgentEvent> {
        self.reports.borrow().last().map(|(_, _, event)| event.clone())
    }

    /// The agent is asked for a better report, so the one that it gave no longer ends its work.
    pub fn withdraw_report(&self) {
        self.reports.borrow_mut().clear();
    }

    /// When to end an agent that has reported: once it has been quiet for this long.
    pub fn farewell(&self, quiet: Duration) -> Option<Instant> {
        let reported = self.reports.borrow().last()?.1;
        Some((self.attempt.pulse.last_active().max(reported) + quiet).min(reported + LONGEST_FAREWELL))
    }

    /// Logs that something was meant as an event and is none.
    pub fn refuse(&self, reason: String) -> Refusal {
        self.attempt.note(&format!("The event was refused: {reason}"));
        self.attempt.send(Signal::Unreadable { reason: reason.clone() });
        Refusal::new(reason)
    }

    /// Takes an event whose sender waits for no answer.
    pub fn take(self: &Rc<Self>, claim: Claim) {
        let matters = claim.event.payload.is_final() || matches!(claim.event.payload, Payload::ScopeRequest { .. });
        if matters {
            drop(self.send(claim));
        } else {
            self.attempt.send(Signal::Event(Box::new(claim)));
        }
    }

    /// Takes an event, and says what the coordinator made of it.
    pub async fn answer(self: &Rc<Self>, claim: Claim) -> Answer {
        let is_request = matches!(claim.event.payload, Payload::ScopeRequest { .. });
        let reply = timeout(REPLY_PATIENCE, self.send(claim));
        // Only a request depends on the reply, so nothing else waits for a coordinator that is away.
        let reply = tokio::select! {
            biased;
            reply = reply => reply.ok().and_then(Result::ok),
            () = self.attempt.pulse.cut_off(), if !is_request => None,
        };
        match reply {
            Some(Reply::Accepted(text)) => Ok(text),
            Some(Reply::Refused(refusal)) => Err(refusal),
            _ if is_request => Err(Refusal::new("no coordinator has answered, so nothing is granted yet")
                .with_hint("go on with the rest of the work, and ask again later")),
            _ => Ok("No coordinator has answered yet; the worker will deliver the event.".to_owned()),
        }
    }

    /// Sends the event, and acts on the reply whenever that comes.
    fn send(self: &Rc<Self>, claim: Claim) -> oneshot::Receiver<Reply> {
        let number = self.events.replace(self.events.get() + 1);
        let mut requested = Vec::new();
        match &claim.event.payload {
            Payload::ScopeRequest { paths, .. } => requested.clone_from(paths),
            payload if payload.is_final() => {
                let mut reports = self.reports.borrow_mut();
                // A refusal takes a report back, so a few earlier ones are kept.
                let surplus = reports.len().saturating_sub(7);
                reports.drain(..surplus);
                reports.push((number, Instant::now(), claim.event.clone()));
                self.nudge.notify_one();
            }
            _ => {}
        }
        let reply = self.attempt.send(Signal::Event(Box::new(claim)));
        let (desk, (sender, receiver)) = (self.clone(), oneshot::channel());
        spawn_local(async move {
            let Ok(reply) = reply.await else { return };
            if let Reply::Refused(refusal) = &reply {
                desk.attempt.note(&format!("The event was refused: {refusal}"));
                desk.reports.borrow_mut().retain(|(report, ..)| *report != number);
                desk.nudge.notify_one();
            } else {
                super::widen(&mut desk.scope.borrow_mut(), &requested);
            }
            let _ = sender.send(reply);
        });
        receiver
    }
}
