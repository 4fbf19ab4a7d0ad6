//! Untracked files: which of them may stay for the slot's next user.

use std::{
    collections::{BTreeSet, HashSet},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use super::Worktree;
use crate::{
    Result,
    command::{as_path, fields, path_text},
    files,
};

/// These know a source file by its size and the second of its last change, so they miss a quick edit of the same size.
const CACHES_KEYED_BY_TIME: [&str; 2] = ["__pycache__", ".mypy_cache"];

/// Paths in a worktree, with every folder that leads to one.
#[derive(Default)]
pub(super) struct Listing(HashSet<PathBuf>);

impl Listing {
    pub fn parse(bytes: &[u8]) -> Self {
        Self(fields(bytes).map(|field| as_path(field).to_owned()).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).flatten().copied().collect()
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.0.contains(path)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_intact(&self, root: &Path) -> bool {
        self.0.iter().all(|path| files::exists(&root.join(path)))
    }
}

fn is_keyed_by_time(path: &Path) -> bool {
    CACHES_KEYED_BY_TIME.iter().any(|name| path.ends_with(name))
}

/// A folder that declares itself a cache, as Cargo's `target` does.
pub(super) fn is_cache(folder: &Path) -> bool {
    files::exists(&folder.join("CACHEDIR.TAG"))
}

impl Worktree {
    /// A folder with no tracked file in it is given as a whole.
    fn untracked(&self, options: &[&str]) -> Result<Vec<PathBuf>> {
        let paths = self.git().args(["ls-files", "-z", "--others", "--directory"]).args(options).paths()?;
        // Without its closing slash, which would make a link to a folder pass for the folder.
        Ok(paths.iter().map(|path| path.components().collect()).collect())
    }

    pub(super) fn list_untracked(&self, copied: &BTreeSet<String>) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut pending = self.untracked(&[])?;
        while let Some(path) = pending.pop() {
            let full = self.path().join(&path);
            if is_keyed_by_time(&path) || copied.contains(&path_text(&path)) {
                continue;
            }
            if files::is_folder(&full) && !is_cache(&full) {
                pending.extend(files::children(self.path(), &path));
            }
            listing.0.insert(path);
        }
        Ok(listing)
    }

    /// Removes what is untracked, but for caches and what setup left.
    pub(super) fn remove_leftovers(&self, kept: &Listing, keeps_ignored: bool) -> Result<()> {
        let mut leftovers = self.untracked(&[])?;
        if keeps_ignored && !leftovers.is_empty() {
            leftovers.retain(|path| is_keyed_by_time(path));
            leftovers.extend(self.untracked(&["--exclude-standard"])?);
        }
        leftovers.iter().try_for_each(|path| self.sweep(path, kept).map(drop))
    }

    /// Whether anything stays.
    fn sweep(&self, path: &Path, kept: &Listing) -> Result<bool> {
        let full = self.path().join(path);
        let mut stays = kept.contains(path);
        if is_keyed_by_time(path) {
            // Installed packages do not change with the tree, and compiling them again is slow.
            stays = path.parent().is_some_and(|parent| kept.contains(parent));
        } else if files::is_folder(&full) {
            if is_cache(&full) {
                return Ok(true);
            }
            for child in files::children(self.path(), path) {
                // In a read-only folder a child cannot go alone. It goes with the folder, below.
                stays |= self.sweep(&child, kept).or_else(|error| if stays { Err(error) } else { Ok(false) })?;
            }
        }
        if !stays {
            files::remove(&full)?;
        }
        Ok(stays)
    }
}
