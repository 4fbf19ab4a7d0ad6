//! Keeps the user's git commands and a landing apart.
//!
//! A command such as `git switch` reads a branch, then writes the index, then moves HEAD, and holds no lock from one
//! step to the next. If the target moved in between, the index would be behind HEAD, and the user's next commit would
//! undo the ticket. So a landing holds the index lock of each of the user's worktrees, on the target or not.

use std::{
    fs::{self, File},
    io::{self, PipeWriter, Write},
    path::{Path, PathBuf},
    process::{Child, Stdio},
    time::{Duration, SystemTime},
};

use super::checkout::UserCheckout;
use crate::{
    GitError, Result,
    command::unattended,
    error::At,
    files::{self, FileLock},
};

/// What Woodward's lock files hold, which tells them from git's.
const MARK: &str = "woodward\n";
/// How long a command that has written the index gets to move HEAD, and one that has read the target to meet the lock.
const GRACE: Duration = Duration::from_millis(100);
/// A user who changed an index within this time may be running another command.
const LATELY: Duration = Duration::from_secs(30);

/// This script gives the locks back if Woodward is killed, once the landing has ended without it. A lock on the target
/// that stays means that git was killed too, and then the next run needs them all as proof.
const RELEASE_AFTER_KILL: &str = r#"target=$1; shift; read -r _; tries=20
while [ -e "$target" ]; do [ $((tries -= 1)) -gt 0 ] || exit; sleep 0.1; done
for lock; do if grep -qx woodward "$lock"; then rm -f "$lock"; fi; done"#;

/// The index locks of all the user's worktrees.
pub(super) struct IndexLocks {
    locks: Vec<PathBuf>,
    janitor: Child,
    /// The janitor waits for every copy of this to close.
    lifeline: PipeWriter,
}

impl IndexLocks {
    /// Takes the locks, or returns none if another command is quicker.
    pub fn take(
        worktrees: &[UserCheckout],
        dir: &Path,
        target_lock: &Path,
        landing: &FileLock,
    ) -> Result<Option<Self>> {
        let locks: Vec<_> = worktrees.iter().map(UserCheckout::index_lock).collect();
        let (reader, lifeline) = io::pipe().map_err(GitError::Start)?;
        let mut shell = unattended("sh", dir);
        shell.args(["-c", RELEASE_AFTER_KILL, "sh"]).arg(target_lock).args(&locks);
        let janitor = shell.stdin(reader).stdout(landing.share()?).stderr(Stdio::null()).spawn();
        let mut hold = Self { locks: Vec::new(), janitor: janitor.map_err(GitError::Start)?, lifeline };
        for lock in locks {
            match File::create_new(&lock) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(None),
                created => {
                    let mut file = created.at(&lock)?;
                    hold.locks.push(lock.clone());
                    file.write_all(MARK.as_bytes()).and_then(|()| file.sync_data()).at(&lock)?;
                }
            }
        }
        Ok(Some(hold))
    }

    /// Lets the commands that are under way end or meet the locks.
    pub fn wait_out_commands(&self) {
        std::thread::sleep(GRACE);
    }

    /// Returns a handle for a child during whose life the locks must stay, even if Woodward is killed.
    pub fn share(&self) -> Result<PipeWriter> {
        self.lifeline.try_clone().map_err(GitError::Start)
    }
}

impl Drop for IndexLocks {
    fn drop(&mut self) {
        self.locks.iter().for_each(|lock| drop(files::remove(lock)));
        let _ = self.janitor.kill();
        let _ = self.janitor.wait();
    }
}

pub(super) fn is_own_lock(lock: &Path) -> bool {
    fs::metadata(lock).is_ok_and(|found| found.len() == MARK.len() as u64)
        && fs::read(lock).is_ok_and(|content| content == MARK.as_bytes())
}

pub(super) fn is_recent(time: SystemTime) -> bool {
    time.elapsed().is_ok_and(|age| age < LATELY)
}
