//! Offers packets to `external` agents.

use std::sync::Arc;

use tokio::sync::oneshot;
use woodward_core::Engine;
use woodward_proto::{Offer, Oid, WorkerId};

use crate::{
    error::Result,
    log::trace::TraceContexts,
    nats::Nats,
    project::{
        live::LiveProject,
        token::{Bearer, Tokens},
    },
};

pub(crate) struct ExternalAgents {
    pub live: Arc<LiveProject>,
    pub nats: Nats,
    pub tokens: Tokens,
    pub traces: Arc<TraceContexts>,
}

impl ExternalAgents {
    pub fn prepare(&self, engine: &Engine, worker: &WorkerId, base: Oid) -> Option<Offer> {
        let order = engine.work_order(worker)?;
        let mut packet = order.packet?;
        packet.worktree = self.live.site().worktree(order.slot);
        packet.base = Some(base);
        Some(Offer {
            prompt: self.live.settings().prompt(&packet),
            packet,
            token: self.tokens.issue(Bearer::Agent, worker),
            events_subject: self.nats.subjects.events(worker),
        })
    }

    /// Keeps the offer open until `withdrawal` resolves. An error means that the offer can never be sent.
    pub async fn offer(&self, worker: &WorkerId, offer: Offer, withdrawal: oneshot::Receiver<()>) -> Result<()> {
        let traceparent = self.traces.traceparent(&offer.packet.ticket.id, Some(worker));
        self.nats.offer(offer, traceparent, withdrawal).await
    }
}
