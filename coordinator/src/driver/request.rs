//! The queue between the handles and the driver.

use tokio::sync::{mpsc, oneshot};
use woodward_config::Settings;
use woodward_core::Input;
use woodward_proto::{Query, Reply};

/// Requests that may wait for the driver. Past that, their senders wait.
const QUEUE_LENGTH: usize = 1024;

/// What the driver is asked. The reply comes once all that it reflects is committed.
pub(crate) struct Errand {
    pub ask: Ask,
    pub reply: oneshot::Sender<Reply>,
}

pub(crate) enum Ask {
    Decide(Input),
    View(Query),
    /// A person wants these settings in force.
    Reload(Box<Settings>),
}

pub(crate) fn channel() -> (mpsc::Sender<Errand>, mpsc::Receiver<Errand>) {
    mpsc::channel(QUEUE_LENGTH)
}
