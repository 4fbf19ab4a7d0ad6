//! What a ticket's author has changed between two versions of its work.

use woodward_proto::Work;

use crate::{Repo, Result, command::lossy, merge::merge};

impl Repo {
    /// Returns the patch from `old` to `new`. The old work is first moved to the new one's base, so that what other
    /// tickets landed in between is not in it.
    pub fn delta(&self, old: &Work, new: &Work) -> Result<String> {
        let moved = merge(self, old, &self.commit(&new.base)?)?.tree;
        let diff = ["diff-tree", "-r", "-p", "--no-ext-diff", "--no-textconv", moved.as_str(), new.tree.as_str(), "--"];
        Ok(lossy(&self.git().args(diff).bytes()?))
    }
}
