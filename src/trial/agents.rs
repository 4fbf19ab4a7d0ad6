//! Asks an agent's program questions that call no model. The program starts as it would in a run.

use std::{io, path::PathBuf, process::Stdio, time::Duration};

use woodward_coordinator::Project;
use woodward_process::{Bounded, run_bounded, sandbox::Sandbox};
use woodward_proto::{AgentSpec, SETTINGS_FILE};
use woodward_worker::OwnSandboxProbe;

use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_OUTPUT_BYTES: usize = 400;

pub struct AgentCli<'a> {
    project: &'a Project,
    spec: &'a AgentSpec,
    pub path: PathBuf,
}

impl<'a> AgentCli<'a> {
    /// Finds the agent's program. `program` is the first word of the agent's command.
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

    /// Returns the sandbox of a run. A sandbox that does not work here is left out, since it is reported by itself.
    fn sandbox(&self) -> Option<Sandbox> {
        self.project.try_sandbox().ok()?;
        self.project.site(&self.project.settings, "").sandbox.map(Sandbox::from_settings)
    }
}

/// Tries the sandbox that an agent's program brings with it, which the program uses where Woodward's is off.
pub fn try_own_sandbox(project: &Project, name: &str, spec: &AgentSpec) -> Result<()> {
    let probe = woodward_worker::own_sandbox_probe(spec).filter(|_| project.settings.sandbox.is_none());
    let Some(OwnSandboxProbe { product, args, harmless_codes, off_args }) = probe else { return Ok(()) };
    let program = spec.command.first().map(String::as_str).or(spec.kind.profile().known_program());
    let cli = program.and_then(|program| AgentCli::find(project, spec, program));
    match cli.map(|cli| cli.ask(args, MAX_OUTPUT_BYTES)) {
        Some(Ok(Bounded { status: Some(status), output }))
            if status.code().is_none_or(|code| !harmless_codes.contains(&code)) =>
        {
            let cause = output.lines().next_back().unwrap_or_default();
            let cause =
                format!("{name}: {product}'s own sandbox does not work here, so it could run no command: {cause}");
            Err(Error::usage(cause).with_hint(format!(
                "remove `mode` under [sandbox] in {SETTINGS_FILE} to use Woodward's; or, for none at all, put \
                 args = {off_args:?} under [agents.{name}]"
            )))
        }
        _ => Ok(()),
    }
}
