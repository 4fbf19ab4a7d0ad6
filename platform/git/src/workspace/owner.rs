//! Whose worktrees a `worktree_dir` holds. A copy of a repository has the same settings, and so may name the same folder.

use std::{fs, os::unix::ffi::OsStrExt, path::Path};

use crate::{GitError, Repo, Result, error::At, files};

/// This file names the git folder of the repository.
const OWNER_FILE: &str = "woodward.owner";

/// Takes the folder for this repository, unless another one still has it.
pub fn claim_worktree_dir(repo: &Repo, folder: &Path) -> Result<()> {
    let file = folder.join(OWNER_FILE);
    match files::read_pointer(&file, "").and_then(|owner| owner.canonicalize().ok()) {
        Some(owner) if repo.common_dir().canonicalize().is_ok_and(|own| own == owner) => Ok(()),
        Some(owner) => Err(GitError::OthersWorktrees { folder: folder.to_owned(), owner }),
        None => {
            fs::create_dir_all(folder).at(folder)?;
            files::write_durably(&file, repo.common_dir().as_os_str().as_bytes())
        }
    }
}

/// Gives the folder up. Call this once the last worktree is gone.
pub(super) fn release(folder: &Path) -> Result<()> {
    files::remove(&folder.join(OWNER_FILE))
}
