//! The ticket's branch: it keeps the work alive, and is how an agent on another machine takes part.

use woodward_proto::{Oid, TicketId, Work};

use super::Workspace;
use crate::{
    Repo, Result,
    repo::{branch_ref, kept_ref},
    slot::{SlotAttempt, SlotLocation, Worktree},
};

impl SlotAttempt {
    /// Returns the tree as one commit on the base. Unchanged work keeps its commit.
    pub(super) fn commit(&self, repo: &Repo, tree: &Oid) -> Result<Work> {
        match &self.from {
            Some(work) if work.base == self.base && work.tree == *tree => Ok(work.clone()),
            _ => repo.commit_work(&self.base, tree, &format!("Work on {}", self.ticket)),
        }
    }
}

/// Puts the work on the ticket's branch. While that holds somebody else's commits, the work gets a ref of its own.
pub(super) fn move_to(worktree: &Worktree, ticket: &TicketId, work: &Work) -> Result<()> {
    let (place, name) = (&worktree.place, branch_ref(&ticket.branch()));
    let swap = || {
        let expected = place.marker()?.attempt.and_then(|attempt| attempt.branch_at);
        place.repo.swap_ref(&name, &work.commit, expected.as_ref())
    };
    let is_moved = swap().is_ok() || (claim(worktree, ticket)? && swap().map(|()| true)?);
    if !is_moved {
        place.repo.set_ref(&kept_ref(ticket, &work.tree), &work.commit)?;
    }
    place.update_marker(|marker| {
        if let Some(attempt) = &mut marker.attempt {
            attempt.saved_tree = Some(work.tree.clone());
            if is_moved {
                attempt.branch_at = Some(work.commit.clone());
            }
        }
    })?;
    Ok(())
}

/// Notes that the branch may be moved from where it is, unless somebody else has committed there. An agent's own
/// commits are known by the worktree's HEAD, and their files are in the worktree.
pub(super) fn claim(worktree: &Worktree, ticket: &TicketId) -> Result<bool> {
    let place = &worktree.place;
    let tip = place.repo.tip(&ticket.branch())?;
    if let Some(commit) = place.repo.outside_commit(ticket, &place.site.target)?
        && worktree.git().args(["merge-base", "--is-ancestor", commit.as_str(), "HEAD"]).run().is_err()
    {
        return Ok(false);
    }
    note_tip(place, tip).map(|()| true)
}

fn note_tip(place: &SlotLocation, tip: Option<Oid>) -> Result<()> {
    place
        .update_marker(|marker| marker.attempt.iter_mut().for_each(|attempt| attempt.branch_at.clone_from(&tip)))
        .map(drop)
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
        move_to(&worktree, &attempt.ticket, &attempt.commit(&place.repo, &attempt.start_tree)?)
    }

    /// Takes over the files of the ticket's branch, if someone has moved it during this attempt.
    pub fn adopt_pushed_branch(&self) -> Result<bool> {
        let (worktree, attempt, lock) = self.reopen()?;
        let place = &worktree.place;
        let Some(current) = place.marker()?.attempt else { return Ok(false) };
        let [tip] = place.repo.tips([&attempt.ticket.branch()])?;
        let Some(pushed) = tip.filter(|tip| Some(&tip.id) != current.branch_at.as_ref()) else { return Ok(false) };
        worktree.check_out(&pushed.tree, &lock)?;
        worktree.follow_submodules(&lock)?;
        // The pushed files now count as edits in the worktree, so the same rules keep ignored and copied ones out.
        worktree.rewind_index(&attempt.start_tree)?;
        note_tip(place, Some(pushed.id)).map(|()| true)
    }
}
