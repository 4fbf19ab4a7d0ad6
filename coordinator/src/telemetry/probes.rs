//! The answers to `/healthz` and `/readyz`. Anyone may ask, so they tell nothing of the project.

use std::time::Duration;

use woodward_proto::{Query, Request};

use crate::driver::handle::Handle;

const PATIENCE: Duration = Duration::from_secs(30);

impl Handle {
    /// The driver answers. Where it does not, a restart is the remedy.
    pub async fn health(&self) -> Result<(), String> {
        match tokio::time::timeout(PATIENCE, self.call(Request::Query(Query::Budget))).await {
            Ok(answer) => answer.map(drop).map_err(|error| error.to_string()),
            Err(_) => Err(format!("the coordinator has not answered for {} seconds", PATIENCE.as_secs())),
        }
    }

    /// It can also hear its workers and take new tickets. A collector has no part in this.
    pub async fn readiness(&self) -> Result<(), String> {
        if let Some(stall) = self.stall() {
            return Err(stall.message);
        }
        self.health().await?;
        match &self.shell().nats {
            Some(nats) if !nats.is_connected() => Err("the connection to NATS is lost".to_owned()),
            Some(nats) if !nats.has_caught_up() => {
                Err("messages from before the start are still being read".to_owned())
            }
            _ => Ok(()),
        }
    }
}
