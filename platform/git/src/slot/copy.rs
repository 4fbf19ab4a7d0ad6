//! The user's untracked files that every worktree needs, such as `.env`.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use woodward_proto::{PathPattern, Site};

use super::Worktree;
use crate::{
    Result,
    command::{Git, path_text},
    error::At,
    files,
};

/// This file lists such files, in the syntax of `.gitignore`.
const INCLUDE_FILE: &str = ".worktreeinclude";

pub(super) struct Copies(BTreeSet<PathBuf>);

impl Copies {
    pub fn names(&self) -> BTreeSet<String> {
        self.0.iter().map(|path| path_text(path)).collect()
    }
}

impl Worktree {
    pub(super) fn files_to_copy(&self) -> Result<Copies> {
        let mut paths = wanted_copies(&self.place.site)?;
        if paths.iter().any(|path| files::exists(&self.path().join(path))) {
            // A copy never takes the place of a file that the tree has.
            for tracked in self.git().args(["ls-files", "-z"]).paths()? {
                paths.remove(&tracked);
            }
        }
        Ok(Copies(paths))
    }

    /// Copies the files in, and removes the `earlier` copies that are no longer wanted.
    pub(super) fn copy_in(&self, copies: &Copies, earlier: &BTreeSet<String>) -> Result<()> {
        let mut stale: BTreeSet<_> =
            earlier.iter().map(PathBuf::from).filter(|path| !copies.0.contains(path)).collect();
        if !stale.is_empty() {
            for tracked in self.git().args(["ls-files", "-z"]).paths()? {
                stale.retain(|path| !tracked.starts_with(path));
            }
        }
        // Through a link that the tree holds, these would reach files outside the worktree.
        let is_reachable = |path: &&PathBuf| files::blocking_parent(self.path(), path).is_none();
        for path in stale.iter().filter(is_reachable) {
            files::remove(&self.path().join(path))?;
        }
        for path in copies.0.iter().filter(is_reachable) {
            copy(&self.place.site.checkout.join(path), &self.path().join(path))?;
        }
        Ok(())
    }
}

/// Returns the files of the user's checkout that the settings ask for.
pub(crate) fn wanted_copies(site: &Site) -> Result<BTreeSet<PathBuf>> {
    let untracked = || Git::plumbing(&site.checkout).with_pathspec_magic().args(["ls-files", "-z", "--others"]);
    let mut paths = BTreeSet::new();
    let pathspecs: Vec<_> =
        site.copy.iter().filter_map(|text| PathPattern::parse(text).ok()).flat_map(pathspecs).collect();
    if !pathspecs.is_empty() {
        paths.extend(untracked().arg("--").args(pathspecs).paths()?);
    }
    if site.checkout.join(INCLUDE_FILE).is_file() {
        paths.extend(untracked().args(["--ignored", "--exclude-from", INCLUDE_FILE]).paths()?);
    }
    // Git lists a nested repository, such as a slot inside the checkout, as a folder.
    paths.retain(|path| !files::is_folder(&site.checkout.join(path)));
    Ok(paths)
}

/// Returns the pattern and what lies under it, with only `*` as a wildcard.
fn pathspecs(pattern: PathPattern) -> [String; 2] {
    let glob = pattern.as_str().trim_end_matches('/').replace('\\', "\\\\").replace('[', "\\[").replace('?', "\\?");
    [format!(":(glob){glob}"), format!(":(glob){glob}/**")]
}

/// Copies one file. A link to a file is copied as that file, so that an agent's edit cannot reach the original.
fn copy(from: &Path, to: &Path) -> Result<()> {
    files::remove(to)?;
    if let Some(parent) = to.parent() {
        fs::create_dir_all(parent).at(parent)?;
    }
    match fs::read_link(from) {
        _ if from.is_file() => fs::copy(from, to).map(drop).at(from),
        Ok(target) => std::os::unix::fs::symlink(target, to).at(to),
        Err(_) => Ok(()),
    }
}
