//! The nine violations, and how each is logged.

use woodward_proto::{Event, Violation, clip};

use crate::text::MAX_FEEDBACK_BYTES;

pub(crate) fn violation(violation_id: Violation, details: impl AsRef<str>) -> Event {
    let (invariant, severity) = match violation_id {
        Violation::SkippedStage => ("stage-order", "high"),
        Violation::OutOfScope => ("scoped-change", "high"),
        Violation::MissingMemoryEntry => ("memory-entry", "low"),
        Violation::MissingDocumentation => ("documentation", "medium"),
        Violation::BrokenChain => ("whole-chain", "high"),
        Violation::OtherTicket => ("single-ticket", "high"),
        Violation::UnverifiedEvidence => ("true-evidence", "high"),
        Violation::GovernanceVersion => ("governance-version", "medium"),
        Violation::OversizedInstructions => ("instruction-size", "low"),
    };
    Event::ProtocolViolation {
        violation_id,
        invariant_id: invariant.to_owned(),
        severity: severity.to_owned(),
        auto_repair: violation_id == Violation::MissingMemoryEntry,
        details: clip(details.as_ref(), MAX_FEEDBACK_BYTES),
    }
}
