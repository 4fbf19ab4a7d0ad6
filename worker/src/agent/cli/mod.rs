//! Claude Code and Codex. Each has a dialect, which says how to start it and what its output means; the rest is shared.

mod claude;
mod codex;
mod rollout;
mod turn;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use woodward_proto::{AgentKind, AgentSpec, Ending, Usage};

use self::turn::Talk;
use super::Stage;

/// The MCP server's name, by which the prompts call it.
const SERVER: &str = "woodward";

/// What one start of the program is given.
struct Order<'a> {
    spec: &'a AgentSpec,
    may_write: bool,
    resume: Option<&'a str>,
    budget_usd: Option<f64>,
    /// This program, which is also the MCP server and the hook.
    woodward: &'a str,
    /// What that server needs in its environment.
    server_env: &'a [(&'a str, String)],
}

impl Order<'_> {
    fn program(&self, default: &str) -> Vec<String> {
        if self.spec.command.is_empty() { vec![default.to_owned()] } else { self.spec.command.clone() }
    }
}

struct Dialect {
    command: fn(&Order<'_>) -> Vec<String>,
    read: fn(&Value) -> Vec<Happening>,
}

/// What a line of the program's output means.
#[derive(Debug, PartialEq)]
enum Happening {
    /// The conversation with this id is under way.
    Began(String),
    /// The model's own words.
    Said(String),
    /// A tool call, as one line for people.
    Called(String),
    /// A shell command that no hook has seen.
    Ran(String),
    /// Only for the transcript, such as a tool's output.
    Shown(String),
    /// The tokens that are known so far of one request to the model.
    Requested {
        id: String,
        usage: Usage,
    },
    /// The whole conversation's cost, earlier starts included.
    Total(Usage),
    /// When the usage limit that was reached is lifted.
    LimitedUntil(woodward_proto::Timestamp),
    /// A request failed and the program tries again. This is the ending if it never recovers.
    Retrying(Ending),
    Ended(Ending),
}

/// What the outcome keeps of a conversation. Both programs go on counting after a resume, so its cost is part of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Conversation {
    id: String,
    total: Usage,
}

pub(super) async fn run(stage: &Stage<'_>) -> (Ending, Option<String>) {
    let (desk, briefing) = (stage.desk, stage.briefing);
    let dialect = if briefing.spec.kind == AgentKind::Codex { codex::DIALECT } else { claude::DIALECT };
    let earlier = briefing.conversation.as_ref().and_then(|json| serde_json::from_str(json).ok());
    let mut talk = Talk::new(stage, dialect, earlier);

    let follow_up = briefing.follow_up.as_ref().filter(|_| talk.conversation.is_some());
    let mut ending = talk.turn(follow_up.unwrap_or(&briefing.prompt)).await;
    if matches!(ending, Ending::Broken { .. }) && !talk.has_begun && talk.conversation.take().is_some() {
        desk.attempt.note("The earlier conversation cannot be resumed, so a new one starts.");
        ending = talk.turn(&briefing.prompt).await;
    }
    if ending == Ending::Finished
        && talk.conversation.is_some()
        && let Some(fault) = desk.report_fault().await
    {
        desk.attempt.note(&format!("Asking once more, because {fault}."));
        desk.withdraw_reports();
        ending = talk.turn(&reminder(&fault)).await;
    }
    (ending, talk.conversation.and_then(|conversation| serde_json::to_string(&conversation).ok()))
}

fn reminder(fault: &str) -> String {
    format!(
        "Your work cannot be accepted yet, because {fault}. Report now: call the tool `task_completed` of the MCP \
         server `{SERVER}` with every field that it requires, or `task_failed` if you could not do the task. If those \
         tools are missing, reply with the report's block from the first message, filled in."
    )
}

/// What an HTTP status from the provider means for the attempt.
fn failure(status: Option<u64>, details: &str) -> Ending {
    let details = woodward_proto::clip(details.trim(), 1000);
    match status {
        Some(401..=403) => Ending::Unauthorized { details },
        Some(429) => Ending::RateLimited { until: None, details },
        _ => Ending::Broken { reason: format!("the agent's provider failed: {details}") },
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a tool's result, which is a string or a list of blocks.
fn content(value: &Value) -> String {
    let blocks = || items(value).iter().map(|block| text(&block["text"])).collect::<Vec<_>>().join("\n");
    value.as_str().map_or_else(blocks, str::to_owned)
}

fn sum(usage: &Value, fields: &[&str]) -> u64 {
    fields.iter().filter_map(|field| usage[field].as_u64()).fold(0, u64::saturating_add)
}

fn words<const N: usize>(words: [&str; N]) -> [String; N] {
    words.map(str::to_owned)
}
