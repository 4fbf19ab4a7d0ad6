//! Hands each commit's records to the followers that keep up, which spares them reading the store.

use std::sync::Arc;

use tokio::sync::broadcast;
use woodward_proto::Record;

/// The most records that are read or handed on at once.
pub(crate) const MAX_PAGE: usize = 1000;
/// A follower that is further behind reads from the store.
pub(super) const GROUPS_KEPT: usize = 64;

#[derive(Clone)]
pub(crate) struct Feed(broadcast::Sender<Arc<[Record]>>);

impl Feed {
    pub fn new() -> Self {
        Self(broadcast::Sender::new(GROUPS_KEPT))
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<[Record]>> {
        self.0.subscribe()
    }

    /// Sends a group to the followers. The store must hold the group already.
    pub fn offer(&self, group: Vec<Record>) {
        if group.len() <= MAX_PAGE {
            let _ = self.0.send(group.into());
        }
    }
}
