//! The built-in ComplianceWorker, which writes a ticket's entry in the memory bank.

use std::path::Path;

use woodward_git::memory::{MemoryEntry, with_entry};
use woodward_proto::{AgentEvent, Claim, Ending, MEMORY_BANK, Payload, REPAIRED_VIOLATION, Signal, Timestamp};

use crate::{attempt::AttemptContext, edit::edit};

pub(crate) fn repair(
    attempt: &AttemptContext,
    worktree: &Path,
    summary: &str,
    decisions: &str,
    artifacts: &[String],
) -> Ending {
    let ticket = &attempt.assignment.ticket_id;
    let timestamp = format!("{:.0}", Timestamp::now());
    let entry = MemoryEntry {
        ticket: ticket.clone(),
        summary: summary.to_owned(),
        artifacts: artifacts.to_vec(),
        decisions: decisions.to_owned(),
        timestamp: timestamp.clone(),
    };
    let written = edit(worktree, MEMORY_BANK, |text| with_entry(&text, &entry));
    let violation_id = REPAIRED_VIOLATION.to_owned();
    let payload = match written {
        Ok(()) => {
            let repair_action = format!("Wrote the entry for {ticket} in {MEMORY_BANK}.");
            attempt.note(&repair_action);
            Payload::RepairCompleted { violation_id, repair_action }
        }
        Err(error) => {
            let failure_reason = format!("cannot write {MEMORY_BANK}: {error}");
            attempt.note(&failure_reason);
            Payload::RepairFailed { violation_id, failure_reason }
        }
    };
    let event = AgentEvent { timestamp: Some(timestamp), ..payload.into() };
    attempt.send(Signal::Event(Box::new(Claim { ticket_id: Some(ticket.to_string()), event })));
    Ending::Finished
}
