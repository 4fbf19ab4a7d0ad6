//! Work that an agent did in its git, and that its files do not show: in the index, in a stash or on a branch.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use woodward_proto::{Oid, PathPattern, any_covers};

use super::{SlotAttempt, Worktree};
use crate::{
    Result,
    command::{as_path, fields, lossy, path_text},
    files,
    objects::TreeEntry,
};

/// How the agent's index differs from the tree that its attempt started with.
#[derive(Default)]
pub(super) struct Staged {
    pub added: Vec<PathBuf>,
    pub removed: Vec<PathBuf>,
    /// Each submodule that the agent has moved.
    pub moved: Vec<PathBuf>,
}

impl Worktree {
    /// Returns what the agent has staged. Call this before Woodward's own index changes. An index that the agent has
    /// broken stages nothing.
    pub(super) fn staged(&self, attempt: &SlotAttempt) -> Result<Staged> {
        let mut staged = Staged::default();
        // The agent's index began as a copy, with the same time.
        if files::modified(&self.place.private_git_dir().join("index")) == files::modified(&self.own_index()) {
            return Ok(staged);
        }
        let compare = ["diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=none"];
        let listing = self.ask_private_git()?.args(compare).args([attempt.start_tree.as_str(), "--"]).bytes();
        let listing = listing.unwrap_or_default();
        for [header, path] in Vec::from_iter(fields(&listing)).as_chunks().0 {
            let list = match header.last() {
                Some(b'A') => &mut staged.added,
                Some(b'D') => &mut staged.removed,
                _ if header.starts_with(b":160000 160000") => &mut staged.moved,
                _ => continue,
            };
            list.push(as_path(path).to_owned());
        }
        Ok(staged)
    }

    /// Follows `git rm --cached` for the files that are now ignored. Any other would only be added again.
    pub(super) fn untrack(&self, removed: &[PathBuf]) -> Result<()> {
        if removed.iter().any(|path| files::exists(&self.path().join(path))) {
            let mut ignored =
                self.git().args(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]).paths()?;
            ignored.retain(|path| removed.contains(path));
            self.git().args(["update-index", "--force-remove", "-z", "--stdin"]).input_paths(ignored).run()?;
        }
        Ok(())
    }

    /// Returns the wanted files that `tree` has as they were at the start, though a stash or a branch of the agent's
    /// changes them.
    pub(super) fn set_aside(
        &self,
        attempt: &SlotAttempt,
        tree: &Oid,
        wanted: &[PathPattern],
    ) -> Result<BTreeMap<PathBuf, TreeEntry>> {
        let (repo, mut found) = (&self.place.repo, BTreeMap::new());
        // The one folder that is there from the start is `info`.
        if wanted.is_empty() || files::children(&self.place.private_git_dir(), Path::new("objects")).len() < 2 {
            return Ok(found);
        }
        let in_files: HashSet<_> =
            repo.differences(&attempt.start_tree, tree)?.into_iter().map(|one| one.path).collect();
        for commit in self.stray_commits()? {
            let changes_since = |start: &Oid| {
                let compare = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=AM"];
                self.ask_private_git()?.args(compare).args([start.as_str(), &commit, "--"]).paths()
            };
            let from_base = changes_since(&attempt.base)?;
            for path in changes_since(&attempt.start_tree)? {
                let name = path_text(&path);
                if from_base.contains(&path) && !in_files.contains(&path) && any_covers(wanted, &name) {
                    let read = self.ask_private_git()?.args(["cat-file", "blob", &format!("{commit}:{name}")]).bytes();
                    found.extend(
                        read.ok().map(|content| repo.write_file(content)).transpose()?.map(|entry| (path, entry)),
                    );
                }
            }
        }
        Ok(found)
    }

    /// Returns the agent's own commits that a stash, a branch or another worktree holds, and its HEAD does not.
    fn stray_commits(&self) -> Result<Vec<String>> {
        let list =
            |args: &[&str]| Ok::<_, crate::GitError>(self.ask_private_git()?.args(args).text().unwrap_or_default());
        let stashes = list(&["rev-list", "--walk-reflogs", "refs/stash", "--"])?;
        let strays =
            list(&[&["rev-list", "--all"][..], &Vec::from_iter(stashes.lines()), &["--not", "HEAD", "--"]].concat())?;
        let known =
            self.place.repo.git().args(["cat-file", "--batch-check=%(objectname)"]).input(strays + "\n").bytes()?;
        let missing = lossy(&known)
            .lines()
            .filter_map(|line| Some(line.strip_suffix(" missing")?.to_owned()))
            .collect::<Vec<_>>();
        // The newest comes last, so that its content is what is kept.
        Ok(missing.into_iter().filter(|commit| Oid::parse(commit).is_ok()).rev().collect())
    }
}
