//! The git remote through which the machines of a cluster exchange work, and on which the target lives.
//!
//! | Ref on the remote | Holds |
//! |---|---|
//! | `refs/woodward/work/<ticket>/<commit>` | A snapshot or a candidate. It never moves, so a late push harms nobody. |
//! | `refs/heads/woodward/<ticket>` | The last snapshot, for people and `external` agents |
//! | `refs/woodward/fence/<project>` | A commit that every landing replaces |
//! | `refs/woodward/project/<project>` | The mark: a commit that no other repository has, not even a fork |

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use woodward_proto::{Candidate, Oid, TicketId};

use crate::{
    GitError, Repo, Result,
    command::{Git, parse_oid},
    files::{self, FileLock},
    identity::mark_ref,
    repo::branch_ref,
};

/// This clone's copy of the remote's target. Wherever a branch is asked for, it can stand in.
pub const MIRROR: &str = "refs/woodward/target";
const WORK: &str = "refs/woodward/work/";
const BRANCHES: &str = "refs/heads/woodward/";
/// A dead connection is given up after this long. Each time-out in a row doubles the limit, so a large transfer gets
/// through.
const FIRST_LIMIT: Duration = Duration::from_secs(30);
const MAX_LISTING_BYTES: usize = 64 << 20;
const REFS_PER_PUSH: usize = 200;

#[derive(Debug, Clone)]
pub struct Remote {
    repo: Repo,
    name: String,
    timeouts: Arc<AtomicU32>,
}

impl Remote {
    /// Checks that the remote is set, and contacts nobody.
    pub fn open(repo: &Repo, name: &str) -> Result<Self> {
        match repo.git().args(["config", "--get", &format!("remote.{name}.url")]).answer()? {
            (true, _) => Ok(Self { repo: repo.clone(), name: name.to_owned(), timeouts: Arc::default() }),
            (false, _) => Err(GitError::NoRemote(name.to_owned())),
        }
    }

    /// Brings [`MIRROR`] up to date.
    pub fn fetch_target(&self, target: &str) -> Result<()> {
        self.fetch(&format!("+{}:{MIRROR}", branch_ref(target)), &self.lock()?)
    }

    /// Fetches the commit, unless this clone has it. It must be on the target, or have been shared.
    pub fn obtain(&self, target: &str, commit: &Oid) -> Result<()> {
        let lock = self.lock()?;
        if self.has(commit)? {
            return Ok(());
        }
        // Some servers give only the tip of a ref by its id.
        self.fetch(commit.as_str(), &lock).or_else(|error| {
            self.fetch(&format!("+{}:{MIRROR}", branch_ref(target)), &lock)?;
            match error {
                _ if self.has(commit)? => Ok(()),
                GitError::Failed { output, .. } => Err(GitError::NotShared { commit: commit.to_string(), output }),
                error => Err(error),
            }
        })
    }

    pub fn has(&self, commit: &Oid) -> Result<bool> {
        self.repo.has_commit(commit)
    }

    /// Lets every machine obtain the commit, until the ticket's refs are deleted.
    pub fn share(&self, ticket: &TicketId, commit: &Oid) -> Result<()> {
        self.push(&[], &[kept(ticket, commit)])
    }

    /// Works as [`Self::share`] does, and points the ticket's branch at the commit.
    pub fn share_as_branch(&self, ticket: &TicketId, commit: &Oid) -> Result<()> {
        self.push(&[], &[kept(ticket, commit), format!("+{commit}:{}", branch_ref(&ticket.branch()))])
    }

    /// Sets this clone's branch of the ticket to the remote's.
    pub fn fetch_branch(&self, ticket: &TicketId) -> Result<()> {
        self.fetch(&format!("+{0}:{0}", branch_ref(&ticket.branch())), &self.lock()?)
    }

    /// Returns the tickets' refs on the remote, under each ticket's slug.
    pub fn ticket_refs(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let mut refs: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, _) in self.list(&[&format!("{WORK}*"), &format!("{BRANCHES}*")])? {
            let of_work = name.strip_prefix(WORK).and_then(|rest| Some(rest.split_once('/')?.0));
            if let Some(slug) = of_work.or_else(|| name.strip_prefix(BRANCHES)) {
                refs.entry(slug.to_owned()).or_default().push(name.clone());
            }
        }
        Ok(refs)
    }

    pub fn delete_refs(&self, names: &[String]) -> Result<()> {
        let deletions: Vec<_> = names.iter().map(|name| format!(":{name}")).collect();
        deletions.chunks(REFS_PER_PUSH).try_for_each(|some| self.push(&[], some))
    }

    /// Returns the remote's mark, of which this clone then keeps a copy.
    pub fn fetch_mark(&self, project: &str) -> Result<Option<Oid>> {
        let name = mark_ref(project);
        if self.list(&[&name])?.is_empty() {
            return Ok(None);
        }
        self.fetch(&format!("+{name}:{name}"), &self.lock()?)?;
        self.repo.mark(project)
    }

    /// Marks the remote, unless it has a mark. Of two that do so at once, one fails.
    pub fn ensure_mark(&self, project: &str, unique: &str) -> Result<Oid> {
        if let Some(mark) = self.fetch_mark(project)? {
            return Ok(mark);
        }
        let (empty, label) = (self.repo.git().arg("mktree").input("").oid()?, format!("Mark {unique}"));
        let mark = self.repo.git().args(["commit-tree", "--no-gpg-sign", "-m", &label, empty.as_str()]).oid()?;
        self.push(&[], &[format!("{mark}:{}", mark_ref(project))])?;
        self.repo.git().args(["update-ref", &mark_ref(project), mark.as_str()]).run().map(|()| mark)
    }

    /// Gives the mark back to a remote that has lost it, as in a move to another server.
    pub fn restore_mark(&self, project: &str) -> Result<()> {
        let name = mark_ref(project);
        match self.repo.mark(project)? {
            Some(mark) if !self.list(&[&name])?.contains(&(name.clone(), mark.clone())) => {
                self.push(&[], &[format!("+{mark}:{name}")])
            }
            _ => Ok(()),
        }
    }

    /// Returns where the project's fence stands.
    pub fn fence(&self, project: &str) -> Result<Option<Oid>> {
        let wanted = fence_ref(project);
        Ok(self.list(&[&wanted])?.into_iter().find(|(name, _)| *name == wanted).map(|(_, commit)| commit))
    }

    /// Moves the fence from where it was `seen` to a commit that the unique `label` makes new, and gives that. With a
    /// landing, the same atomic push moves the target from the candidate's base to its commit.
    ///
    /// Once the fence has moved, the remote refuses every push that was made before, however long it was under way.
    pub fn move_fence(
        &self,
        project: &str,
        seen: Option<&Oid>,
        label: &str,
        landing: Option<(&str, &Candidate)>,
    ) -> Result<Oid> {
        let empty = self.repo.git().arg("mktree").input("").oid()?;
        let next = self.repo.git().args(["commit-tree", "--no-gpg-sign", "-m", label, empty.as_str()]).oid()?;
        let mut moves = vec![(fence_ref(project), seen, &next)];
        moves.extend(landing.map(|(target, candidate)| (branch_ref(target), Some(&candidate.base), &candidate.commit)));
        let leases =
            moves.iter().map(|(name, from, _)| format!("--force-with-lease={name}:{}", from.map_or("", Oid::as_str)));
        let options: Vec<_> = leases.chain(["--atomic".to_owned()]).collect();
        self.push(&options, &moves.iter().map(|(name, _, to)| format!("{to}:{name}")).collect::<Vec<_>>())?;
        if let Some((_, candidate)) = landing {
            // A fetch that began before the push must not put the mirror back afterwards.
            let _lock = self.lock()?;
            self.repo.git().args(["update-ref", MIRROR, candidate.commit.as_str()]).run()?;
        }
        Ok(next)
    }

    /// Takes the remote's lock. The holder sees no half of a fetch, and knows that git's own lock on the mirror is
    /// stale.
    fn lock(&self) -> Result<FileLock> {
        let lock = FileLock::take(&self.repo.common_dir().join("woodward-fetch.flock"))?;
        files::remove(&self.repo.common_dir().join(format!("{MIRROR}.lock")))?;
        Ok(lock)
    }

    fn fetch(&self, what: &str, lock: &FileLock) -> Result<()> {
        let only_that = ["--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
        let git = self.repo.git().args(["fetch", "--quiet"]).args(only_that).args(["--", &self.name, what]);
        self.run(git.holding(lock)?).map(drop)
    }

    fn push(&self, options: &[String], refspecs: &[String]) -> Result<()> {
        let git = self.repo.git().args(["push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"]);
        self.run(git.args(options).args(["--", &self.name]).args(refspecs)).map(drop)
    }

    fn list(&self, patterns: &[&str]) -> Result<Vec<(String, Oid)>> {
        let listing = self.run(self.repo.git().args(["ls-remote", "--", &self.name]).args(patterns))?;
        let rows = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(rows.filter_map(|(commit, name)| Some((name.to_owned(), parse_oid(commit).ok()?))).collect())
    }

    fn run(&self, git: Git) -> Result<String> {
        let timeouts = self.timeouts.load(Ordering::Relaxed);
        let result = git.within_and_up_to(FIRST_LIMIT * (1 << timeouts.min(7)), MAX_LISTING_BYTES);
        let has_timed_out = matches!(result, Err(GitError::TimedOut { .. }));
        self.timeouts.store(if has_timed_out { timeouts + 1 } else { 0 }, Ordering::Relaxed);
        result
    }
}

fn kept(ticket: &TicketId, commit: &Oid) -> String {
    format!("{commit}:{WORK}{}/{commit}", ticket.slug())
}

fn fence_ref(project: &str) -> String {
    format!("refs/woodward/fence/{project}")
}
