//! An agent's answer as an `AgentOutput`, the shape in which programs exchange documents, reviews and guidance.

use serde_json::{Map, Value, json};

use super::{EventError, claim::claim_from_json, value};
use crate::{Claim, OutputStatus, Payload};

/// Returns the object's status, if it is an `AgentOutput`.
pub(super) fn status(object: &Map<String, Value>) -> Option<OutputStatus> {
    let has_shape = object.get("requestId")?.is_string() && object.get("output")?.is_object();
    serde_json::from_value(object.get("status")?.clone()).ok().filter(|_| has_shape)
}

/// Returns the event that says the same.
pub(super) fn claim(answer: &Value, status: OutputStatus) -> Result<Claim, EventError> {
    let (output, quality) = (&answer["output"], &answer["quality"]);
    let (review, guidance) = (&output["review"], &output["guidance"]);
    let is_whole = matches!(status, OutputStatus::Success | OutputStatus::NeedsReview);
    let mut event = match &review["approved"] {
        Value::Bool(approved) if is_whole || !approved => json!({
            "event": "TASK_COMPLETED",
            "verdict": if *approved { "PASS" } else { "FAIL" },
            "findings": joined([&review["issues"], &quality["issues"]]),
            "score": ([&review["score"], &quality["score"]].into_iter().filter_map(Value::as_f64).reduce(f64::min)),
            "accuracy": quality["accuracy"],
            "suggestions": joined([&review["suggestions"], &output["suggestions"]]),
        }),
        _ if status == OutputStatus::Failed => json!({
            "event": "TASK_FAILED", "error_details": output["errors"], "suggested_action": output["suggestions"],
        }),
        _ if status == OutputStatus::Partial => json!({"event": "PROGRESS_UPDATE"}),
        _ => json!({
            "event": "TASK_COMPLETED",
            "answer": guidance["answer"],
            "details": guidance["reasoning"],
            "alternatives": guidance["alternatives"],
            "suggestions": joined([&guidance["recommendations"], &output["suggestions"]]),
        }),
    };
    for (ours, theirs) in [("ticket_id", "requestId"), ("agent_name", "agentId"), ("timestamp", "timestamp")] {
        event[ours] = answer[theirs].clone();
    }
    let mut claim = claim_from_json(&event)?;
    if let Payload::TaskCompleted(report) = &mut claim.event.payload
        && report.verdict.is_none()
    {
        report.content = output["content"].as_str().map_or_else(|| as_document(guidance), str::to_owned);
    }
    Ok(claim)
}

/// Returns the items of both lists, each once.
fn joined([first, second]: [&Value; 2]) -> Vec<&Value> {
    let [first, second] = [first, second].map(|list| match list {
        Value::Null => &[],
        Value::Array(items) => items.as_slice(),
        one => std::slice::from_ref(one),
    });
    first.iter().chain(second.iter().filter(|item| !first.contains(item))).collect()
}

fn as_document(guidance: &Value) -> String {
    let section = |title: &str| {
        let text = match &guidance[title.to_lowercase()] {
            Value::Array(items) => items.iter().map(|item| format!("- {}\n", value::text(item))).collect(),
            other => value::text(other),
        };
        (!text.is_empty()).then(|| format!("## {title}\n\n{}\n", text.trim_end()))
    };
    ["Answer", "Reasoning", "Alternatives", "Recommendations"]
        .into_iter()
        .filter_map(section)
        .collect::<Vec<_>>()
        .join("\n")
}
