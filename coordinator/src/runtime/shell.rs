//! What the driver, the carriers and the effects share. None of it is the project's state, which the driver alone owns.

use std::{
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock},
};

use woodward_config::Settings;
use woodward_core::WorkOrder;
use woodward_git::Landing;
use woodward_proto::{Address, AttemptDir, Oid, Site, WorkerId};

use crate::{
    cluster::{Cluster, term::Term},
    error::Result,
    log::engine::Ledger,
    nats::Nats,
    project::{
        Project,
        token::{Bearer, Tokens},
    },
    telemetry::Telemetry,
    trackers::Services,
    workers::{launcher::Launch, liveness::Liveness},
};

pub(crate) struct Shell {
    /// As it was at the start. For the settings of now, see [`Shell::settings`].
    pub project: Project,
    pub target: String,
    /// Where workers call.
    pub address: Address,
    pub nats: Option<Nats>,
    pub tokens: Tokens,
    pub liveness: Liveness,
    pub services: Services,
    pub telemetry: Telemetry,
    pub cluster: Option<Cluster>,
    /// Present while it leads a cluster.
    pub term: Option<Arc<Term>>,
    settings: RwLock<Arc<Settings>>,
}

impl Shell {
    pub fn new(project: Project, target: String, socket: PathBuf, nats: Option<Nats>, log: &Ledger) -> Result<Self> {
        Ok(Self {
            address: nats.as_ref().map_or(Address::Socket(socket), |nats| Address::Nats(nats.subjects.clone())),
            tokens: Tokens::open(&project.state_dir)?,
            liveness: Liveness::default(),
            telemetry: Telemetry::new(&project.settings.project, log.history(), log.engine().state().seq()),
            services: Services::new(&project.settings)?,
            settings: RwLock::new(Arc::new(project.settings.clone())),
            project,
            target,
            nats,
            cluster: None,
            term: None,
        })
    }

    pub fn in_cluster(self, cluster: Cluster, term: Option<Arc<Term>>) -> Self {
        Self { cluster: Some(cluster), term, ..self }
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_settings(&self, settings: Settings) {
        *self.settings.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(settings);
    }

    /// What stands for the target in this clone.
    pub fn branch(&self) -> &str {
        self.project.branch_for(&self.target)
    }

    /// In a cluster, brings the commit into this clone.
    pub async fn obtain(&self, commit: &Oid) -> Result<()> {
        match &self.cluster {
            Some(cluster) => cluster.obtain(&self.target, commit).await,
            None => Ok(()),
        }
    }

    pub fn site(&self) -> Site {
        self.project.site(&self.settings(), self.branch())
    }

    pub fn launch(&self, worker: &WorkerId, order: WorkOrder) -> Launch {
        Launch {
            project: self.project.clone(),
            target: self.target.clone(),
            site: self.site(),
            settings: self.settings(),
            coordinator: self.address.clone(),
            nats_url: self.project.settings.nats_url.clone(),
            token: self.tokens.issue(Bearer::Worker, worker),
            traceparent: self.telemetry.traceparent(&order.ticket_id, Some(worker)),
            order,
        }
    }

    pub fn landing(&self) -> Landing {
        Landing::new(self.project.repo.clone(), self.site())
    }

    pub fn attempt_dir(&self, worker: &WorkerId) -> AttemptDir {
        AttemptDir::new(&self.project.state_dir, worker)
    }

    /// Whether a worker that calls can be heard.
    pub fn is_listening(&self) -> bool {
        self.nats.as_ref().is_none_or(Nats::is_connected) && self.term.as_ref().is_none_or(|term| term.is_sure())
    }
}
