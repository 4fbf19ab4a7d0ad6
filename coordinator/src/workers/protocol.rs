//! What a leader and its hosts send each other.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};
use woodward_core::{HostOffer, WorkOrder};
use woodward_proto::{AgentEvent, Json, Oid, Outcome, Protocol, Seq, WorkerId};

use super::sent::Sent;

/// The longest that a host's call waits for news.
pub(crate) const LONG_POLL: Duration = Duration::from_secs(1);
/// A frozen leader never answers, and its successor must be found soon.
pub(crate) const CALL_LIMIT: Duration = LONG_POLL.saturating_add(Duration::from_secs(2));

#[derive(Serialize, Deserialize)]
pub(crate) struct Report {
    pub host: String,
    #[serde(default)]
    pub protocol: Protocol,
    /// None while it drains.
    pub offer: Option<HostOffer>,
    /// Of the last [`Orders`] that it got.
    pub seen: Seq,
    pub attempts: BTreeMap<WorkerId, Sent<Progress>>,
    /// Those that wait for the git remote, with no worker to send heartbeats.
    #[serde(default)]
    pub stranded: Vec<WorkerId>,
}

impl Json for Report {}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Progress {
    #[default]
    Running,
    /// The ticket's branch is on the remote, for an `external` agent.
    Published,
    /// Its snapshot is on the remote.
    Ended(Box<Outcome>),
}

/// Every worker that the log, up to `seq`, has on this host. One that is left out has been concluded.
#[derive(Serialize, Deserialize)]
pub(crate) struct Orders {
    pub seq: Seq,
    #[serde(default)]
    pub protocol: Protocol,
    /// What the cluster's git remote is known by.
    #[serde(default)]
    pub mark: Option<Oid>,
    pub target: String,
    /// With a commission, for each that the host did not report.
    pub workers: BTreeMap<WorkerId, (Sent<Demands>, Option<Sent<Commission>>)>,
}

impl Json for Orders {}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Commission {
    pub order: WorkOrder,
    /// An older host must not launch it.
    #[serde(default)]
    pub needs: Protocol,
    pub token: String,
    pub traceparent: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Demands {
    pub stop: bool,
    /// Push the ticket's branch, for an `external` agent.
    pub publish: bool,
    /// That agent's final event.
    pub report: Option<AgentEvent>,
}
