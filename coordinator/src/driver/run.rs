//! When a run ends, and how things stand then.

use woodward_proto::{Board, Report};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Ends when nothing more can move.
    Run,
    /// Stays up until it is stopped.
    Serve,
}

/// How things stood when the coordinator ended.
#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    pub board: Board,
    /// Since this coordinator started.
    pub report: Report,
    /// It ended because of [`woodward_proto::Command::Stop`].
    pub was_stopped: bool,
}
