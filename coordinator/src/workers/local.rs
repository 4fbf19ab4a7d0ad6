//! Runs a coordinator's workers on its own machine.

use std::sync::Arc;

use woodward_core::WorkOrder;
use woodward_proto::{Address, AgentEvent, Outcome, WorkerId};

use super::{
    launcher::{self, WorkerLaunch},
    liveness::Liveness,
};
use crate::{
    error::Result,
    log::trace::TraceContexts,
    project::{
        live::LiveProject,
        token::{Bearer, Tokens},
    },
    util::{blocking, files},
};

pub(crate) struct LocalWorkers {
    pub live: Arc<LiveProject>,
    pub liveness: Arc<Liveness>,
    pub tokens: Tokens,
    pub traces: Arc<TraceContexts>,
    /// Where workers call the coordinator.
    pub address: Address,
}

impl LocalWorkers {
    pub(super) async fn run(&self, worker: &WorkerId, order: Option<WorkOrder>) -> Result<Option<Outcome>> {
        let launch = || order.filter(|_| self.liveness.is_live(worker)).map(|order| self.launch(worker, order));
        launcher::run(&self.live.project, worker, launch).await
    }

    pub(super) async fn stop(&self, worker: &WorkerId) {
        launcher::stop(&self.live.project, worker, &self.live.settings()).await;
    }

    pub(super) async fn hand_over(&self, worker: &WorkerId, report: AgentEvent) -> Result<()> {
        let path = self.live.attempt_dir(worker).external_report();
        blocking(move || files::replace_json(&path, &report)).await
    }

    fn launch(&self, worker: &WorkerId, order: WorkOrder) -> WorkerLaunch {
        let live = &self.live;
        WorkerLaunch {
            project: live.project.clone(),
            target: live.target.clone(),
            site: live.site(),
            settings: live.settings(),
            coordinator: self.address.clone(),
            nats_url: live.project.settings.nats_url.clone(),
            token: self.tokens.issue(Bearer::Worker, worker),
            traceparent: self.traces.traceparent(&order.ticket_id, Some(worker)),
            order,
        }
    }
}
