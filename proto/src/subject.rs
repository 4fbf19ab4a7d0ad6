//! The NATS subjects and streams of one project.

use serde::{Deserialize, Serialize};

use crate::{Role, WorkerId};

pub const TOKEN_HEADER: &str = "Woodward-Token";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subjects {
    project: String,
}

fn token(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '_' { c } else { '-' }).take(64).collect()
}

impl Subjects {
    /// Replaces whatever NATS would read as a separator or a wildcard.
    pub fn new(project: &str) -> Self {
        let name = token(project);
        Self { project: if name.is_empty() { "project".to_owned() } else { name } }
    }

    pub fn project(&self) -> &str {
        &self.project
    }

    fn subject(&self, rest: impl std::fmt::Display) -> String {
        format!("woodward.{}.{rest}", self.project)
    }

    pub fn tickets(&self) -> String {
        self.subject("tickets")
    }

    pub fn events(&self, worker: &WorkerId) -> String {
        self.subject(format_args!("events.{worker}"))
    }

    pub fn all_events(&self) -> String {
        self.subject("events.>")
    }

    pub fn work(&self, role: &Role) -> String {
        self.subject(format_args!("work.{role}"))
    }

    pub fn all_work(&self) -> String {
        self.subject("work.*")
    }

    pub fn log(&self) -> String {
        self.subject("log")
    }

    /// Every request's `AgentOutput`.
    pub fn outputs(&self) -> String {
        self.subject("outputs")
    }

    /// The outputs of the requests that name this agent in `notifyAgents`.
    pub fn notify(&self, agent: &str) -> String {
        self.subject(format_args!("notify.{}", token(agent)))
    }

    /// Requests from Woodward's own workers.
    pub fn worker_calls(&self) -> String {
        self.subject("calls.worker")
    }

    /// Holds tickets and events until they are in the log.
    pub fn inbox_stream(&self) -> String {
        format!("WOODWARD_{}_IN", self.project)
    }

    pub fn work_stream(&self) -> String {
        format!("WOODWARD_{}_WORK", self.project)
    }
}
