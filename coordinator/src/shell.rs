//! What the driver, the carriers and the effects share. None of it is the project's state, which the driver alone owns.

use std::{
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock},
};

use woodward_config::Settings;
use woodward_git::Landing;
use woodward_proto::{Address, AttemptDir, Site, WorkerId};

use crate::{
    Project, Result, ledger::Ledger, liveness::Liveness, nats::Nats, services::Services, telemetry::Telemetry,
    token::Tokens,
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
        })
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn set_settings(&self, settings: Settings) {
        *self.settings.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(settings);
    }

    pub fn site(&self) -> Site {
        let settings = self.settings();
        Site {
            checkout: self.project.root.clone(),
            worktree_dir: self.project.worktree_dir.clone(),
            target: self.target.clone(),
            setup: settings.setup.clone(),
            copy: settings.copy.clone(),
            command_timeout: settings.check_timeout,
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
        self.nats.as_ref().is_none_or(Nats::is_connected)
    }
}
