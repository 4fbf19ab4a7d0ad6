//! One worker on a host: fetch what it needs, launch it, push what it made, and keep its outcome until the log has it.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use woodward_config::Settings;
use woodward_core::WorkOrder;
use woodward_git::{GitError, MIRROR, Remote, Start, Workspace};
use woodward_proto::{Address, AttemptDir, Job, Outcome, Seq, WorkerId};

use crate::{
    Error, Project, Result, blocking,
    cluster::{
        Cluster,
        fleet::{Demands, Progress},
        standby::survive,
        transcripts,
    },
    error::IoContext,
    files,
    launcher::{self, Launch, without_work},
    nats::Retry,
    project::load_settings,
};

const SHIP_EVERY: Duration = Duration::from_secs(1);
/// An outcome waits for so long for the end of its transcript to go first.
const SHIP_PATIENCE: Duration = Duration::from_secs(20);

/// What all of a host's attempts share.
pub(super) struct Ground {
    pub project: Project,
    pub cluster: Cluster,
    /// There is progress to report.
    pub news: Notify,
}

#[derive(Default)]
pub(super) struct Wanted {
    pub demands: Demands,
    /// The log has its outcome, or has given it up.
    pub is_concluded: bool,
}

/// On disk from before a worker starts until it is concluded, so that a host which starts again finds it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Receipt {
    pub worker: WorkerId,
    /// With this host's own slot.
    pub order: WorkOrder,
    /// The log held the worker at this record.
    pub seq: Seq,
    pub target: String,
    pub traceparent: String,
}

impl Receipt {
    pub fn folder(project: &Project) -> PathBuf {
        project.state_dir.join("receipts")
    }

    fn file(&self, project: &Project) -> PathBuf {
        Self::folder(project).join(format!("{}.json", self.worker))
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        files::replace_durably(&self.file(project), &serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn all(project: &Project) -> Result<Vec<Self>> {
        let folder = Self::folder(project);
        let paths = fs::read_dir(&folder).cannot("read", &folder)?.flatten().map(|entry| entry.path());
        let whole = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
        Ok(whole.filter_map(|path| files::read_json(&path)).collect())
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
    let project = ground.project.clone();
    let dir = AttemptDir::new(&project.state_dir, &receipt.worker);
    let settings = blocking(move || load_settings(&project.root).map_or(project.settings, |loaded| loaded.settings));
    let attempt = Attempt { ground, receipt, dir, settings: Arc::new(settings.await), wanted, progress };

    let mut sent = 0;
    let outcome = tokio::select! {
        outcome = attempt.work(token) => outcome,
        never = attempt.keep_shipping(&mut sent) => never,
    };
    let _ = timeout(SHIP_PATIENCE, attempt.ship(&mut sent)).await;
    let broken = |error: Error| without_work(attempt.receipt.order.job.cut_short(error.in_full()));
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
            outcome = launcher::run(&self.dir, &self.receipt.worker, launch) => outcome?,
            error = self.obey() => return Err(error),
        };
        let mut outcome = match outcome {
            Some(outcome) => outcome,
            None => self.salvage().await?,
        };
        let Some(commit) = outcome.snapshot.as_ref().map(|snapshot| snapshot.work.commit.clone()) else {
            return Ok(outcome);
        };
        let (ticket, repo) = (self.receipt.order.ticket_id.clone(), self.ground.project.repo.clone());
        let share = move |remote: &Remote| {
            remote.share_as_branch(&ticket, &commit)?;
            repo.delete_branches(&[ticket.branch()])
        };
        // The log must name no commit that only this machine has. The clone's own branch still holds it.
        if self.wanted.borrow().is_concluded || !self.insist(share).await? {
            outcome.snapshot = None;
        }
        Ok(outcome)
    }

    /// False: it was told to stop before the remote answered.
    async fn insist(
        &self,
        step: impl FnOnce(&Remote) -> Result<(), GitError> + Clone + Send + 'static,
    ) -> Result<bool> {
        let mut retry = Retry::default();
        loop {
            let (remote, step) = (self.ground.cluster.remote.clone(), step.clone());
            match blocking(move || step(&remote)).await {
                Ok(()) => return Ok(true),
                Err(error @ GitError::NotShared { .. }) => return Err(error.into()),
                Err(_) if self.wanted.borrow().demands.stop => return Ok(false),
                Err(error) => retry.after(error.into()).await,
            }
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
        launcher::stop(&self.dir, &self.settings).await;
        std::future::pending().await
    }

    /// A killed worker's files would be of use only on this machine, so they become a snapshot at once.
    async fn salvage(&self) -> Result<Outcome> {
        let mut outcome = without_work(self.receipt.order.job.cut_short("the worker was killed"));
        let (project, order, file) = (self.ground.project.clone(), self.receipt.order.clone(), self.dir.outcome());
        let site = project.site(&self.settings, MIRROR);
        blocking(move || {
            if order.job.writes() {
                let start = Start::Author { ticket: &order.ticket_id, work: order.work.as_ref(), rebase: false };
                let workspace = Workspace::prepare(&project.repo, &site, order.slot, start)?;
                outcome.snapshot = Some(workspace.save(&[])?);
                files::replace_durably(&file, &serde_json::to_vec(&outcome).unwrap_or_default())?;
                workspace.release()?;
            }
            Ok(outcome)
        })
        .await
    }

    async fn keep_shipping<T>(&self, sent: &mut u64) -> T {
        while self.ship(sent).await {
            sleep(SHIP_EVERY).await;
        }
        std::future::pending().await
    }

    /// False: it never will work.
    async fn ship(&self, sent: &mut u64) -> bool {
        let (bus, worker, mut retry) = (&self.ground.cluster.bus, &self.receipt.worker, Retry::default());
        loop {
            match survive(transcripts::ship(bus, worker, &self.dir.transcript(), sent).await, &mut retry).await {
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
