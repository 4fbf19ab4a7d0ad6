//! Asks Claude Code and Codex questions that call no model, as a run would start them.

use std::{io, path::PathBuf, process::Stdio, time::Duration};

use woodward_coordinator::Project;
use woodward_process::{Bounded, run_bounded, sandbox::Sandbox};
use woodward_proto::{AgentKind, AgentSpec, SETTINGS_FILE};

use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 400;

pub struct Cli<'a> {
    project: &'a Project,
    spec: &'a AgentSpec,
    pub path: PathBuf,
}

impl<'a> Cli<'a> {
    /// `program` is the first word of the agent's command.
    pub fn find(project: &'a Project, spec: &'a AgentSpec, program: &str) -> Option<Self> {
        let search_path = spec.env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        which::which_in(program, search_path, &project.root).ok().map(|path| Self { project, spec, path })
    }

    pub fn ask(&self, words: &[&str], max_output_bytes: usize) -> io::Result<Bounded> {
        let Self { project, spec, path } = self;
        let (command, _temp) = woodward_worker::agent_command(self.sandbox(), spec, &project.root, path.as_ref())?;
        let mut command = super::as_under_worker(command, project);
        command.args(spec.command.iter().skip(1)).args(words).current_dir(&project.root).stdin(Stdio::null());
        run_bounded(command, PATIENCE, max_output_bytes)
    }

    /// A sandbox that does not work here is reported by itself.
    fn sandbox(&self) -> Option<Sandbox> {
        self.project.try_sandbox().ok()?;
        self.project.site(&self.project.settings, "").sandbox.map(Sandbox::from_settings)
    }
}

/// Without Woodward's sandbox, Codex uses its own. Where that cannot start, every command fails and Codex exits with 0.
pub fn try_codex_sandbox(project: &Project, name: &str, spec: &AgentSpec) -> Result<()> {
    if spec.kind != AgentKind::Codex || project.settings.sandbox.is_some() || woodward_worker::is_codex_unconfined(spec)
    {
        return Ok(());
    }
    let cli = Cli::find(project, spec, spec.command.first().map_or("codex", String::as_str));
    match cli.map(|cli| cli.ask(&["sandbox", "--", "true"], MAX_OUTPUT_BYTES)) {
        // A version that does not know the question exits with 2.
        Some(Ok(Bounded { status: Some(status), output })) if !matches!(status.code(), Some(0 | 2)) => {
            let cause = output.lines().next_back().unwrap_or_default();
            let cause = format!("{name}: Codex's own sandbox does not work here, so it could run no command: {cause}");
            Err(Error::usage(cause).with_hint(format!(
                "remove `mode` under [sandbox] in {SETTINGS_FILE} to use Woodward's; or, for none at all, put \
                 args = [\"-s\", \"danger-full-access\"] under [agents.{name}]"
            )))
        }
        _ => Ok(()),
    }
}
