//! Notices that a ticket which has not started was deleted from its file.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io::{ErrorKind, Read},
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, Instant},
};

use woodward_backlog::{Contents, Context, limits::MAX_FILE_BYTES};
use woodward_core::{Engine, Input};
use woodward_git::{GitError, Repo};
use woodward_proto::{Provenance, TicketId};

use crate::project::live::LiveProject;

/// With a very large backlog the looks are spaced out, to take no more than this share of the time.
const MAX_SHARE: u32 = 20;
/// How long git's answer about a missing ticket holds while no file changes.
const ASK_GIT_EVERY: Duration = Duration::from_secs(5);
/// An editor empties a file before it writes it, and git changes the files before it names the new branch.
const SETTLING: Duration = Duration::from_millis(100);
const MAX_SETTLINGS: usize = 20;

/// A stamp changes whenever its file does, and is None if the file cannot be examined.
type FileStamp = Option<(u64, u64, i64, i64)>;

#[derive(Default)]
pub(crate) struct DeletionWatch {
    /// The contents are None for a file that says nothing about its tickets.
    files: HashMap<String, (FileStamp, Option<Contents>)>,
    /// The tickets that the checkout lacks, for whatever reason.
    missing: BTreeSet<TicketId>,
    /// What the engine was last told.
    deleted: Option<BTreeSet<TicketId>>,
    next_look: Option<Instant>,
    asked_git: Option<Instant>,
}

impl DeletionWatch {
    /// Gives the deleted tickets, if they have changed. The call blocks, so that a ticket cannot start between its
    /// deletion and the news of it.
    pub fn poll(&mut self, live: &LiveProject, engine: &Engine) -> Option<Input> {
        if self.next_look.is_some_and(|next| Instant::now() < next) {
            return None;
        }
        let settings = live.settings();
        let context = Context { own_roles: &settings.policy.own_roles, root: &live.project.root };
        let mut deleted = self.look(live, engine, &context)?;
        if deleted.iter().any(|id| !self.was_deleted(id)) {
            let lock = live.project.repo.common_dir().join("index.lock");
            for _ in 0..MAX_SETTLINGS {
                std::thread::sleep(SETTLING);
                if !lock.exists() {
                    break;
                }
            }
            self.asked_git = None;
            deleted = self.look(live, engine, &context)?;
        }
        (self.deleted.replace(deleted.clone()).as_ref() != Some(&deleted)).then_some(Input::Deleted(deleted))
    }

    fn was_deleted(&self, id: &TicketId) -> bool {
        self.deleted.as_ref().is_some_and(|deleted| deleted.contains(id))
    }

    /// Finds the deleted tickets. Gives None if nothing has changed, or if git cannot tell just now.
    fn look(&mut self, live: &LiveProject, engine: &Engine, context: &Context) -> Option<BTreeSet<TicketId>> {
        let (start, mut reading, mut has_changed) = (Instant::now(), Duration::ZERO, false);
        let (mut earlier, mut missing) = (std::mem::take(&mut self.files), Vec::new());
        for (id, written) in engine.filed_tickets() {
            let Some(file) = &written.file else { continue };
            if !self.files.contains_key(file) {
                let stamp = stamp(&context.root.join(file));
                let known = earlier.remove(file).filter(|(known, _)| *known == stamp).unwrap_or_else(|| {
                    let began = Instant::now();
                    let contents = read(file, context);
                    (reading, has_changed) = (reading + began.elapsed(), true);
                    (stamp, contents)
                });
                self.files.insert(file.clone(), known);
            }
            let is_there = self.files[file].1.as_ref().and_then(|contents| contents.holds(written));
            if !is_there.unwrap_or_else(|| !self.was_deleted(id)) {
                missing.push((id, written));
            }
        }
        // A look at a small backlog costs so little that it is never left out.
        let cost = start.elapsed().saturating_sub(reading);
        let is_large = self.files.len() > 20 || engine.filed_tickets().size_hint().1 > Some(1000);
        self.next_look = is_large.then(|| Instant::now() + (cost * MAX_SHARE).min(ASK_GIT_EVERY));

        let ids: BTreeSet<_> = missing.iter().map(|(id, _)| (*id).clone()).collect();
        if !has_changed && ids == self.missing && self.asked_git.is_some_and(|last| last.elapsed() < ASK_GIT_EVERY) {
            return None;
        }
        (self.missing, self.asked_git) = (ids, Some(Instant::now()));
        if missing.is_empty() {
            return Some(BTreeSet::new());
        }
        let mut elsewhere = OtherRevisions::new(&live.target, context).ok()?;
        Some(missing.into_iter().filter(|(_, written)| !elsewhere.keeps(written)).map(|(id, _)| id.clone()).collect())
    }
}

fn stamp(path: &Path) -> FileStamp {
    fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

fn read(file: &str, context: &Context) -> Option<Contents> {
    let (path, mut bytes) = (context.root.join(file), Vec::new());
    match path.metadata() {
        // A file outside the repository may have been made only to hand the tickets over.
        Err(error) => {
            return (error.kind() == ErrorKind::NotFound && Path::new(file).is_relative()).then(Contents::default);
        }
        Ok(found) if !found.is_file() => return None,
        Ok(_) => {}
    }
    File::open(path).and_then(|open| open.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)).ok()?;
    Some(Contents::read(file, &bytes, context))
}

/// Where git keeps a ticket that has left the checkout without being deleted: on another branch, or in a stash.
struct OtherRevisions<'a> {
    repo: Repo,
    target: &'a str,
    context: &'a Context<'a>,
    current: Option<String>,
    stashes: Vec<String>,
    /// The key is a revision and a file.
    versions: HashMap<(String, String), Contents>,
    is_merged: HashMap<String, bool>,
}

impl<'a> OtherRevisions<'a> {
    fn new(target: &'a str, context: &'a Context<'a>) -> Result<Self, GitError> {
        let repo = Repo::discover(context.root)?;
        let (current, stashes) = (repo.current_branch()?, repo.stashes()?.iter().map(ToString::to_string).collect());
        Ok(Self { repo, target, context, current, stashes, versions: HashMap::new(), is_merged: HashMap::new() })
    }

    fn keeps(&mut self, ticket: &Provenance) -> bool {
        let Some(file) = ticket.file_in_repository() else { return false };
        let home = ticket.branch.as_deref().unwrap_or(self.target);
        let is_on_target = self.current.as_deref() == Some(self.target);
        let is_at_home = self.current.as_deref() == Some(home) || (is_on_target && self.is_merged(home));
        let mut branches = Vec::new();
        if !is_at_home {
            branches.extend([home, self.target].map(|branch| format!("refs/heads/{branch}")));
        }
        let stashes = self.stashes.clone();
        let mut holds = |revision: &str| self.holds(revision, file, ticket);
        // A stash has every file, but has taken away only what the commit under it lacks.
        let is_stashed = |holds: &mut dyn FnMut(&str) -> bool, stash: &String| {
            holds(&format!("{stash}^3")) || (holds(stash) && !holds(&format!("{stash}^1")))
        };
        branches.iter().any(|branch| holds(branch))
            || (stashes.iter().any(|stash| is_stashed(&mut holds, stash)) && !holds("HEAD"))
    }

    fn is_merged(&mut self, branch: &str) -> bool {
        let ask = || {
            self.repo
                .tip(branch)
                .ok()
                .flatten()
                .is_some_and(|tip| self.repo.contains(self.target, &tip).unwrap_or(false))
        };
        *self.is_merged.entry(branch.to_owned()).or_insert_with(ask)
    }

    fn holds(&mut self, revision: &str, file: &str, ticket: &Provenance) -> bool {
        let read = || {
            let bytes = self.repo.read_file(revision, file).ok().flatten();
            bytes.map(|bytes| Contents::read(file, &bytes, self.context)).unwrap_or_default()
        };
        self.versions.entry((revision.to_owned(), file.to_owned())).or_insert_with(read).holds(ticket) == Some(true)
    }
}
