//! Files of the user's checkout that a full disk or a kill left half written. They are Woodward's to take back.

use std::{
    fs,
    path::{Path, PathBuf},
};

use woodward_proto::{Candidate, Oid};

use super::{Landing, checkout::UserCheckout};
use crate::{
    GitError, Result,
    command::Git,
    error::At,
    files,
    objects::{Difference, TreeEntry},
};

impl Landing {
    /// Returns the note that names the update from before its first file is written until its last one is. Without this
    /// proof, a short file is the user's edit.
    fn update_note(&self) -> PathBuf {
        self.repo.common_dir().join("woodward-updating")
    }

    pub(super) fn noting_update(&self, candidate: &Candidate, update: impl FnOnce() -> Result<()>) -> Result<()> {
        let note = self.update_note();
        fs::write(&note, format!("{} {}", candidate.base, candidate.commit)).at(&note)?;
        update()?;
        files::remove(&note)
    }

    pub(super) fn take_back_torn_files(&self, checkouts: &[UserCheckout]) -> Result<()> {
        for (root, path) in self.torn_files(checkouts)? {
            files::remove(&root.join(&path))?;
            // The index lacks a file that was being added.
            Git::plumbing(root).args(["checkout-index", "--quiet", "--"]).arg(&path).answer()?;
        }
        if let Some((root, path)) =
            self.torn_files(checkouts)?.iter().find(|(root, path)| files::exists(&root.join(path)))
        {
            let output = format!("{} cannot be written whole; is its disk full?", root.join(path).display());
            return Err(GitError::Failed { command: "git checkout-index".to_owned(), output });
        }
        files::remove(&self.update_note())
    }

    /// Lists the half-written files, each with the root of its checkout.
    pub(super) fn torn_files<'a>(&self, checkouts: &'a [UserCheckout]) -> Result<Vec<(&'a Path, PathBuf)>> {
        let (note, mut torn) = (fs::read_to_string(self.update_note()).unwrap_or_default(), Vec::new());
        if let Some((Ok(base), Ok(commit))) = note.split_once(' ').map(|(from, to)| (Oid::parse(from), Oid::parse(to)))
            && !self.repo.contains(&self.site.target, &commit)?
            // The candidate may have been pruned since.
            && let Ok(differences) = self.repo.differences(&base, &commit)
        {
            for (checkout, difference) in checkouts.iter().flat_map(|one| differences.iter().map(move |of| (one, of))) {
                if self.is_torn(&checkout.root, difference)? {
                    torn.push((checkout.root.as_path(), difference.path.clone()));
                }
            }
        }
        Ok(torn)
    }

    /// Returns whether the file is missing, or is a mere beginning of the candidate's: no byte of the user's is lost
    /// with such a file.
    fn is_torn(&self, root: &Path, difference: &Difference) -> Result<bool> {
        let path = root.join(&difference.path);
        if !difference.new.as_ref().is_some_and(TreeEntry::is_file)
            || files::blocking_parent(root, &difference.path).is_some()
        {
            return Ok(false);
        }
        let Ok(found) = path.symlink_metadata() else { return Ok(difference.old.is_some()) };
        if !found.is_file() || files::modified(&path) < files::modified(&self.update_note()) {
            return Ok(false);
        }
        let content = |entry: &Option<TreeEntry>| {
            let ids: Vec<_> = entry.iter().filter(|entry| entry.is_file()).map(|entry| entry.id.to_string()).collect();
            self.repo.blobs(&ids).map(|mut blobs| blobs.pop().flatten())
        };
        let (written, whole) = (fs::read(&path).at(&path)?, content(&difference.new)?.unwrap_or_default());
        Ok(written.len() < whole.len() && whole.starts_with(&written) && content(&difference.old)? != Some(written))
    }
}
