//! Why a message is not an event.

use std::fmt;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EventError {
    /// What is wrong, and what to do instead.
    pub reason: String,
    /// The message names an event that only Woodward may write.
    pub is_reserved: bool,
}

impl From<String> for EventError {
    fn from(reason: String) -> Self {
        Self { reason, is_reserved: false }
    }
}

impl From<&str> for EventError {
    fn from(reason: &str) -> Self {
        reason.to_owned().into()
    }
}

impl fmt::Display for EventError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for EventError {}
