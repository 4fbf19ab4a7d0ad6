//! Clients for Linear and GitHub. They hold no rules, and remember nothing that matters: a write carries a key that
//! comes from the log, and is looked for on the service before it is made, so no crash or lost reply repeats it.

mod comment;
mod github;
mod http;
mod linear;

use std::path::Path;

pub use github::{GitHub, PullProposal};
pub use http::TrackerError;
pub use linear::Linear;
use woodward_proto::{Timestamp, TrackedIssue, Write};

pub type Result<T> = std::result::Result<T, TrackerError>;

/// A write, and what makes it this one and no other.
#[derive(Debug, Clone, Copy)]
pub struct Delivery<'a> {
    /// The service's id of the issue.
    pub issue: &'a str,
    /// The key is the same on every try, and never the same for two writes.
    pub key: &'a str,
    pub write: &'a Write,
    /// The folder of the workers' attempts, where attachments are.
    pub attempts: &'a Path,
}

/// An open issue that the settings select.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedIssue {
    pub id: String,
    /// The version changes when the issue does.
    pub version: String,
}

#[derive(Clone, Copy)]
pub enum Tracker<'a> {
    Linear(&'a Linear),
    GitHub(&'a GitHub),
}

impl Tracker<'_> {
    pub async fn list(self) -> Result<Vec<ListedIssue>> {
        match self {
            Self::Linear(linear) => linear.list().await,
            Self::GitHub(github) => github.list().await,
        }
    }

    /// Reads the issue. Gives None for an issue that is gone, or that Woodward made itself.
    pub async fn issue(self, id: &str) -> Result<Option<TrackedIssue>> {
        match self {
            Self::Linear(linear) => linear.issue(id).await,
            Self::GitHub(github) => github.issue(id).await,
        }
    }

    /// Makes the write. For a note, gives the time of its comment by the service's clock.
    pub async fn write(self, delivery: Delivery<'_>) -> Result<Option<Timestamp>> {
        match self {
            Self::Linear(linear) => linear.write(delivery).await,
            Self::GitHub(github) => github.write(delivery).await,
        }
    }
}

/// Gives the name, if this account's decisions count. Whoever has the key could act as its owner, so the owner counts
/// only when the settings say so.
fn approver(approvers: &[String], name: &str, is_key_owner: bool) -> Option<String> {
    let is_named = approvers.iter().any(|approver| approver.eq_ignore_ascii_case(name));
    (is_named || (approvers.is_empty() && !is_key_owner)).then(|| name.to_owned())
}
