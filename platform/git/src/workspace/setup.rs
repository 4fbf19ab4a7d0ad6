//! What the caller needs in order to run the user's `setup` in a workspace.

use super::Workspace;
use crate::{Result, SetUp, files};

impl Workspace {
    /// Returns whether the caller must run `site.setup`, then call [`Self::record_setup`], before an agent or a check
    /// begins. Until then the slot's files do not count as work that a crash must keep.
    pub fn needs_setup(&self) -> bool {
        self.due_setup.is_some() && self.has_been_set_up.get().is_none()
    }

    /// Returns whether the setup that is due finds the packages of an earlier one.
    pub fn has_kept_packages(&self) -> bool {
        self.due_setup.as_ref().is_some_and(|due| due.removed_products.is_some())
    }

    /// Returns whether everything else that the earlier setup had made is there again.
    pub fn has_rebuilt_products(&self) -> bool {
        let mut products = self.due_setup.iter().flat_map(|due| due.removed_products.iter().flatten());
        products.all(|product| files::exists(&self.worktree.path().join(product)))
    }

    /// Makes the worktree as a new one would be, for another try of the setup.
    pub fn clear(&self) -> Result<()> {
        self.worktree.clear(&self.start_tree, &self.worktree.place.lock()?)
    }

    /// Works as [`Self::clear`] does, but leaves out the ticket's work, which [`Self::record_setup`] puts back.
    pub fn clear_to_base(&self) -> Result<()> {
        let place = &self.worktree.place;
        let revision = if self.is_commit { format!("{}^", self.base) } else { self.base.to_string() };
        let base = place.repo.git().args(["rev-parse", "--verify", &revision]).oid()?;
        self.worktree.clear(&base, &place.lock()?)
    }

    /// Records how setup ended. What setup left stays in the slot, and out of every snapshot.
    pub fn record_setup(&self, how: SetUp) -> Result<()> {
        let Some(due) = self.due_setup.as_ref().filter(|_| self.needs_setup()) else { return Ok(()) };
        self.worktree.record_setup(&due.setup_inputs, how, &self.start_tree, &self.worktree.place.lock()?)?;
        if how != SetUp::Failed {
            self.has_been_set_up.get_or_init(|| ());
        }
        Ok(())
    }
}
