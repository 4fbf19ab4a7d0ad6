//! Tells a person's commands from an agent's.

use std::{ffi::OsString, path::Path};

use woodward_proto::{AttemptDir, Refusal};

/// Refuses if the process descends from one of this project's workers. A worker adopts the orphans under it, so neither
/// a cleared environment nor a double fork gets past this.
pub(crate) fn refuse_under_worker(state_dir: &Path, pid: u32) -> Result<(), Refusal> {
    let Ok(attempts) = AttemptDir::parent(state_dir).canonicalize() else { return Ok(()) };
    let is_our_worker = |words: &[OsString]| match words {
        [_, command, dir] if command == "worker" => {
            Path::new(dir).canonicalize().is_ok_and(|dir| dir.starts_with(&attempts))
        }
        _ => false,
    };
    if woodward_process::has_ancestor(pid, is_our_worker) {
        return Err(Refusal::new("only a person can do that, and this command runs under a worker")
            .with_hint("an agent that needs a decision reports BLOCKED_BY, and says what it needs"));
    }
    Ok(())
}
