//! What an agent needs beyond the sandbox of `setup` and the checks: its worker, its model's key and its own state.

use std::{
    env,
    path::{Path, PathBuf},
};

use woodward_process::sandbox::Sandbox;
use woodward_proto::{AgentKind, AgentSpec, AttemptDir, Ending};

const CLAUDE_KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];
const CODEX_KEYS: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];
const OTHER_MODEL_KEYS: [&str; 8] = [
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "LLM_API_KEY",
    "MISTRAL_API_KEY",
    "OPENROUTER_API_KEY",
    "XAI_API_KEY",
];

pub(super) fn widen(mut sandbox: Sandbox, spec: &AgentSpec, dir: &AttemptDir, socket: &Path) -> Sandbox {
    // It holds the packet, and any copy of the agent's own program.
    sandbox.read.push(dir.0.clone());
    sandbox.sockets.push(socket.to_owned());
    sandbox.env.extend(spec.env.keys().cloned());
    let folder = |variable: &str, in_home: &str| {
        let value = |name: &str| spec.env.get(name).map(PathBuf::from).or_else(|| env::var_os(name).map(PathBuf::from));
        value(variable).unwrap_or_else(|| value("HOME").unwrap_or_default().join(in_home))
    };
    let keys = match spec.kind {
        AgentKind::Claude => {
            let home = folder("CLAUDE_CONFIG_DIR", ".claude");
            sandbox.open([home.join("projects")]);
            sandbox.read.push(home.join(".credentials.json"));
            CLAUDE_KEYS.to_vec()
        }
        AgentKind::Codex => {
            let home = folder("CODEX_HOME", ".codex");
            sandbox.open(["sessions", "tmp", "shell_snapshots", "thread-writer-locks"].map(|name| home.join(name)));
            let _ = std::fs::File::options().append(true).create(true).open(home.join("installation_id"));
            sandbox.write.push(home.join("installation_id"));
            sandbox.read.push(home.join("auth.json"));
            CODEX_KEYS.to_vec()
        }
        AgentKind::Command | AgentKind::External => [&CLAUDE_KEYS[..], &CODEX_KEYS, &OTHER_MODEL_KEYS].concat(),
    };
    sandbox.env.extend(keys.into_iter().map(str::to_owned));
    sandbox
}

/// An agent may work around a denial, so its failure is judged as any other. The denial is only named.
pub(super) fn name_denial(mut ending: Ending, sandbox: Option<&Sandbox>) -> Ending {
    if let Ending::Exited { output, .. } | Ending::Broken { reason: output } = &mut ending
        && let Some(denial) = sandbox.and_then(|sandbox| sandbox.denial_in(output))
    {
        *output += &format!("\nIt seems that {denial}.");
    }
    ending
}
