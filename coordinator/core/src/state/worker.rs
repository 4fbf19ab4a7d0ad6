//! One attempt at one job, from its spawning to the end of its process.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use woodward_proto::{
    AgentEvent, Attachment, Completion, FenceCause, Job, Oid, Payload, Role, Slot, StateName, TicketId, Timestamp,
    Usage, Work,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Worker {
    pub ticket: TicketId,
    pub role: Role,
    pub stage: StateName,
    pub job: Job,
    pub slot: Slot,
    pub host: String,
    pub provider: Option<String>,
    pub is_external: bool,
    pub budget_usd: Option<f64>,
    pub started: Timestamp,
    /// The ticket's work when the worker was spawned.
    pub work: Option<Work>,
    pub fence: Option<(FenceCause, String)>,
    /// The ticket has moved on, so the result decides nothing.
    pub is_moot: bool,
    pub heard: Heard,
}

/// What came from a worker, or was said about it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Heard {
    pub last_signal: u64,
    /// Why that signal was refused, so that a resend gets the same answer.
    pub last_refusal: Option<String>,
    pub records: u32,
    /// The base on which its `external` packet is offered.
    pub offered: Option<Oid>,
    pub has_started: bool,
    /// The last final event.
    pub report: Option<Box<AgentEvent>>,
    /// Why its last unusable event was refused.
    pub rejection: Option<String>,
    /// Tickets that it named in events whose purpose that is.
    pub cited: BTreeSet<String>,
    /// Why its requests for scope were refused.
    pub refusals: BTreeSet<String>,
    pub spent: Usage,
    pub stall_warning: Option<Timestamp>,
    pub has_strayed: bool,
    /// None until its worker has looked for the pictures that its agent named.
    pub attachments: Option<Vec<Attachment>>,
}

impl Worker {
    /// A worker that was merely asked to stop may have finished first, and paid work is not thrown away.
    pub fn is_believed(&self) -> bool {
        !self.is_moot && self.fence.as_ref().is_none_or(|(cause, _)| *cause == FenceCause::Withdrawn)
    }

    pub fn completion(&self) -> Option<(&AgentEvent, &Completion)> {
        let report = self.heard.report.as_deref()?;
        match &report.payload {
            Payload::TaskCompleted(completion) => Some((report, completion)),
            _ => None,
        }
    }
}
