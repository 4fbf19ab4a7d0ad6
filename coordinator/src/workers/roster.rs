//! The workers that run in this clone, whichever state folder they report to.
//!
//! Each has a file in the git folder, and holds its lock for as long as it lives. So they are found after their state
//! folder is gone, and a copy of the repository, whose files nobody has locked, has none.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use woodward_process::{ProcessId, Signal};
use woodward_proto::{AttemptDir, WorkerId};

use crate::{
    error::{Error, IoContext, Result},
    project::{Project, locks::try_lock},
    util::files,
};

/// How long a worker has to end its agent and save the work.
const PATIENCE: Duration = Duration::from_secs(35);
const KILL_PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(25);

#[derive(Serialize, Deserialize)]
struct RosterEntry {
    process: ProcessId,
    dir: PathBuf,
}

fn folder(project: &Project) -> PathBuf {
    project.repo.common_dir().join("woodward-workers")
}

/// Gives the locked file of a worker that is about to start. The worker is to inherit the file.
pub(crate) fn register(project: &Project, worker: &WorkerId) -> Result<File> {
    files::create_private_dir(&folder(project))?;
    let path = folder(project).join(worker.as_str());
    let file = try_lock(&path)?.ok_or_else(|| {
        Error::new(format!("{worker} still runs, and its folder under {} is gone", project.state_dir.display()))
            .with_hint("run the command again; it ends that worker first, and keeps its work")
    })?;
    file.set_len(0).cannot("write", &path).map(|()| file)
}

/// Notes the worker's process in its file. Without this note a worker can still be waited for.
pub(crate) fn note_process(mut file: &File, pid: Option<u32>, dir: &AttemptDir) {
    if let Some(process) = pid.and_then(ProcessId::of) {
        let _ = file.write_all(&serde_json::to_vec(&RosterEntry { process, dir: dir.0.clone() }).unwrap_or_default());
    }
}

pub(crate) fn unregister(project: &Project, worker: &WorkerId) {
    let _ = fs::remove_file(folder(project).join(worker.as_str()));
}

/// Ends each worker that is not `known`, or whose folder is gone, and says how many there were. They save their work.
pub(crate) async fn end_strays(project: &Project, known: &[WorkerId]) -> Result<usize> {
    let is_held = |path: &Path| matches!(try_lock(path), Ok(None));
    let mut strays = Vec::new();
    for path in fs::read_dir(folder(project)).into_iter().flatten().flatten().map(|file| file.path()) {
        let entry = files::read_json::<RosterEntry>(&path);
        let has_folder = |worker: &WorkerId| {
            let dir = AttemptDir::new(&project.state_dir, worker);
            entry.as_ref().is_none_or(|entry| entry.dir == dir.0) && is_held(&dir.lock())
        };
        if !is_held(&path) {
            let _ = fs::remove_file(&path);
        } else if !known.iter().any(|worker| path.ends_with(worker.as_str()) && has_folder(worker)) {
            strays.push((path, entry.map(|entry| entry.process)));
        }
    }
    let count = strays.len();
    for (signal, patience) in [(Signal::Term, PATIENCE), (Signal::Kill, KILL_PATIENCE)] {
        for process in strays.iter().filter_map(|(_, process)| process.as_ref()) {
            process.signal(signal);
        }
        let deadline = Instant::now() + patience;
        while !strays.is_empty() && Instant::now() < deadline {
            sleep(POLL).await;
            strays.retain(|(path, _)| is_held(path));
        }
    }
    match strays.first() {
        None => Ok(count),
        Some((path, _)) => Err(Error::new(format!("a worker of an earlier run still holds {}", path.display()))
            .with_hint("end the process that has this file's name, then run the command again")),
    }
}

/// Does as [`end_strays`], before any worker starts. Gives a notice if there were strays.
pub(crate) async fn clear(project: &Project, known: &[WorkerId]) -> Result<Option<String>> {
    let (count, state_dir) = (end_strays(project, known).await?, project.state_dir.display());
    Ok((count > 0).then(|| {
        format!(
            "{state_dir} knows nothing of some workers that still ran here, so those were ended; their work is kept"
        )
    }))
}

/// Ends all workers, which have nowhere to leave their outcome, and adds that to the error.
pub(crate) async fn abandon(project: &Project, lost: Error) -> Error {
    match end_strays(project, &[]).await {
        Ok(0) => lost,
        Ok(_) => {
            Error { message: format!("{}; the agents were stopped, and their work is kept", lost.message), ..lost }
        }
        Err(error) => Error { message: format!("{}; {}", lost.message, error.message), ..lost },
    }
}
