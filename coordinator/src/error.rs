//! The shell's one error type: a cause and a remedy, in words for the user.

use std::{io, path::Path};

use woodward_git::GitError;
use woodward_link::LinkError;
use woodward_proto::{Problem, Refusal};
use woodward_store::StoreError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub hint: Option<String>,
    /// The faults in the user's files that led to the error.
    pub problems: Vec<Problem>,
    /// The cause is bad usage, settings or backlog, and nothing was changed.
    pub is_usage: bool,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, problems: Vec::new(), is_usage: false }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self { is_usage: true, ..Self::new(message) }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn with_problems(self, problems: Vec<Problem>) -> Self {
        Self { problems, ..self }
    }

    /// Gives the cause, the problems and the hint on one line.
    pub(crate) fn in_full(&self) -> String {
        let problems = self.problems.iter().filter(|problem| problem.is_error()).map(Problem::to_string);
        std::iter::once(self.message.clone()).chain(problems).chain(self.hint.clone()).collect::<Vec<_>>().join("; ")
    }
}

pub(crate) trait IoContext<T> {
    /// Completes the sentence "cannot `action` `path`".
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            Error::new(format!("cannot {action} {}: {cause}", path.display())).with_hint(match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    "free some disk space, then run the command again; nothing that was acknowledged is lost"
                }
                _ => "check the disk and the file's permissions, then run the command again",
            })
        })
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self { hint: refusal.hint, is_usage: refusal.is_usage, ..Self::new(refusal.reason) }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { reason: error.message, hint: error.hint, is_usage: error.is_usage }
    }
}

impl From<GitError> for Error {
    fn from(error: GitError) -> Self {
        use GitError::{BranchInTheWay, DetachedHead, NoBranch, NoCheckout, NoCommit, NoIdentity};
        let is_usage =
            matches!(error, NoCheckout { .. } | NoCommit | DetachedHead | NoBranch(_) | BranchInTheWay | NoIdentity);
        Self { hint: error.hint(), is_usage, ..Self::new(error.to_string()) }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        let is_usage = matches!(error, StoreError::NotEmpty { .. } | StoreError::ImportLine { .. });
        Self { hint: error.hint(), is_usage, ..Self::new(error.to_string()) }
    }
}

impl From<LinkError> for Error {
    fn from(error: LinkError) -> Self {
        let is_usage = matches!(error, LinkError::InvalidNatsUrl);
        Self { hint: error.hint(), is_usage, ..Self::new(error.to_string()) }
    }
}

pub(crate) fn internal_fault() -> Error {
    Error::new("the coordinator ended because of a fault in Woodward")
        .with_hint("nothing that was acknowledged is lost, and `woodward run` resumes; please report the message above")
}
