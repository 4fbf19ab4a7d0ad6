//! The shell around the core: it does the I/O, and holds no rules.
//!
//! ```text
//! socket, NATS → Handle → driver: decide → commit → acknowledge → effects → their results, as inputs
//! ```
//!
//! A command that needs no coordinator of its own uses a [`Session`]. `run` and `serve` start a [`Coordinator`]
//! or, in a cluster, a [`Node`].

mod audit;
mod cluster;
mod coordinator;
mod crash;
mod deletions;
mod driver;
mod effects;
mod error;
mod files;
mod follower;
mod handle;
mod history;
mod http;
mod intake;
mod landing;
mod launcher;
mod ledger;
mod liveness;
mod locks;
mod nats;
mod notify;
mod origin;
mod output;
mod preflight;
mod project;
mod redaction;
mod reload;
mod retry;
mod roster;
mod services;
mod session;
mod shell;
mod socket;
mod survey;
mod target_files;
mod telemetry;
mod token;

pub use audit::{Verification, export, import, verify};
pub use cluster::{Host, HostOptions, Leaving, Node, Transcripts, Viewer, check_host, fetch_commits, update_copy};
pub use coordinator::{Coordinator, Finished, Mode};
pub use error::{Error, Result};
pub use follower::Follower;
pub use handle::Handle;
pub use http::{DEFAULT_HTTP_ADDRESS, Dashboard};
pub use intake::{submissions, validate};
pub use launcher::worker_process;
pub use nats::check_nats;
pub use output::add_document;
pub use preflight::{check_remote, check_service};
pub use project::Project;
pub use session::Session;
pub use target_files::BacklogFiles;

/// Runs git, or other work that blocks, beside the runtime's own threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller.
        Err(Err(_)) => std::future::pending().await,
    }
}
