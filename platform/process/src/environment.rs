//! The variables that must not reach somebody else's command: an agent, a check, `setup` or a hook.

use std::{env, ffi::OsString, sync::OnceLock};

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

/// With one of these, Poetry or uv installs a worktree into the user's own environment.
const PYTHON_LOCATIONS: &[&str] = &["POETRY_ACTIVE", "UV_PROJECT", "UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV"];

/// Cargo knows a change by a file's time, so in a folder that worktrees shared it would run another tree's build.
const CARGO_LOCATIONS: &[&str] = &["CARGO_BUILD_BUILD_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_TARGET_DIR"];

const SERVICE_SECRETS: &[&str] = &[
    "LINEAR_API_KEY",
    "NATS_CREDS",
    "NATS_NKEY",
    "NATS_PASSWORD",
    "NATS_TOKEN",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_LOGS_HEADERS",
    "OTEL_EXPORTER_OTLP_METRICS_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
];

static OWN_SECRET: OnceLock<&str> = OnceLock::new();

/// Withholds the one variable that is a secret of Woodward's only under some settings, and otherwise the user's own.
pub fn withhold(name: &'static str) {
    OWN_SECRET.get_or_init(|| name);
}

/// Returns those of this process's own variables that are withheld.
pub fn withheld_variables() -> Vec<OsString> {
    env::vars_os().map(|(name, _)| name).filter(|name| name.to_str().is_some_and(is_withheld)).collect()
}

fn is_withheld(name: &str) -> bool {
    name.starts_with("WOODWARD_")
        || OWN_SECRET.get() == Some(&name)
        || [NESTING_MARKERS, GIT_LOCATIONS, PYTHON_LOCATIONS, CARGO_LOCATIONS, SERVICE_SECRETS]
            .iter()
            .any(|names| names.contains(&name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_and_markers_are_withheld_but_the_users_login_is_not() {
        for name in ["WOODWARD_WORKER_TOKEN", "WOODWARD_NATS_URL", "CLAUDECODE", "GIT_DIR", "LINEAR_API_KEY"] {
            assert!(is_withheld(name), "{name}");
        }
        for name in ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_HOME", "GIT_AUTHOR_NAME", "PATH"] {
            assert!(!is_withheld(name), "{name}");
        }
    }
}
