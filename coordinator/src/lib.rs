//! The shell around the core: it does the I/O, and holds no rules.
//!
//! ```text
//! socket, NATS → Handle → driver: decide → commit → acknowledge → effects → their results, as inputs
//! ```
//!
//! A command that needs no coordinator of its own uses a [`Session`]. `run` and `serve` start a [`Coordinator`]
//! or, in a cluster, a [`Node`].

mod api;
mod cluster;
mod driver;
mod error;
mod host;
mod landing;
mod log;
mod nats;
mod project;
mod runtime;
mod session;
mod telemetry;
mod trackers;
mod util;
mod workers;

pub use api::http::{DEFAULT_HTTP_ADDRESS, Dashboard};
pub use cluster::transcripts::Transcripts;
pub use driver::{
    handle::Handle,
    run::{Finished, Mode},
};
pub use error::{Error, Result};
pub use host::{Host, HostOptions, Leaving, check_host};
pub use log::{
    audit::{Verification, export, import, verify},
    follower::Follower,
};
pub use nats::check_nats;
pub use project::{
    Project,
    backlog::BacklogFiles,
    intake::{submissions, validate},
    output::add_document,
};
pub use runtime::{coordinator::Coordinator, node::Node, standby::Viewer};
pub use session::{
    Session,
    operator::{fetch_commits, update_copy},
};
pub use trackers::preflight::{check_remote, check_service};
pub use workers::launcher::worker_process;
