//! Runs `setup` and the checks as a run would: in a fresh worktree of the target, which lacks the user's ignored files.

use std::{
    net::{Ipv4Addr, TcpListener},
    path::Path,
    process::Stdio,
    time::Instant,
};

use woodward_coordinator::Project;
use woodward_git::{GitError, Start, Workspace, remove_worktrees};
use woodward_process::{Bounded, run_bounded};
use woodward_proto::{Site, Slot};

use super::Findings;
use crate::render::{doctor::Finding, text};

const MAX_OUTPUT_BYTES: usize = 1000;
/// What a shell exits with when it cannot find or start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

pub fn run(project: &Project, target: String, findings: &mut Findings) {
    let settings = &project.settings;
    // A folder of its own keeps it clear of a coordinator's slots, and the next trial clears what Ctrl-C left there.
    let site = Site {
        checkout: project.root.clone(),
        worktree_dir: project.worktree_dir.with_added_extension("doctor"),
        target,
        setup: settings.setup.clone(),
        copy: settings.copy.clone(),
        command_timeout: settings.check_timeout,
    };
    let tried = try_commands(project, &site, findings);
    if let Err(error) = tried.and(remove_worktrees(&project.repo, &site, &[])) {
        findings.add("worktree", super::failure(error));
    }
}

fn try_commands(project: &Project, site: &Site, findings: &mut Findings) -> Result<(), GitError> {
    let commit = project.repo.tip(&site.target)?.ok_or_else(|| GitError::NoBranch(site.target.clone()))?;
    let workspace = Workspace::prepare(&project.repo, site, Slot::Check(0), Start::Check { commit: &commit })?;
    for command in &site.setup {
        let finding = try_command(project, command, workspace.path(), site, "mend `setup` in woodward.toml");
        let has_failed = matches!(finding, Finding::Failed { .. });
        findings.add("setup", finding);
        if has_failed {
            return Ok(());
        }
    }
    let remedy = format!(
        "commit a mend to {}; if it passes in your checkout, name what a fresh worktree lacks in `setup` or `copy`",
        site.target
    );
    for command in &project.settings.policy.checks {
        findings.add("checks", try_command(project, command, workspace.path(), site, &remedy));
    }
    Ok(())
}

fn try_command(project: &Project, script: &str, worktree: &Path, site: &Site, remedy: &str) -> Finding {
    let mut shell = super::as_under_worker("sh", project);
    shell.args(["-c", script]).current_dir(worktree).stdin(Stdio::null());
    if let Ok(free) = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr()) {
        shell.env("WOODWARD_PORT", free.port().to_string());
    }
    let _waiting = crate::output::waiting(&format!("running `{}` in a fresh worktree", text::line(script)));
    let start = Instant::now();
    match run_bounded(shell, site.command_timeout, MAX_OUTPUT_BYTES) {
        Ok(Bounded { status: Some(status), output }) if status.success() && output.contains("Ran 0 tests") => {
            Finding::doubtful(
                format!("`{script}` passes, but it ran no test"),
                "name the command that runs your tests under `checks`",
            )
        }
        Ok(Bounded { status: Some(status), .. }) if status.success() => {
            let took = text::duration(start.elapsed().as_secs_f64());
            Finding::Fine(format!("`{script}` passes on {} in a fresh worktree, in {took}", site.target))
        }
        Ok(Bounded { status: Some(status), output }) => {
            let is_missing = status.code().is_some_and(|code| NOT_STARTED.contains(&code));
            let remedy = if is_missing { "install or commit what it calls, or mend woodward.toml" } else { remedy };
            Finding::failed(
                format!("`{script}` fails on {} in a fresh worktree ({status})\n{output}", site.target),
                remedy,
            )
        }
        Ok(Bounded { status: None, output }) => Finding::failed(
            format!("`{script}` did not end within {}\n{output}", text::duration(site.command_timeout.as_secs_f64())),
            "make sure that it watches no files and waits for no input, or raise `check_timeout`",
        ),
        Err(cause) => Finding::failed(format!("cannot start sh: {cause}"), "put a POSIX shell on the PATH"),
    }
}
