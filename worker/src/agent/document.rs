//! The files that an agent's report names, and a document that came in the report and not as a file.

use std::{fs, path::PathBuf};

use woodward_proto::{AgentEvent, Ending, Packet, PathPattern, Payload, Task};

use crate::edit::edit;

/// The file that a request asks for, as it was before the agent started.
pub(super) struct Document {
    worktree: PathBuf,
    path: PathPattern,
    before: Option<Vec<u8>>,
}

impl Document {
    pub fn asked_of(packet: &Packet) -> Option<Self> {
        let is_asked = packet.task == Task::Implement && packet.ticket.request.is_some();
        let path = packet.ticket.expects.first().filter(|_| is_asked)?.path.clone();
        let mut document = Self { worktree: packet.worktree.clone(), path, before: None };
        document.before = document.read();
        Some(document)
    }

    fn read(&self) -> Option<Vec<u8>> {
        Some(self.worktree.join(self.path.as_str())).filter(|file| file.is_file()).and_then(|file| fs::read(file).ok())
    }

    /// Writes the report's content, unless the agent wrote the file itself: its report may then hold only an excerpt.
    pub fn take_from(&self, report: &AgentEvent) -> Result<(), Ending> {
        match &report.payload {
            Payload::TaskCompleted(report) if !report.content.trim().is_empty() && self.read() == self.before => {
                edit(&self.worktree, self.path.as_str(), |_| report.content.clone())
                    .map_err(|error| Ending::broken(format!("cannot write {}: {error}", self.path)))
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn artifacts(report: Payload) -> Vec<String> {
    match report {
        Payload::TaskCompleted(completion) => completion.evidence.artifacts,
        _ => Vec::new(),
    }
}
