//! One worker on a host: fetch what it needs, launch it, push what it made, and keep its outcome until the log has it.

use std::{fs, sync::Arc, time::Duration};

use dashmap::DashSet;
use tokio::{
    sync::{Notify, watch},
    time::{Instant, sleep, timeout},
};
use woodward_config::Settings;
use woodward_git::{GitError, MIRROR, Remote, Start, Workspace};
use woodward_proto::{Address, AttemptDir, Job, Json, Outcome, Snapshot, WorkerId};

use super::{receipt::Receipt, settings::HostSettings};
use crate::{
    cluster::{Cluster, transcripts},
    error::{Error, Result},
    nats::bus::survive,
    project::Project,
    util::{blocking, files, retry::Retry},
    workers::{
        launcher::{self, Launch, without_work},
        protocol::{CALL_LIMIT, Demands, Progress},
    },
};

const SHIP_EVERY: Duration = Duration::from_secs(1);
/// An outcome waits for so long for the end of its transcript to go first.
const SHIP_PATIENCE: Duration = Duration::from_secs(20);
/// The rest of a longer transcript is sent when its worker ends, or a flood of output would fill the disk of NATS. A
/// worker cuts out the middle only of a longer file than this.
const LIVE_BYTES: u64 = 4 << 20;

/// What all of a host's attempts share.
pub(super) struct Ground {
    pub project: Project,
    pub settings: HostSettings,
    pub cluster: Cluster,
    /// There is progress to report.
    pub news: Notify,
    /// The attempts that wait for a git remote which does not answer.
    pub stranded: DashSet<WorkerId>,
}

#[derive(Default)]
pub(super) struct Wanted {
    pub demands: Demands,
    /// The log has its outcome, or has given it up.
    pub is_concluded: bool,
    /// When the last call was made that a leader answered with this attempt among its orders.
    pub vouched: Option<Instant>,
}

impl Wanted {
    /// False when the ticket may have gone to another host, whose agent could be pushing to its branch.
    fn is_surely_ours(&self) -> bool {
        !self.is_concluded && self.vouched.is_some_and(|time| time.elapsed() < CALL_LIMIT)
    }
}

struct Attempt {
    ground: Arc<Ground>,
    receipt: Receipt,
    dir: AttemptDir,
    settings: Arc<Settings>,
    wanted: watch::Receiver<Wanted>,
    progress: watch::Sender<Progress>,
}

/// Ends when the attempt is concluded. With no token it was begun by an earlier host, and is never started again.
pub(super) async fn run(
    ground: Arc<Ground>,
    receipt: Receipt,
    token: Option<String>,
    wanted: watch::Receiver<Wanted>,
    progress: watch::Sender<Progress>,
) -> WorkerId {
    let dir = AttemptDir::new(&ground.project.state_dir, &receipt.worker);
    let (own, target, reloaded_at) = (ground.clone(), receipt.target.clone(), receipt.order.reloaded_at);
    let settings = blocking(move || own.settings.for_attempt(&own.project, &target, reloaded_at));
    let attempt = Attempt { ground, receipt, dir, settings: Arc::new(settings.await), wanted, progress };

    let mut sent = 0;
    let outcome = tokio::select! {
        outcome = attempt.work(token) => outcome,
        never = attempt.keep_shipping(&mut sent) => never,
    };
    let mut sent = if sent < LIVE_BYTES { sent } else { 0 };
    let _ = timeout(SHIP_PATIENCE, attempt.ship(&mut sent, u64::MAX)).await;
    let broken = |error: Error| match attempt.dir.process().exists() {
        true => without_work(attempt.receipt.order.job.cut_short(error.in_full())),
        false => without_work(woodward_proto::Ending::Broken { reason: error.in_full() }),
    };
    attempt.tell(Progress::Ended(Box::new(outcome.unwrap_or_else(broken))));
    attempt.until(|wanted| wanted.is_concluded).await;
    let _ = fs::remove_file(attempt.receipt.file(&attempt.ground.project));
    attempt.receipt.worker
}

impl Attempt {
    async fn work(&self, token: Option<String>) -> Result<Outcome> {
        let is_fetched = token.is_some() && self.fetch().await?;
        let launch =
            || token.filter(|_| is_fetched && !self.wanted.borrow().demands.stop).map(|token| self.launch(token));
        let outcome = tokio::select! {
            outcome = launcher::run(&self.ground.project, &self.receipt.worker, launch) => outcome?,
            error = self.obey() => return Err(error),
        };
        let mut outcome = match outcome {
            Some(outcome) => outcome,
            None => self.salvage().await?,
        };
        let Some(snapshot) = outcome.snapshot.take() else { return Ok(outcome) };
        let commit = outcome.snapshot.insert(self.fit_to_push(snapshot).await?).work.commit.clone();
        let (ticket, repo) = (self.receipt.order.ticket_id.clone(), self.ground.project.repo.clone());
        self.until(|wanted| wanted.is_surely_ours() || wanted.demands.stop).await;
        let wanted = self.wanted.clone();
        let share = move |remote: &Remote| {
            let is_ours = wanted.borrow().is_surely_ours();
            if is_ours { remote.share_as_branch(&ticket, &commit) } else { remote.share(&ticket, &commit) }?;
            repo.delete_branches(&[ticket.branch()])
        };
        // The log must name no commit that only this machine has. The clone's own branch still holds it.
        if self.wanted.borrow().is_concluded || !self.insist(share).await? {
            outcome.snapshot = None;
        }
        Ok(outcome)
    }

    /// A large file needs a person, and would be in every clone from the moment that it was pushed.
    async fn fit_to_push(&self, snapshot: Snapshot) -> Result<Snapshot> {
        let (ticket, repo) = (self.receipt.order.ticket_id.clone(), self.ground.project.repo.clone());
        let limit = self.settings.policy.max_file_size;
        Ok(blocking(move || repo.without_large_files(&ticket, snapshot, limit)).await?)
    }

    /// False: it was told to stop before the remote answered.
    async fn insist(
        &self,
        step: impl FnOnce(&Remote) -> Result<(), GitError> + Clone + Send + 'static,
    ) -> Result<bool> {
        let mut retry = Retry::default();
        let result = loop {
            let (remote, step) = (self.ground.cluster.remote.clone(), step.clone());
            match blocking(move || step(&remote)).await {
                Ok(()) => break Ok(true),
                Err(error @ GitError::NotShared { .. }) => break Err(error.into()),
                Err(_) if self.wanted.borrow().demands.stop => break Ok(false),
                Err(error) => {
                    self.note_whether_stranded().await;
                    retry.after(error.into()).await;
                }
            }
        };
        self.ground.stranded.remove(&self.receipt.worker);
        result
    }

    /// An outage counts against nobody. A remote that answers, and refuses the step, lets the attempt's lease run out.
    async fn note_whether_stranded(&self) {
        let (remote, Receipt { worker, target, .. }) = (self.ground.cluster.remote.clone(), self.receipt.clone());
        match blocking(move || remote.fetch_target(&target)).await {
            Ok(()) => drop(self.ground.stranded.remove(&worker)),
            Err(_) => drop(self.ground.stranded.insert(worker)),
        }
    }

    async fn fetch(&self) -> Result<bool> {
        let Receipt { order, target, .. } = self.receipt.clone();
        let (commit, needs_tip) = match (order.job, order.work) {
            (Job::Checks { commit, .. } | Job::Command { commit, .. }, _) => (Some(commit), false),
            (job, Some(work)) => (Some(work.commit), matches!(job, Job::Rebase | Job::Author { rebase: true, .. })),
            (_, None) => (None, true),
        };
        self.insist(move |remote| {
            if needs_tip {
                remote.fetch_target(&target)?;
            }
            commit.map_or(Ok(()), |commit| remote.obtain(&target, &commit))
        })
        .await
    }

    fn launch(&self, token: String) -> Launch {
        let Ground { project, cluster, .. } = &*self.ground;
        Launch {
            order: self.receipt.order.clone(),
            project: project.clone(),
            target: self.receipt.target.clone(),
            site: project.site(&self.settings, MIRROR),
            settings: self.settings.clone(),
            coordinator: Address::Nats(cluster.bus.subjects.clone()),
            nats_url: project.settings.nats_url.clone(),
            token,
            traceparent: self.receipt.traceparent.clone(),
        }
    }

    /// Carries out the leader's demands. It ends only with an error.
    async fn obey(&self) -> Error {
        let (ticket, published) = (self.receipt.order.ticket_id.clone(), self.dir.0.join("published"));
        let (writes, repo) = (self.receipt.order.job.writes(), self.ground.project.repo.clone());
        let steps = async {
            self.until(|wanted| wanted.demands != Demands::default()).await;
            if self.wanted.borrow().demands.publish {
                let ticket = ticket.clone();
                let push = move |remote: &Remote| {
                    repo.tip(&ticket.branch())?.map_or(Ok(()), |tip| remote.share_as_branch(&ticket, &tip))
                };
                // A second push would undo the agent's.
                if writes && !published.exists() && self.insist(push).await? {
                    files::replace_durably(&published, b"")?;
                }
                self.tell(Progress::Published);
            }
            self.until(|wanted| wanted.demands.stop || wanted.demands.report.is_some()).await;
            if published.exists() {
                self.insist(move |remote| remote.fetch_branch(&ticket)).await?;
            }
            let report = self.wanted.borrow().demands.report.clone();
            report.map_or(Ok(()), |report| files::replace_json(&self.dir.external_report(), &report))
        };
        if let Err(error) = steps.await {
            return error;
        }
        self.until(|wanted| wanted.demands.stop).await;
        launcher::stop(&self.ground.project, &self.receipt.worker, &self.settings).await;
        std::future::pending().await
    }

    /// A killed worker's files would be of use only on this machine, so they become a snapshot at once.
    async fn salvage(&self) -> Result<Outcome> {
        let mut outcome = without_work(self.receipt.order.job.cut_short("the worker was killed"));
        let (project, order, file) = (self.ground.project.clone(), self.receipt.order.clone(), self.dir.outcome());
        let site = project.site(&self.settings, MIRROR);
        let variables = self.settings.agent(&order.role).map(|agent| agent.env.clone()).unwrap_or_default();
        blocking(move || {
            if order.job.writes() {
                let start = Start::Author { ticket: &order.ticket_id, work: order.work.as_ref(), rebase: false };
                let workspace = Workspace::prepare(&project.repo, &site, order.slot, start)?;
                let named = order.packet.map(|packet| packet.ticket.named_paths()).unwrap_or_default();
                outcome.snapshot = Some(workspace.save(&[], &named, &workspace.secrets(variables)?)?);
                files::replace_durably(&file, &outcome.to_json().unwrap_or_default())?;
                workspace.release()?;
            }
            Ok(outcome)
        })
        .await
    }

    async fn keep_shipping<T>(&self, sent: &mut u64) -> T {
        while *sent < LIVE_BYTES && self.ship(sent, LIVE_BYTES).await {
            sleep(SHIP_EVERY).await;
        }
        std::future::pending().await
    }

    /// False: it never will work.
    async fn ship(&self, sent: &mut u64, enough: u64) -> bool {
        let (bus, worker, mut retry) = (&self.ground.cluster.bus, &self.receipt.worker, Retry::default());
        loop {
            let shipped = transcripts::ship(bus, worker, &self.dir.transcript(), sent, enough).await;
            match survive(shipped, &mut retry).await {
                Ok(Some(())) => return true,
                Ok(None) => {}
                Err(error) => {
                    tracing::warn!("the transcript of {worker} stays on this host: {error}");
                    return false;
                }
            }
        }
    }

    async fn until(&self, holds: impl FnMut(&Wanted) -> bool) {
        let _ = self.wanted.clone().wait_for(holds).await;
    }

    fn tell(&self, progress: Progress) {
        self.progress.send_replace(progress);
        self.ground.news.notify_one();
    }
}
