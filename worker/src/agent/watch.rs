//! Looks at the worktree while an agent runs. A change is a sign of life, and one out of scope is worth an early word.

use std::{
    convert::Infallible,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use tokio::time::{Instant, sleep};
use woodward_git::{GitError, Workspace};

use super::events::inbox::EventInbox;
use crate::step::with_workspace;

/// In a large repository a look is slow, and it must not take more than this share of the time.
const REST_PER_LOOK: u32 = 10;

pub(super) async fn watch(inbox: &EventInbox, workspace: &Workspace) -> Infallible {
    let attempt = &inbox.attempt;
    let mut seen = fingerprint(workspace, &[]);
    let mut took = Duration::ZERO;
    loop {
        let period = attempt.assignment.heartbeat_every;
        sleep((took * REST_PER_LOOK).clamp(period, period * REST_PER_LOOK)).await;
        let start = Instant::now();
        let found = with_workspace("look at the worktree", workspace, look).await;
        took = start.elapsed();
        let Ok((files, now)) = found else { continue };
        if std::mem::replace(&mut seen, now) != now {
            attempt.heartbeat.touch();
        }
        if attempt.assignment.job.writes() {
            attempt.heartbeat.set_strayed(files.into_iter().filter(|file| !inbox.allows(file)));
        }
    }
}

fn look(workspace: &Workspace) -> Result<(Vec<String>, u64), GitError> {
    let files = workspace.touched()?;
    let fingerprint = fingerprint(workspace, &files);
    Ok((files, fingerprint))
}

fn fingerprint(workspace: &Workspace, files: &[String]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for file in files {
        let metadata = workspace.path().join(file).symlink_metadata().ok();
        (file, metadata.map(|metadata| (metadata.len(), metadata.modified().ok()))).hash(&mut hasher);
    }
    hasher.finish()
}
