//! A coordinator's life: taking the project over, and handing it back.

use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use tokio::{sync::oneshot, task::JoinHandle};
use woodward_core::Input;
use woodward_proto::{Board, Command, Reply, Submission, Timestamp};

use super::wiring::{Deployment, Wiring};
use crate::{
    api::{
        http::{Dashboard, Server},
        socket::Socket,
    },
    driver::{
        Driver,
        handle::Handle,
        notify,
        run::{Finished, Mode},
    },
    error::{Error, Result, internal_fault},
    log::engine::Ledger,
    nats::Nats,
    project::{
        Project, check_agents,
        live::LiveProject,
        locks::{CoordinatorLock, LogLock},
        origin,
    },
    util::blocking,
    workers::roster,
};

pub struct Coordinator {
    handle: Handle,
    before: Board,
    added: String,
    notices: Vec<String>,
    dashboard: Option<Dashboard>,
    life: JoinHandle<Result<Finished>>,
}

/// What a coordinator must have got hold of before it begins.
pub(super) struct Footing {
    pub live: Arc<LiveProject>,
    pub ledger: Ledger,
    pub deployment: Deployment,
    pub http: Option<Server>,
    pub lock: Arc<CoordinatorLock>,
    pub notices: Vec<String>,
}

impl Coordinator {
    /// Takes the project over, adds the `first` tickets, and begins to work. After an error nothing was started.
    ///
    /// Drop any [`crate::Session`] first: it may hold the log. To end the coordinator, send it [`Command::Stop`].
    pub fn start(project: Project, mode: Mode, first: Vec<Submission>) -> LocalBoxFuture<'static, Result<Self>> {
        // A future is compiled in the crate that polls it. The box keeps the shell out of the build's last, serial step.
        Box::pin(Self::start_alone(project, mode, first))
    }

    async fn start_alone(project: Project, mode: Mode, first: Vec<Submission>) -> Result<Self> {
        if project.is_cluster() {
            return Err(Error::usage("this project is a cluster, whose coordinators are nodes"));
        }
        check_agents(&project.settings)?;
        origin::refuse_under_worker(&project.state_dir, std::process::id())?;
        let lock = Arc::new(CoordinatorLock::take(&project).await?);
        // From here on commands queue at the socket, so only those that are under way can still hold the log.
        let socket = Socket::bind(&project)?;
        let (ledger, mut notices) = Ledger::open(&project, LogLock::wait_for(&project).await?).await?;
        project.claim_worktree_dir()?;
        let known: Vec<_> = ledger.engine().state().workers().map(|(worker, _)| worker.clone()).collect();
        notices.extend(roster::clear(&project, &known).await?);

        let target = project.settings.target.as_deref().or(ledger.engine().state().target()).map(str::to_owned);
        let repo = project.repo.clone();
        let target = blocking(move || repo.preflight(target.as_deref())).await?;
        project.note_target(&target)?;
        let nats = match &project.settings.nats_url {
            Some(url) => Some(Box::new(Nats::connect(url, &project).await?)),
            None => None,
        };
        let http = Server::bind(&project).await?;
        let (live, deployment) = (LiveProject::new(project, target), Deployment::Standalone { socket, nats });
        Self::begin(Footing { live, ledger, deployment, http, lock, notices }, mode, first).await
    }

    pub(super) async fn begin(footing: Footing, mode: Mode, first: Vec<Submission>) -> Result<Self> {
        let Footing { live, mut ledger, deployment, http, lock, notices } = footing;
        let dashboard = http.as_ref().map(Server::dashboard);
        let Wiring { executor, membership, nats, handle, queue, tasks } =
            Wiring::new(&live, &ledger, deployment, http)?;
        let added = add(&mut ledger, first).await?;
        let before = ledger.engine().board(Timestamp::now());
        let ended = spawn_driver(Driver::new(executor, membership.clone(), nats, ledger, queue, mode)).await?;
        let life = tokio::spawn(async move {
            let ending = tasks.run_beside(ended).await.unwrap_or_else(|_| Err(internal_fault()));
            drop(lock);
            // A deposed leader's run goes on under its successor.
            if !membership.is_deposed() {
                notify::run_ended(&live, &ending).await;
            }
            ending
        });
        Ok(Self { handle, before, added, notices, dashboard, life })
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// The board with the first tickets on it, before any work began.
    pub fn board_at_start(&self) -> &Board {
        &self.before
    }

    /// What came of adding the first tickets. It may be empty.
    pub fn added(&self) -> &str {
        &self.added
    }

    /// What had to be repaired in the log.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// None, if the settings name no address for it.
    pub fn dashboard(&self) -> Option<&Dashboard> {
        self.dashboard.as_ref()
    }

    /// Waits for the end. After an error, workers go on by themselves and the next coordinator takes them up.
    pub async fn finished(self) -> Result<Finished> {
        self.life.await.unwrap_or_else(|_| Err(internal_fault()))
    }
}

async fn add(ledger: &mut Ledger, tickets: Vec<Submission>) -> Result<String> {
    if tickets.is_empty() {
        return Ok(String::new());
    }
    let reply = ledger.decide(Input::Command(Command::Add(tickets)));
    ledger.commit().await?;
    match reply {
        Reply::Refused(refusal) => Err(refusal.into()),
        Reply::Accepted(outcome) => Ok(outcome),
        _ => Ok(String::new()),
    }
}

/// The driver waits for the disk, so it has a thread of its own. Returns once it knows its workers again.
async fn spawn_driver(mut driver: Driver) -> Result<oneshot::Receiver<Result<Finished>>> {
    let (tell_started, started) = oneshot::channel();
    let (tell_ended, ended) = oneshot::channel();
    let runtime = tokio::runtime::Handle::current();
    let drive = async move {
        let start = driver.take_over().await;
        let _ = tell_started.send(start.clone());
        start?;
        driver.run().await
    };
    std::thread::Builder::new()
        .name("driver".to_owned())
        .spawn(move || tell_ended.send(runtime.block_on(drive)).is_ok())
        .map_err(|cause| Error::new(format!("cannot start a thread: {cause}")))?;
    started.await.map_err(|_| internal_fault())??;
    Ok(ended)
}
