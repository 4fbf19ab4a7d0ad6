//! What agents, `setup` and checks find in their environment, and what they must not.

use std::{env, ffi::OsString};

use woodward_proto::{Address, Assignment, AttemptDir};

/// Marks every process under a worker, with the worker's id.
pub(crate) const WORKER: &str = "WOODWARD_WORKER";
pub(crate) const PACKET: &str = "WOODWARD_PACKET";
pub(crate) const SOCKET: &str = "WOODWARD_SOCKET";

/// With one of these, an agent believes that it runs inside another, or talks to that other's session.
const NESTING_MARKERS: &[&str] = &[
    "AI_AGENT",
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_SESSION",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CODEX_CI",
    "CODEX_INTERNAL_ORIGINATOR_OVERRIDE",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_SESSION_ID",
    "CODEX_THREAD_ID",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE",
    "TRACEPARENT",
    "TRACESTATE",
];

/// Git sets these for its hooks and aliases. They would point an agent's git at the user's checkout.
const GIT_LOCATIONS: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

const SERVICE_SECRETS: &[&str] = &["LINEAR_API_KEY", "NATS_CREDS", "NATS_NKEY", "NATS_PASSWORD", "NATS_TOKEN"];

/// Whether this process is an agent or a check, or was started by one.
pub fn is_under_worker() -> bool {
    [WORKER, SOCKET].iter().any(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// What lets a worker speak to the coordinator.
pub(crate) struct Credentials {
    pub token: String,
    pub nats_url: String,
}

/// Also removes from this process all that no child may see. That covers git's hooks and filters as well as agents.
pub(crate) fn take_credentials(secret_env: &[String]) -> Credentials {
    let credentials = Credentials {
        token: env::var(AttemptDir::TOKEN_VARIABLE).unwrap_or_default(),
        nats_url: env::var(Address::NATS_URL_VARIABLE).unwrap_or_default(),
    };
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| is_withheld(name, secret_env)) {
            // SAFETY: the worker calls this as it starts, while it has one thread.
            #[allow(unsafe_code)]
            unsafe {
                env::remove_var(name);
            }
        }
    }
    credentials
}

fn is_withheld(name: &str, secret_env: &[String]) -> bool {
    name.starts_with("WOODWARD_")
        || [NESTING_MARKERS, GIT_LOCATIONS, SERVICE_SECRETS].iter().any(|names| names.contains(&name))
        || secret_env.iter().any(|secret| secret == name)
}

pub(crate) type Variables = Vec<(String, OsString)>;

/// What every command of this worker is told.
pub(crate) fn common(assignment: &Assignment) -> Variables {
    let always = [
        (WORKER, assignment.worker_id.to_string()),
        ("WOODWARD_TICKET", assignment.ticket_id.to_string()),
        ("WOODWARD_ROLE", assignment.role.to_string()),
        ("WOODWARD_STAGE", assignment.stage.to_string()),
        ("WOODWARD_PORT", assignment.port.to_string()),
    ];
    let trace = assignment.traceparent.clone().map(|parent| ("TRACEPARENT", parent));
    always.into_iter().chain(trace).map(|(name, value)| (name.to_owned(), value.into())).collect()
}

/// This program's path, for others to start it by. After an upgrade in place, that is the new program.
pub(crate) fn own_program() -> String {
    let path = env::current_exe().map_or_else(|_| "woodward".to_owned(), |path| path.to_string_lossy().into_owned());
    path.strip_suffix(" (deleted)").map(str::to_owned).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_markers_are_withheld_but_the_users_login_is_not() {
        let secret_env = ["TRACKER_KEY".to_owned()];
        for name in [AttemptDir::TOKEN_VARIABLE, Address::NATS_URL_VARIABLE, "CLAUDECODE", "GIT_DIR", "TRACKER_KEY"] {
            assert!(is_withheld(name, &secret_env), "{name}");
        }
        for name in ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_HOME", "GIT_AUTHOR_NAME", "PATH"] {
            assert!(!is_withheld(name, &secret_env), "{name}");
        }
    }
}
