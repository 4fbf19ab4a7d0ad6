//! Whether a report has the fields that its task asks for. This only saves a model a rework that it can still avoid:
//! what the fields say is for the coordinator's gates to judge.

use woodward_proto::{Packet, Payload, Task};

use crate::mcp::required_of_completion;

/// What is wrong, as a clause.
pub(super) fn fault(packet: &Packet, report: Option<&Payload>) -> Option<String> {
    let is_optional = packet.task == Task::Implement && packet.gates.is_empty();
    let report = match report {
        None if !is_optional => return Some("no readable report has arrived".to_owned()),
        Some(Payload::TaskCompleted(report)) => report,
        _ => return None,
    };
    let is_missing = |field: &&str| match *field {
        "verdict" => report.verdict.is_none(),
        "answer" => report.answer.trim().is_empty(),
        "artifacts" => report.evidence.artifacts.is_empty(),
        "test_results" => report.evidence.test_results.trim().is_empty(),
        "confidence" => report.evidence.confidence.is_none(),
        "reflection" => report.reflection.scores().iter().any(|(_, score)| score.is_none()),
        _ => false,
    };
    let missing: Vec<_> = required_of_completion(packet).into_iter().filter(is_missing).collect();
    (!missing.is_empty()).then(|| format!("the report lacks `{}`, wholly or in part", missing.join("`, `")))
}
