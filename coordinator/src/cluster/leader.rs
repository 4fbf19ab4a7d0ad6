//! How other processes call a cluster's leader.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use woodward_link::LinkError;
use woodward_proto::{Json, Refusal, Reply, Request};

use crate::{
    error::Result,
    nats::bus::{Bus, BusError},
    util::retry::may_repeat,
};

pub(crate) const ASK_LIMIT: Duration = Duration::from_secs(1);
const CALL_LIMIT: Duration = Duration::from_secs(15);

/// Every coordinator listens for the question, so that nobody listening means that none runs.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LeaderStatus {
    Led,
    Stalled(Refusal),
}

impl Json for LeaderStatus {}

/// Sends the request to the leader. None means that it is safe to look for the leader again, and to repeat the request.
pub(crate) async fn call_leader(bus: &Bus, request: &Request) -> Result<Option<Reply>> {
    match bus.call(&bus.subjects.operator_calls(), request, CALL_LIMIT).await {
        Err(BusError::Transient(error)) => {
            let error = LinkError::NoAnswer { cause: error.message };
            if may_repeat(request, &error) { Ok(None) } else { Err(error.into()) }
        }
        answered => Ok(answered?),
    }
}
