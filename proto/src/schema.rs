//! Generates the JSON Schemas of the types that other programs send or read.

use schemars::schema_for;
use serde_json::json;

use crate::{AgentInput, AgentOutput, Claim};
use woodward_test_support::assert_published;

#[test]
fn the_published_schemas_are_those_of_the_types() {
    assert_published("agent-input", schema_for!(AgentInput).as_value());
    assert_published("agent-output", schema_for!(AgentOutput).as_value());

    let mut event = schema_for!(Claim).to_value();
    event["title"] = json!("An event that an agent sends to Woodward");
    // The parser also takes a finding as plain text, which is how most reviewers write one.
    let finding = &mut event["$defs"]["Finding"];
    *finding = json!({"anyOf": [{"type": "string"}, finding.take()]});
    assert_published("event", &event);
}
