//! The places where hidden tests cannot lie.

use woodward_config::Settings;
use woodward_proto::SETTINGS_FILE;

use super::Project;
use crate::error::{Error, IoContext, Result};

impl Project {
    /// Refuses a folder of hidden tests that agents would find in their worktrees, or that holds what they need.
    pub fn check_hidden_tests(&self, settings: &Settings) -> Result<()> {
        let Some(written) = &settings.hidden_tests else { return Ok(()) };
        let real = |path| woodward_link::resolve(path).cannot("resolve", path);
        let (folder, root) = (real(written)?, real(&self.root)?);
        let refuse = |why: &str| {
            let hint =
                format!("move them to a folder of their own outside the repository, and name that in {SETTINGS_FILE}");
            Err(Error::usage(format!("the hidden tests cannot lie in {}: {why}", folder.display())).with_hint(hint))
        };
        if root.starts_with(&folder) || real(&self.worktree_dir)?.starts_with(&folder) {
            return refuse("that folder holds the repository or its worktrees");
        }
        let Ok(inside) = folder.strip_prefix(&root) else { return Ok(()) };
        let target = self.known_target().map(|target| woodward_git::branch_ref(self.branch_for(&target)));
        // A branch that does not exist yet tracks nothing.
        let revisions = target.into_iter().chain(["HEAD".to_owned()]);
        let mut tracked = revisions.flat_map(|revision| self.repo.files(revision).unwrap_or_default());
        match tracked.find(|file| std::path::Path::new(file).starts_with(inside)) {
            Some(file) => refuse(&format!("git tracks {file}, so every agent could read it")),
            None => Ok(()),
        }
    }
}
