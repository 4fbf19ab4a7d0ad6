//! What an agent needs beyond the sandbox of `setup` and the checks: its worker, its model's key and its own state.
//!
//! Nothing is opened for writing that the user's own sessions would later run or obey. That includes the folder of each
//! login, so a login is only read here, and [`login`] has it renewed outside.

mod claude;
mod clouds;
mod codex;
mod login;
mod programs;

use std::{
    env,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;
use woodward_process::sandbox::{self, Sandbox};
use woodward_proto::{AgentKind, AgentSpec, AttemptDir, Ending};

pub(super) use self::login::Logins;
use self::{login::AgentLogin, programs::Programs};
use crate::environment::Variables;

/// A `command` agent may call any model.
const MODEL_KEYS: [&str; 13] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "DEEPSEEK_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GROQ_API_KEY",
    "LLM_API_KEY",
    "MISTRAL_API_KEY",
    "OPENAI_API_KEY",
    "OPENROUTER_API_KEY",
    "XAI_API_KEY",
];

/// One agent's sandbox, and what makes its programs work in it.
struct Confinement<'a> {
    spec: &'a AgentSpec,
    programs: Programs,
    sandbox: Sandbox,
    variables: Variables,
    logins: Vec<AgentLogin>,
}

impl<'a> Confinement<'a> {
    fn new(sandbox: Sandbox, spec: &'a AgentSpec, checkout: &Path) -> Self {
        let programs = Programs::of(spec, checkout);
        let mut confinement =
            Self { spec, programs, sandbox, variables: vec![codex::no_renewal()], logins: Vec::new() };
        confinement.sandbox.env.extend(spec.env.keys().cloned().chain([codex::no_renewal().0]));
        if spec.kind == AgentKind::Command {
            confinement.pass(&MODEL_KEYS);
        }
        if confinement.programs.includes(claude::PROGRAM) {
            claude::admit(&mut confinement);
        }
        if confinement.programs.includes(codex::PROGRAM) {
            codex::admit(&mut confinement);
        }
        programs::admit_others(&mut confinement);
        confinement
    }

    /// The value that the agent finds in a variable, unless it is empty.
    fn variable(&self, name: &str) -> Option<OsString> {
        self.spec.env.get(name).map(OsString::from).or_else(|| env::var_os(name)).filter(|value| !value.is_empty())
    }

    /// The folder that a variable names, or else the one at this place in the agent's home. A relative one lies in the
    /// worktree, and needs no rule.
    fn folder(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        let usual = || Some(PathBuf::from(self.variable("HOME")?).join(in_home));
        self.variable(variable).map(PathBuf::from).or_else(usual).filter(|path| path.is_absolute())
    }

    fn pass(&mut self, names: &[&str]) {
        self.sandbox.env.extend(names.iter().map(|&name| name.to_owned()));
    }

    /// A rule for the file alone would not hold for one that replaces it, so it is also no longer hidden.
    fn reveal(&mut self, path: PathBuf) {
        let Ok(real) = path.canonicalize() else { return };
        self.sandbox.hide.retain(|hidden| hidden.canonicalize().ok().as_ref() != Some(&real));
        self.sandbox.read.push(path);
    }
}

/// Widens a worktree's sandbox for its agent, and adds to the agent's variables.
pub(super) fn widen(
    sandbox: Sandbox,
    spec: &AgentSpec,
    paths: &AgentPaths<'_>,
    variables: &mut Variables,
) -> io::Result<(Sandbox, Logins)> {
    let mut confinement = Confinement::new(sandbox, spec, paths.checkout);
    // It holds the packet, and any copy of the agent's own program.
    confinement.sandbox.read.push(paths.attempt.0.clone());
    confinement.sandbox.sockets.push(paths.socket.to_owned());
    if confinement.programs.includes(claude::PROGRAM) {
        claude::keep_conversations(&mut confinement, paths.worktree);
        claude::keep_path(&mut confinement, paths.attempt, variables)?;
    }
    variables.extend(confinement.variables);
    let logins = Logins::new(confinement.logins, spec, &confinement.sandbox);
    Ok((confinement.sandbox, logins))
}

pub(super) struct AgentPaths<'a> {
    pub checkout: &'a Path,
    pub worktree: &'a Path,
    pub attempt: &'a AttemptDir,
    pub socket: &'a Path,
}

/// Starts an agent's program as a run would, for a question that needs no worktree.
pub fn agent_command(
    sandbox: Option<Sandbox>,
    spec: &AgentSpec,
    checkout: &Path,
    program: &OsStr,
) -> io::Result<(Command, Option<TempDir>)> {
    let confinement = sandbox.map(|sandbox| Confinement::new(sandbox, spec, checkout));
    let (mut command, temp) = sandbox::command(confinement.as_ref().map(|confinement| &confinement.sandbox), program)?;
    command.envs(&spec.env).envs(confinement.into_iter().flat_map(|confinement| confinement.variables));
    Ok((command, temp))
}

/// An agent may work around a denial, so its failure is judged as any other. The denial is only named.
pub(super) fn name_denial(mut ending: Ending, sandbox: Option<&Sandbox>) -> Ending {
    if let Ending::Exited { output, .. } | Ending::Broken { reason: output } | Ending::Unauthorized { details: output } =
        &mut ending
        && let Some(denial) = sandbox.and_then(|sandbox| sandbox.denial_in(output))
    {
        *output += &format!("\nIt seems that {denial}.");
    }
    ending
}

#[cfg(test)]
mod tests;
