//! Makes the commit that would land, and moves the target to it.

mod advance;
mod checkout;
mod hooks;
mod index_locks;
mod remote;
mod torn;
mod transaction;

use woodward_proto::{Built, Candidate, Oid, Site, TicketId, Work};

use crate::{GitError, Repo, Result, merge::merge, objects::Commit};

#[derive(Debug, Clone)]
pub struct Landing {
    repo: Repo,
    site: Site,
}

/// What the user's configuration asks of a commit.
struct CommitConfig {
    signs: bool,
    hooks: Option<hooks::Hooks>,
}

impl Landing {
    pub fn new(repo: Repo, site: Site) -> Self {
        Self { repo, site }
    }

    /// Returns a commit on the ticket's branch that its work lacks. If git cannot tell, the branch is not deleted
    /// either.
    pub fn outside_commit(&self, ticket: &TicketId) -> Option<Oid> {
        self.repo.outside_commit(ticket, &self.site.target).ok().flatten()
    }

    /// Builds the work as one commit on `onto`, or on the target's tip, under the user's identity, hooks and signing.
    pub fn build(&self, work: &Work, onto: Option<&Oid>, message: &str, allow_empty: bool) -> Built {
        self.try_build(work, onto, message, allow_empty)
            .unwrap_or_else(|error| Built::Failed { reason: error.reason() })
    }

    fn try_build(&self, work: &Work, onto: Option<&Oid>, message: &str, allow_empty: bool) -> Result<Built> {
        let base = onto.map_or_else(|| self.repo.target_tip(&self.site.target), |commit| self.repo.commit(commit))?;
        let merged = merge(&self.repo, work, &base)?;
        if !merged.conflicts.is_empty() {
            return Ok(Built::Conflict { base: base.id, files: merged.conflicts });
        }
        let is_refused = |tree: &Oid| *tree == base.tree && !allow_empty;
        if is_refused(&merged.tree) {
            return Ok(Built::Empty { base: base.id });
        }
        let message = format!("{}\n", message.replace('\0', "").trim_end());
        let CommitConfig { signs, hooks } = self.commit_config()?;
        let Some(hooks) = hooks else {
            return self.commit_tree(&base.id, &merged.tree, &message, signs).map(Built::Candidate);
        };
        Ok(match self.commit_with_hooks(&hooks, &base.id, &merged.tree, &message, signs)? {
            Built::Candidate(candidate) if is_refused(&candidate.tree) => Built::Empty { base: base.id },
            built => built,
        })
    }

    fn commit_config(&self) -> Result<CommitConfig> {
        let keys = r"^(commit\.gpgsign|core\.hookspath|hook\..*\.event)$";
        let (_, listing) =
            self.repo.git_as_configured().args(["config", "--type=bool-or-str", "--get-regexp", keys]).answer()?;
        let listing = String::from_utf8_lossy(&listing);
        let sign = listing.lines().rev().find_map(|line| line.strip_prefix("commit.gpgsign "));
        Ok(CommitConfig { signs: sign == Some("true"), hooks: hooks::Hooks::find(&self.repo, &listing)? })
    }

    fn commit_tree(&self, base: &Oid, tree: &Oid, message: &str, signs: bool) -> Result<Candidate> {
        let git = self.repo.git().args(["commit-tree", "-p", base.as_str(), tree.as_str()]);
        let commit = if signs {
            // The signing program may wait for a passphrase that nobody is there to give.
            let output = git.args(["-S", "-m", message]).within(self.site.command_timeout)?;
            output
                .lines()
                .rev()
                .find_map(|line| Oid::parse(line).ok())
                .ok_or_else(|| GitError::Unexpected(output.clone()))?
        } else {
            git.input(message).oid()?
        };
        self.repo.recent.remember(Commit { id: commit.clone(), tree: tree.clone() });
        Ok(Candidate { base: base.clone(), commit, tree: tree.clone() })
    }
}
