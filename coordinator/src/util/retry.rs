//! The pause between two tries of a step that waits for NATS or for git.

use std::time::Duration;

use crate::error::Error;

pub(crate) const RETRY_AFTER: Duration = Duration::from_millis(500);

/// Tells of a trouble once, however often the step is tried again.
#[derive(Default)]
pub(crate) struct Retry {
    told: Option<String>,
}

impl Retry {
    pub async fn after(&mut self, error: Error) {
        if self.told.as_ref() != Some(&error.message) {
            tracing::warn!("{error}; trying again");
            self.told = Some(error.message);
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}
