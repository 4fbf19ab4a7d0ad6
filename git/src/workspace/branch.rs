//! The ticket's branch: it keeps the work alive, and is how an agent on another machine takes part.

use woodward_proto::{Oid, TicketId, Work};

use super::Workspace;
use crate::{
    Repo, Result,
    repo::branch_ref,
    slot::{Attempt, Place},
};

impl Attempt {
    /// The tree as one commit on the base. Unchanged work keeps its commit.
    pub(super) fn commit(&self, repo: &Repo, tree: &Oid) -> Result<Work> {
        match &self.from {
            Some(work) if work.base == self.base && work.tree == *tree => Ok(work.clone()),
            _ => repo.commit_work(&self.base, tree, &format!("Work on {}", self.ticket)),
        }
    }
}

pub(super) fn move_to(place: &Place, ticket: &TicketId, work: &Work) -> Result<()> {
    place.repo.set_ref(&branch_ref(&ticket.branch()), &work.commit)?;
    place.update_marker(|marker| {
        if let Some(attempt) = &mut marker.attempt {
            (attempt.branch_at, attempt.saved_tree) = (Some(work.commit.clone()), Some(work.tree.clone()));
        }
    })?;
    Ok(())
}

impl Workspace {
    /// Points the ticket's branch at the start of this attempt, for an external agent to fetch and push. Once an
    /// attempt has put the branch somewhere it is left there, so that a push survives a crash.
    pub fn publish_branch(&self) -> Result<()> {
        let (worktree, attempt, _lock) = self.reopen()?;
        let place = &worktree.place;
        if place.marker()?.attempt.is_some_and(|current| current.saved_tree.is_some()) {
            return Ok(());
        }
        move_to(place, &attempt.ticket, &attempt.commit(&place.repo, &attempt.start_tree)?)
    }

    /// Takes over the files of the ticket's branch, if someone has moved it during this attempt.
    pub fn adopt_pushed_branch(&self) -> Result<bool> {
        let (worktree, attempt, lock) = self.reopen()?;
        let place = &worktree.place;
        let Some(current) = place.marker()?.attempt else { return Ok(false) };
        let [tip] = place.repo.tips([&attempt.ticket.branch()])?;
        let Some(pushed) = tip.filter(|tip| Some(&tip.id) != current.branch_at.as_ref()) else { return Ok(false) };
        worktree.check_out(&pushed.tree, &lock)?;
        // The pushed files now count as edits in the worktree, so the same rules keep ignored and copied ones out.
        worktree.rewind_index(&attempt.start_tree)?;
        Ok(true)
    }
}
