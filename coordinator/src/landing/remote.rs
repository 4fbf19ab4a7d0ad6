//! The leader's side of the git remote. A remote that cannot be reached is waited for, and counts against no ticket.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use tokio::{
    sync::watch,
    time::{Instant, sleep},
};
use uuid::Uuid;
use woodward_core::BuildOrder;
use woodward_git::{GitError, Landing, MIRROR, Remote};
use woodward_proto::{Advanced, Board, Built, Candidate, Oid, Status, TicketId, one_line};

use super::local::build_here;
use crate::{
    cluster::term::Term,
    error::{Error, Result},
    project::live::LiveProject,
    util::blocking,
};

const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How soon a person's push to the target is noticed.
const FETCH_EVERY: Duration = Duration::from_secs(5);
const SWEEP_EVERY: Duration = Duration::from_mins(10);

pub(crate) struct RemoteTarget {
    pub(super) live: Arc<LiveProject>,
    term: Arc<Term>,
    /// Where this leader last put the fence.
    fence: tokio::sync::Mutex<Option<Oid>>,
    /// The target has been fetched in this term.
    is_current: watch::Sender<bool>,
    outage: Mutex<Option<String>>,
}

impl RemoteTarget {
    pub fn new(live: Arc<LiveProject>, term: Arc<Term>) -> Self {
        let (fence, is_current, outage) = Default::default();
        Self { live, term, fence, is_current, outage }
    }

    pub fn is_current(&self) -> bool {
        *self.is_current.borrow()
    }

    pub async fn await_current(&self) {
        let _ = self.is_current.subscribe().wait_for(|is_current| *is_current).await;
    }

    pub(crate) fn outage(&self) -> Option<String> {
        self.outage.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    async fn git<T: Send + 'static>(
        &self,
        step: impl FnOnce(&Remote, &str) -> Result<T, GitError> + Send + 'static,
    ) -> Result<T, GitError> {
        let (remote, target) = (self.term.cluster.remote.clone(), self.live.target.clone());
        blocking(move || step(&remote, &target)).await
    }

    async fn retry_git<T: Send + 'static>(
        &self,
        step: impl FnOnce(&Remote, &str) -> Result<T, GitError> + Clone + Send + 'static,
    ) -> T {
        let mut has_failed = false;
        loop {
            match self.git(step.clone()).await {
                Ok(value) => {
                    if has_failed {
                        self.set_outage(None);
                    }
                    return value;
                }
                Err(error) => self.pause_after(&error).await,
            }
            has_failed = true;
        }
    }

    async fn pause_after(&self, error: &GitError) {
        self.set_outage(Some(format!("landings wait for the git remote: {}", one_line(&error.to_string()))));
        sleep(RETRY_AFTER).await;
    }

    fn set_outage(&self, outage: Option<String>) {
        let mut known = self.outage.lock().unwrap_or_else(PoisonError::into_inner);
        if let (None, Some(new)) = (&*known, &outage) {
            tracing::warn!("{new}");
        }
        *known = outage;
    }

    /// Fetches the commit. An error means that the remote answers, and lacks the commit.
    async fn obtain(&self, commit: &Oid) -> Result<(), String> {
        let commit = commit.clone();
        self.retry_git(move |remote, target| match remote.obtain(target, &commit) {
            Err(error @ GitError::NotShared { .. }) => Ok(Err(Error::from(error).in_full())),
            obtained => obtained.map(Ok),
        })
        .await
    }

    /// Builds the candidate, and pushes it before the log hears of it, so that any host can check it and any leader
    /// land it.
    pub async fn build(&self, landing: Landing, order: &BuildOrder) -> Built {
        self.await_current().await;
        for commit in order.onto.iter().chain([order.reverts.as_ref().unwrap_or(&order.work.commit)]) {
            if let Err(reason) = self.obtain(commit).await {
                return Built::Failed { reason };
            }
        }
        let (ticket, order) = (order.ticket.clone(), order.clone());
        let built = blocking(move || build_here(&landing, &order)).await;
        let Built::Candidate(Candidate { commit, .. }) = built.clone() else { return built };
        // A remote that answers a fetch, and then fails the push again, has refused it.
        let shared = self.retry_git(move |remote, target| match remote.share(&ticket, &commit) {
            Ok(()) => Ok(Ok(())),
            Err(_) => remote.fetch_target(target).map(|()| remote.share(&ticket, &commit)),
        });
        shared.await.map_or_else(|error| Built::Failed { reason: Error::from(error).in_full() }, |()| built)
    }

    /// Moves the target. A try that fails ends only once the remote answers, so the second try tells a refusal from an
    /// outage.
    pub async fn advance(&self, candidate: &Candidate) -> Result<Advanced> {
        match self.try_advance(candidate).await? {
            Advanced::Failed { .. } => self.try_advance(candidate).await,
            advanced => Ok(advanced),
        }
    }

    /// Tries once to move the target. Any answer but `Landed` lets the core give the candidate up, while a push of it
    /// may still be under way: an earlier leader's, or this leader's that timed out. So the fence is moved first, and
    /// the target is looked at after.
    async fn try_advance(&self, candidate: &Candidate) -> Result<Advanced> {
        let reason = match self.obtain(&candidate.commit).await {
            Ok(()) => match self.move_fence(Some(candidate.clone())).await? {
                Ok(()) => return Ok(Advanced::Landed),
                Err(error) => error.to_string(),
            },
            Err(reason) => reason,
        };
        while let Err(error) = self.move_fence(None).await? {
            self.pause_after(&error).await;
        }
        self.set_outage(None);
        self.retry_git(Remote::fetch_target).await;
        let (repo, candidate) = (self.live.project.repo.clone(), candidate.clone());
        blocking(move || match repo.tip(MIRROR)? {
            _ if repo.contains(MIRROR, &candidate.commit)? => Ok(Advanced::Landed),
            Some(tip) if tip == candidate.base => Ok(Advanced::Failed { reason }),
            _ => Ok(Advanced::TargetMoved),
        })
        .await
    }

    /// Moves the fence, and confirms the lease after the fence was seen. So a deposed leader either learns that it is
    /// deposed, or saw the fence before its successor moved it, and then the remote refuses its push.
    async fn move_fence(&self, landing: Option<Candidate>) -> Result<Result<(), GitError>> {
        let (mut fence, project) = (self.fence.lock().await, self.live.project.settings.project.clone());
        let seen = match (fence.take(), project.clone()) {
            (None, project) => self.retry_git(move |remote, _| remote.fence(&project)).await,
            (own, _) => own,
        };
        self.term.confirm().await?;
        let moved = self.git(move |remote, target| {
            let landing = landing.as_ref().map(|candidate| (target, candidate));
            remote.move_fence(&project, seen.as_ref(), &format!("Fence {}", Uuid::new_v4()), landing)
        });
        Ok(moved.await.map(|moved| *fence = Some(moved)))
    }

    /// Deletes a landed ticket's refs. What this misses, the next sweep finds.
    pub async fn forget(&self, ticket: &TicketId) {
        let slug = ticket.slug();
        let _ = self
            .git(move |remote, _| remote.delete_refs(&remote.ticket_refs()?.remove(&slug).unwrap_or_default()))
            .await;
    }

    /// Follows the target, and clears away what late hosts pushed for tickets that have landed.
    pub async fn follow<F: Future<Output = Option<Board>>>(&self, board: impl Fn() -> F) -> Result<()> {
        let mut last_sweep = None::<Instant>;
        loop {
            self.retry_git(Remote::fetch_target).await;
            self.is_current.send_replace(true);
            if last_sweep.is_none_or(|last| last.elapsed() >= SWEEP_EVERY) {
                last_sweep = Some(Instant::now());
                if let Err(error) = self.sweep(board()).await {
                    tracing::warn!("refs of landed tickets are left on the remote: {error}");
                }
            }
            sleep(FETCH_EVERY).await;
        }
    }

    async fn sweep(&self, board: impl Future<Output = Option<Board>>) -> Result<()> {
        let project = self.live.project.settings.project.clone();
        self.git(move |remote, _| remote.restore_mark(&project)).await?;
        let mut refs = self.git(|remote, _| remote.ticket_refs()).await?;
        let Some(board) = board.await else {
            return Ok(());
        };
        // A done ticket with a reason is being repaired.
        let over = board.tickets.iter().filter(|row| row.status == Status::Done && row.reason.is_none());
        let over: HashSet<_> = over.map(|row| row.id.slug()).collect();
        refs.retain(|slug, _| over.contains(slug));
        Ok(self.git(move |remote, _| remote.delete_refs(&refs.into_values().flatten().collect::<Vec<_>>())).await?)
    }
}
