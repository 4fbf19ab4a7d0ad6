//! The worker's life, from its start to its outcome.

use std::{
    fs, io,
    path::Path,
    process::ExitCode,
    rc::Rc,
    time::{Duration, Instant},
};

use tokio::{
    signal::unix::{SignalKind, signal},
    task::{LocalSet, spawn_local},
};
use woodward_process::{ProcessId, Survives};
use woodward_proto::{Assignment, AttemptDir, Ending, Json, Outcome};

use crate::{attempt::AttemptContext, environment, files, job, uplink};

/// An outcome may have been paid for, so a full disk gets some time to clear.
const DISK_PATIENCE: Duration = Duration::from_secs(60);

/// Runs `woodward worker DIR`. Call this before any thread is started, since it edits the environment.
pub fn run(attempt_dir: &Path) -> ExitCode {
    if let Some(name) = attempt_dir.file_name() {
        woodward_process::name_process(&name.to_string_lossy());
    }
    // Agents and their tools start elsewhere, and are given paths inside this folder.
    match std::path::absolute(attempt_dir).and_then(|dir| run_attempt(&AttemptDir(dir))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            files::complain(format_args!("the worker in {} failed: {error}", attempt_dir.display()));
            ExitCode::FAILURE
        }
    }
}

fn run_attempt(dir: &AttemptDir) -> io::Result<()> {
    let runtime = crate::runtime::new()?;
    // Whoever reads process.json may send TERM at once, so the handlers come before it.
    let (mut term, mut interrupt) = {
        let _inside = runtime.enter();
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?)
    };
    files::replace_json(&dir.process(), &ProcessId::current(), Survives::Crash)?;
    woodward_process::adopt_orphans();

    let assignment = match read_assignment(dir) {
        Ok(assignment) => assignment,
        Err(error) => {
            let reason = format!(
                "the worker cannot read {}: {error}; if woodward was just upgraded, restart the coordinator",
                dir.assignment().display()
            );
            let ending = Ending::broken(reason);
            return save(dir, &ending.into());
        }
    };
    let credentials = environment::take_credentials(&assignment.secret_env);
    let attempt = Rc::new(AttemptContext::new(dir.clone(), assignment));

    let tasks = LocalSet::new();
    let (outcome, workspace) = tasks.block_on(&runtime, async {
        spawn_local(uplink::run(attempt.clone(), credentials));
        let stoppable = attempt.clone();
        spawn_local(async move {
            tokio::select! {
                _ = term.recv() => {}
                _ = interrupt.recv() => {}
            }
            stoppable.stop();
        });
        job::run(&attempt).await
    });
    // A look at the worktree or a name lookup may still be under way, and nothing needs its result.
    runtime.shutdown_background();
    save(dir, &outcome)?;
    workspace.map_or(Ok(()), |workspace| workspace.release().map_err(io::Error::other))
}

fn read_assignment(dir: &AttemptDir) -> io::Result<Assignment> {
    Ok(Assignment::from_json(&fs::read(dir.assignment())?)?)
}

fn save(dir: &AttemptDir, outcome: &Outcome) -> io::Result<()> {
    let start = Instant::now();
    loop {
        match files::replace_json(&dir.outcome(), outcome, Survives::PowerCut) {
            Err(error) if is_full(&error) && start.elapsed() < DISK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(250));
            }
            result => return result,
        }
    }
}

fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}
