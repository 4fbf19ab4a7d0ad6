//! What this machine remembers of each check, whatever the tree. A lost mark only costs further runs.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
};

use super::slot::Series;
use crate::attempt::AttemptContext;

/// What runs on the target have shown of a check.
#[derive(Debug, Clone, Copy)]
pub(super) enum Mark {
    /// It has no runner that Woodward knows, so it needs no base to compare with.
    Runnerless,
    /// It passes only without the observer's hooks.
    Unobservable,
}

impl Mark {
    pub fn is_on(self, attempt: &AttemptContext, command: &str) -> bool {
        self.file(attempt, command).exists()
    }

    pub fn set(self, attempt: &AttemptContext, command: &str, is_on: bool) {
        let file = self.file(attempt, command);
        let _ = if is_on { fs::write(file, "") } else { fs::remove_file(file) };
    }

    /// Marks a check by its runs on the target.
    pub fn learn(attempt: &AttemptContext, command: &str, series: &Series) {
        if series.last.failure.is_none() || series.last.inventory.is_some() {
            Self::Runnerless.set(attempt, command, series.last.inventory.is_none());
        }
        Self::Unobservable.set(attempt, command, series.is_unobserved);
    }

    fn file(self, attempt: &AttemptContext, command: &str) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        command.hash(&mut hasher);
        attempt.dir.inventories().join(format!("{:x}.{self:?}", hasher.finish()))
    }
}
