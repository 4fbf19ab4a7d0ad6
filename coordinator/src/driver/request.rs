//! The queue between the handles and the driver.

use tokio::sync::{mpsc, oneshot};
use woodward_config::Settings;
use woodward_core::Input;
use woodward_proto::{Query, Reply};

/// The most requests that may wait for the driver. Past that, their senders wait.
const QUEUE_LENGTH: usize = 1024;

/// A request to the driver. The reply comes once all that it reflects is committed.
pub(crate) struct DriverRequest {
    pub kind: RequestKind,
    pub reply: oneshot::Sender<Reply>,
}

pub(crate) enum RequestKind {
    Decide(Input),
    View(Query),
    /// A person wants these settings in force.
    Reload(Box<Settings>),
}

pub(crate) fn channel() -> (mpsc::Sender<DriverRequest>, mpsc::Receiver<DriverRequest>) {
    mpsc::channel(QUEUE_LENGTH)
}
