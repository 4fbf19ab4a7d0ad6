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
use self::{dialect::SERVER, turn::CliSession};
use super::AgentLaunch;

/// What the outcome keeps of a conversation. Both programs go on counting after a resume, so its cost is part of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Conversation {
    id: String,
    total: Usage,
}

pub(super) async fn run(launch: &AgentLaunch<'_>) -> (Ending, Option<String>) {
    let (inbox, briefing) = (launch.inbox, launch.briefing);
    let dialect = if briefing.spec.kind == AgentKind::Codex { codex::DIALECT } else { claude::DIALECT };
    let earlier = briefing.conversation.as_ref().and_then(|json| serde_json::from_str(json).ok());
    let mut session = CliSession::new(launch, dialect, earlier);

    let follow_up = briefing.follow_up.as_ref().filter(|_| session.conversation.is_some());
    let mut ending = session.turn(follow_up.unwrap_or(&briefing.prompt)).await;
    if matches!(ending, Ending::Broken { .. }) && !session.has_begun && session.conversation.take().is_some() {
        inbox.attempt.note("The earlier conversation cannot be resumed, so a new one starts.");
        ending = session.turn(&briefing.prompt).await;
    }
    if ending == Ending::Finished
        && session.conversation.is_some()
        && let Some(fault) = inbox.report_fault().await
    {
        inbox.attempt.note(&format!("Asking once more, because {fault}."));
        inbox.withdraw_reports();
        ending = session.turn(&reminder(&fault)).await;
    }
    (ending, session.conversation.and_then(|conversation| serde_json::to_string(&conversation).ok()))
}

fn reminder(fault: &str) -> String {
    format!(
        "Your work cannot be accepted yet, because {fault}. Report now: call the tool `task_completed` of the MCP \
         server `{SERVER}` with every field that it requires, or `task_failed` if you could not do the task. If those \
         tools are missing, reply with the report's block from the first message, filled in."
    )
}
