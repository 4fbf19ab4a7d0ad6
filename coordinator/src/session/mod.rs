//! How a command reaches the log: through the running coordinator or, with none, by itself.

mod direct;
pub(crate) mod operator;

use std::time::{Duration, Instant};

use woodward_link::{Link, LinkError};
use woodward_proto::{Address, Reply, Request};

use self::{direct::answer_alone, operator::Operator};
use crate::{
    error::Result,
    log::engine::Ledger,
    project::{
        Project,
        locks::{self, LogLock},
    },
    util::retry::may_repeat,
};

/// How often a request is repeated because the coordinator that had it ended.
const TRIES: usize = 5;

/// With no coordinator it holds the log, and one that starts waits for it. Keep it for a moment only.
pub struct Session {
    project: Project,
    way: Way,
    notices: Vec<String>,
}

enum Way {
    Remote(Link),
    Local(Box<Ledger>),
    Cluster(Box<Operator>),
}

impl Session {
    pub async fn open(project: &Project) -> Result<Self> {
        let (way, notices) = find_way(project).await?;
        Ok(Self { project: project.clone(), way, notices })
    }

    /// Whether a coordinator answers.
    pub fn is_remote(&self) -> bool {
        match &self.way {
            Way::Remote(_) => true,
            Way::Local(_) => false,
            Way::Cluster(operator) => operator.has_leader(),
        }
    }

    /// What had to be repaired in the log.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// A refusal is an error.
    pub async fn call(&mut self, request: Request) -> Result<Reply> {
        let mut tries = 1..TRIES;
        let reply = loop {
            let link = match &mut self.way {
                Way::Local(ledger) => break answer_alone(&self.project, ledger, request).await?,
                Way::Cluster(operator) => break operator.call(request).await?,
                Way::Remote(link) => link,
            };
            match link.call(&request).await {
                Ok(reply) => break reply,
                Err(error) if may_repeat(&request, &error) && tries.next().is_some() => {
                    let (way, notices) = find_way(&self.project).await?;
                    self.way = way;
                    self.notices.extend(notices);
                }
                Err(error) => return Err(error.into()),
            }
        };
        match reply {
            Reply::Refused(refusal) => Err(refusal.into()),
            reply => Ok(reply),
        }
    }
}

/// Whoever holds the log either listens or is about to let go, so trying both in turn ends soon.
async fn find_way(project: &Project) -> Result<(Way, Vec<String>)> {
    if project.is_cluster() {
        return Ok((Way::Cluster(Box::new(Operator::open(project).await?)), Vec::new()));
    }
    let address = Address::Socket(project.socket()?);
    let start = Instant::now();
    loop {
        match Link::connect(&address).await {
            Ok(link) => return Ok((Way::Remote(link), Vec::new())),
            Err(LinkError::NoCoordinator { .. }) => {}
            Err(error) => return Err(error.into()),
        }
        if let Some(lock) = LogLock::try_take(project)? {
            let (ledger, notices) = Ledger::open(project, lock).await?;
            return Ok((Way::Local(Box::new(ledger)), notices));
        }
        if start.elapsed() > locks::LOG_PATIENCE {
            return Err(locks::log_in_use(project));
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
