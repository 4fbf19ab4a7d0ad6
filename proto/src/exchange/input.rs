//! A request for a document, a review or guidance.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::is_default;

/// A request for a document, a review or guidance. Each becomes a ticket.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AgentInput {
    /// The ticket's id.
    pub request_id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub timestamp: Option<String>,
    pub agent_type: AgentType,
    /// The id is given back in the output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent_id: Option<String>,
    pub task: RequestedTask,
    /// With none, the request has the context of its parent or of a request that it depends on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub project_context: Option<ProjectContext>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Material,
    #[serde(default, skip_serializing_if = "is_default")]
    pub constraints: Constraints,
    #[serde(default, skip_serializing_if = "is_default")]
    pub coordination: RequestLinks,
}

impl AgentInput {
    /// Returns whether the request's document may take an existing file's place: it asks for that document to be
    /// written, or names the path. To a reviewer or an advisor, a `documentType` alone only says what kind of document
    /// is meant.
    pub fn may_replace(&self) -> bool {
        let mut types = [&self.input.document_type, &self.task.document_type].into_iter().flatten();
        (self.agent_type == AgentType::Generator && self.task.kind != "review-document")
            || self.input.metadata.get("path").is_some_and(Value::is_string)
            || types.find(|name| !name.trim().is_empty()).is_some_and(|name| name.contains('/'))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum AgentType {
    #[default]
    Generator,
    Reviewer,
    Advisor,
    Coordinator,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RequestedTask {
    /// The task's type, such as generate-document, review-document or provide-guidance.
    #[serde(rename = "type")]
    pub kind: String,
    /// The file's name, such as VISION.md.
    #[serde(default, skip_serializing_if = "is_default")]
    pub document_type: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Level,
    /// The deadline, in RFC 3339. A result that comes later carries a warning.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deadline: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    High,
    #[default]
    Medium,
    Low,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ProjectContext {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stage: Option<ProjectStage>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub goal_mode: Option<GoalMode>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tech_stack: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ProjectStage {
    #[default]
    Idea,
    InDevelopment,
    Live,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum GoalMode {
    #[serde(rename = "MVP")]
    Mvp,
    Production,
    Research,
    #[serde(rename = "Dev-Tooling")]
    DevTooling,
    #[default]
    Balanced,
}

/// What the agents are to work from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Material {
    /// Source material or, for a reviewer, the document itself.
    #[serde(default, skip_serializing_if = "is_default")]
    pub content: Option<String>,
    /// The metadata's `path`, if there is one, is where the document lands.
    #[serde(default, skip_serializing_if = "is_default")]
    pub metadata: Map<String, Value>,
    /// An earlier AgentOutput to build on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub previous_output: Option<Map<String, Value>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub template: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub examples: Vec<String>,
    /// The document's type, in place of the task's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub document_type: Option<String>,
    /// What the reviewer is to judge by, in any shape.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quality_criteria: Option<Value>,
    /// What an advisor is asked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub question: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub context: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Constraints {
    /// The greatest length, in characters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_length: Option<usize>,
    /// Each section must be a heading.
    #[serde(default, skip_serializing_if = "is_default")]
    pub required_sections: Vec<String>,
    /// None of these texts may appear, in upper or lower case.
    #[serde(default, skip_serializing_if = "is_default")]
    pub forbidden_content: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub style: Option<Style>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub depth: Option<Depth>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    Formal,
    Casual,
    #[default]
    Technical,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Depth {
    Quick,
    #[default]
    Standard,
    Detailed,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct RequestLinks {
    /// The request that this is a sub-task of.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent_request_id: Option<String>,
    /// The requests that must land first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dependent_tasks: Vec<String>,
    /// Each of these agents gets the output on a NATS subject of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub notify_agents: Vec<String>,
}
