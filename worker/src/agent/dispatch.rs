//! The one place where the worker matches on an agent's kind.

use woodward_proto::{AgentKind, AgentSpec};

use super::{
    claude,
    cli::adapter::{CliAdapter, OwnSandboxProbe},
    codex,
};

/// The code that serves a kind of agent.
pub(super) enum Adapter {
    Cli(&'static CliAdapter),
    Command,
    External,
}

pub(super) fn adapter(kind: AgentKind) -> Adapter {
    match kind {
        AgentKind::Claude => Adapter::Cli(&claude::ADAPTER),
        AgentKind::Codex => Adapter::Cli(&codex::ADAPTER),
        AgentKind::Command => Adapter::Command,
        AgentKind::External => Adapter::External,
    }
}

fn cli(kind: AgentKind) -> Option<&'static CliAdapter> {
    match adapter(kind) {
        Adapter::Cli(cli) => Some(cli),
        Adapter::Command | Adapter::External => None,
    }
}

/// Lists the programs that Woodward knows, each with its adapter. A `command` agent may start any of them.
pub(super) fn known_programs() -> impl Iterator<Item = (&'static str, &'static CliAdapter)> {
    AgentKind::ALL.into_iter().filter_map(|kind| kind.profile().known_program().zip(cli(kind)))
}

/// Says how to log in, if the agent's program says that it is not logged in. `answer` runs the program with some
/// arguments, and gives its output. No question calls a model.
pub fn login_remedy(spec: &AgentSpec, answer: impl Fn(&[&str]) -> String) -> Option<&'static str> {
    let probe = (cli(spec.kind)?.login_probe)(spec)?;
    // A version without this command would take the word for a prompt.
    let has_verb = answer(&["--help"])
        .lines()
        .any(|line| line.strip_prefix("  ").and_then(|rest| rest.split(' ').next()) == Some(probe.verb));
    (has_verb && answer(&[probe.verb, "status"]).contains(probe.denial)).then_some(probe.remedy)
}

/// Says how to try the sandbox that the agent's program uses where Woodward's is off, if the program uses one.
pub fn own_sandbox_probe(spec: &AgentSpec) -> Option<OwnSandboxProbe> {
    (cli(spec.kind)?.own_sandbox_probe)(spec)
}
