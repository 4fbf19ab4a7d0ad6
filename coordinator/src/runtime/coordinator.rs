//! A coordinator's life: taking the project over, and handing it back.

use std::{sync::Arc, time::Duration};

use futures_util::future::LocalBoxFuture;
use tokio::{
    sync::{mpsc, oneshot},
    task::{JoinHandle, JoinSet},
};
use woodward_core::Input;
use woodward_proto::{Board, Command, Reply, Report, Submission, Timestamp};

use super::shell::Shell;
use crate::{
    api::{
        http::{Dashboard, Server},
        socket::Socket,
    },
    driver::{Driver, handle::Handle, notify},
    error::{Error, Result},
    log::engine::Ledger,
    nats::Nats,
    project::{
        Project, check_agents,
        locks::{CoordinatorLock, LogLock},
        origin,
    },
    telemetry,
    util::blocking,
    workers::roster,
};

/// Requests that may wait for the driver. Past that, their senders wait.
pub(crate) const QUEUE_LENGTH: usize = 1024;
/// How long the last records get to reach NATS.
const FAREWELL: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Ends when nothing more can move.
    Run,
    /// Stays up until it is stopped.
    Serve,
}

/// How things stood when the coordinator ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    pub board: Board,
    /// Since this coordinator started.
    pub report: Report,
    /// It ended because of [`Command::Stop`].
    pub was_stopped: bool,
}

pub struct Coordinator {
    handle: Handle,
    before: Board,
    added: String,
    notices: Vec<String>,
    dashboard: Option<Dashboard>,
    life: JoinHandle<Result<Finished>>,
}

/// What a coordinator must have got hold of before it begins.
pub(crate) struct Footing {
    pub shell: Shell,
    pub ledger: Ledger,
    /// None in a cluster, where commands come over NATS.
    pub socket: Option<Socket>,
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
        if project.settings.cluster.is_some() {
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
            Some(url) => Some(Nats::connect(url, &project).await?),
            None => None,
        };
        let http = Server::bind(&project).await?;
        let shell = Shell::new(project, target, socket.path().to_owned(), nats, &ledger)?;
        Self::begin(Footing { shell, ledger, socket: Some(socket), http, lock, notices }, mode, first).await
    }

    pub(crate) async fn begin(footing: Footing, mode: Mode, first: Vec<Submission>) -> Result<Self> {
        let Footing { shell, mut ledger, socket, http, lock, notices } = footing;
        let (shell, dashboard) = (Arc::new(shell), http.as_ref().map(Server::dashboard));
        let added = add(&mut ledger, first).await?;
        let before = ledger.engine().board(Timestamp::now());
        let (sender, queue) = mpsc::channel(QUEUE_LENGTH);
        let handle = Handle::new(shell.clone(), ledger.history(), sender);
        let ended = spawn_driver(Driver::new(shell.clone(), ledger, queue, mode)).await?;
        let life = tokio::spawn(live(shell, handle.clone(), socket, http, ended, lock));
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

/// Serves the carriers for as long as the driver runs.
async fn live(
    shell: Arc<Shell>,
    handle: Handle,
    socket: Option<Socket>,
    http: Option<Server>,
    ended: oneshot::Receiver<Result<Finished>>,
    lock: Arc<CoordinatorLock>,
) -> Result<Finished> {
    let mut carriers = JoinSet::new();
    let mut last_words = JoinSet::new();
    if let Some(socket) = socket {
        last_words.spawn(socket.serve(handle.clone(), shell.project.clone()));
    }
    if let Some(term) = &shell.term {
        carriers.spawn(term.clone().serve(handle.clone()));
    }
    if let Some(http) = http {
        carriers.spawn(http.serve(handle.clone(), shell.clone()));
    }
    last_words.spawn(telemetry::serve(handle.clone()));
    if let Some(nats) = &shell.nats {
        carriers.spawn(nats.clone().answer_workers(handle.clone()));
        carriers.spawn(nats.clone().read_inbox(handle.clone(), shell.clone()));
        last_words.spawn(nats.clone().publish_log(handle.clone(), shell.project.state_dir.clone()));
    }
    let ending = ended.await.unwrap_or_else(|_| Err(internal_fault()));
    carriers.shutdown().await;
    let _ = tokio::time::timeout(FAREWELL, async { while last_words.join_next().await.is_some() {} }).await;
    last_words.shutdown().await;
    drop(lock);
    // A deposed leader's run goes on under its successor.
    if shell.term.as_ref().is_none_or(|term| !term.is_over()) {
        notify::run_ended(&shell, &ending).await;
    }
    ending
}

pub(crate) fn internal_fault() -> Error {
    Error::new("the coordinator ended because of a fault in Woodward")
        .with_hint("nothing that was acknowledged is lost, and `woodward run` resumes; please report the message above")
}
