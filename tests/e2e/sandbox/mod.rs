//! With default settings, what runs in a worktree harms nothing outside it.

mod denials;
mod git;
mod mishaps;
mod needs;
mod probe;

use crate::support::*;

/// Who runs a script.
#[derive(Debug, Clone, Copy)]
pub enum As {
    Agent,
    Setup,
    Check,
}

pub const EVERYONE: [As; 3] = [As::Agent, As::Setup, As::Check];

impl As {
    /// A project with one ticket, in which the script is run in this way. It may use the words of `agent.sh`.
    pub fn running(self, script: &str) -> Setup {
        let library = r#". "$E2E_SCRATCH/library.sh""#;
        let setup = quick().file("script.sh", &format!("{library}\n{script}\n")).ticket(ticket("A-1"));
        match self {
            Self::Agent => setup.implementer("A-1", "sh script.sh && behave"),
            Self::Setup => setup.settings("setup = ['sh script.sh']"),
            Self::Check => setup.check("sh script.sh"),
        }
    }
}
