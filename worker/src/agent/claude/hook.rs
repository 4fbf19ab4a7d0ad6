//! `woodward hook`: Claude Code's PreToolUse hook. The hook asks the worker, which knows the scope as it stands now.

use std::{io, path::PathBuf, process::ExitCode};

use serde::Deserialize;
use woodward_proto::Refusal;

use super::dialect::{SHELL_TOOL, WRITE_TOOLS};
use crate::client::{AgentCall, call_and_wait, explain};

/// With this code the tool does not run, and the model is shown stderr.
const DENY: u8 = 2;

#[derive(Deserialize)]
struct ToolUse {
    tool_name: String,
    tool_input: ToolInput,
}

#[derive(Deserialize)]
struct ToolInput {
    command: Option<String>,
    #[serde(alias = "notebook_path")]
    file_path: Option<PathBuf>,
}

/// Runs `woodward hook`, which denies whatever it cannot judge.
pub fn hook() -> ExitCode {
    match judge() {
        Ok(()) => ExitCode::SUCCESS,
        Err(refusal) => {
            crate::files::complain(format_args!("denied: {}", explain(&refusal)));
            ExitCode::from(DENY)
        }
    }
}

fn judge() -> Result<(), Refusal> {
    let ToolUse { tool_name, tool_input } = serde_json::from_reader(io::stdin().lock())
        .map_err(|error| Refusal::usage(format!("`hook` expects Claude Code's PreToolUse JSON on stdin: {error}")))?;
    let call = match tool_name.as_str() {
        SHELL_TOOL => tool_input.command.map(AgentCall::Shell),
        tool if WRITE_TOOLS.contains(&tool) => tool_input.file_path.map(AgentCall::Write),
        _ => return Ok(()),
    };
    let call = call.ok_or_else(|| Refusal::usage(format!("the call of {tool_name} names no file or command")))?;
    call_and_wait(&call).map(drop)
}
