//! Claude Code and Codex. Each has a dialect, which says how to start it and what its output means; the rest is shared.

mod claude;
mod codex;
mod dialect;
mod rollout;
#[cfg(test)]
mod tests;
mod turn;

use serde::{Deserialize, Serialize};
use woodward_proto::{AgentKind, Ending, Usage};

pub(crate) use self::claude::{SHELL_TOOL, WRITE_TOOLS};
pub use self::codex::is_codex_unconfined;
use self::{dialect::SERVER, turn::Talk};
use super::Stage;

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
