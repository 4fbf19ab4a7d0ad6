//! What came of a request.

use serde::{Deserialize, Serialize};

use crate::{Level, Timestamp, headings, is_default, missing_sections};

const WORDS_A_MINUTE: usize = 200;

/// What came of a request, so far.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AgentOutput {
    pub request_id: String,
    pub agent_id: String,
    pub timestamp: String,
    pub status: OutputStatus,
    #[serde(default)]
    pub output: Produce,
    #[serde(default)]
    pub quality: Quality,
    #[serde(default)]
    pub next_steps: NextSteps,
    #[serde(default)]
    pub coordination: OutputLinks,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum OutputStatus {
    Success,
    #[default]
    Partial,
    Failed,
    NeedsReview,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Produce {
    /// The document, in Markdown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub content: Option<String>,
    #[serde(default)]
    pub metadata: OutputMetadata,
    #[serde(default)]
    pub suggestions: Vec<String>,
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default)]
    pub errors: Vec<String>,
    /// The last review.
    #[serde(default, skip_serializing_if = "is_default")]
    pub review: Option<ReviewResult>,
    /// The answer to an advisor's request, or else the advisor's last guidance.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guidance: Option<Guidance>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OutputMetadata {
    #[serde(default, skip_serializing_if = "is_default")]
    pub document_type: String,
    /// The document's path from the repository's root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: String,
    /// The commit that holds this version of the document.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commit: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub required_sections: Vec<String>,
    #[serde(default)]
    pub sections: Vec<String>,
    #[serde(default)]
    pub word_count: usize,
    /// The time to read the document, in minutes.
    #[serde(default)]
    pub estimated_read_time: usize,
    /// How often the document was sent back.
    #[serde(default)]
    pub refinements: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error_type: Option<ErrorType>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ErrorType {
    InputValidation,
    #[default]
    Processing,
    Coordination,
    Timeout,
}

impl ErrorType {
    pub fn recovery(self) -> &'static str {
        match self {
            Self::InputValidation => "Mend the request, and send it again. Its shape is in agent-input.schema.json.",
            Self::Processing => "Read the agent's transcript and mend the cause, then retry the request.",
            Self::Coordination => "Settle what the request waits for, or send it again under a new requestId.",
            Self::Timeout => "Raise the agent's `timeout` in woodward.toml, or split the request, then retry it.",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReviewResult {
    pub approved: bool,
    #[serde(default)]
    pub issues: Vec<QualityIssue>,
    #[serde(default)]
    pub suggestions: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub score: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct QualityIssue {
    /// `review` for a reviewer's finding, `missing-sections` for Woodward's own.
    #[serde(rename = "type")]
    pub kind: String,
    pub severity: Level,
    pub description: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sections: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Guidance {
    #[serde(default)]
    pub answer: String,
    #[serde(default)]
    pub reasoning: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub alternatives: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub recommendations: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Quality {
    /// The reviewer's score, from 0 to 10.
    #[serde(default, skip_serializing_if = "is_default")]
    pub score: Option<f64>,
    /// The percentage of the required sections that are there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub completeness: Option<f64>,
    /// The reviewer's estimate, as a percentage.
    #[serde(default, skip_serializing_if = "is_default")]
    pub accuracy: Option<f64>,
    #[serde(default)]
    pub issues: Vec<QualityIssue>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct NextSteps {
    #[serde(default)]
    pub recommended: Vec<String>,
    #[serde(default)]
    pub required: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct OutputLinks {
    #[serde(default)]
    pub child_tasks: Vec<String>,
    #[serde(default)]
    pub notify_agents: Vec<String>,
    /// The dependencies that have landed.
    #[serde(default)]
    pub dependencies: Vec<String>,
}

impl AgentOutput {
    /// Returns the answer to a request that never became a ticket.
    pub fn invalid(request_id: String, errors: Vec<String>, time: Timestamp) -> Self {
        let mut output =
            Self { request_id, agent_id: "woodward".into(), timestamp: format!("{time:.0}"), ..Self::default() };
        output.fail(ErrorType::InputValidation, errors);
        output.next_steps.required.push("Send the request again.".into());
        output
    }

    pub fn fail(&mut self, kind: ErrorType, errors: Vec<String>) {
        (self.status, self.quality.score) = (OutputStatus::Failed, Some(0.0));
        (self.output.metadata.error_type, self.output.errors) = (Some(kind), errors);
        self.output.suggestions.insert(0, kind.recovery().to_owned());
    }

    /// Adds the document, which is in git and not in the log, and what can be measured of it.
    pub fn add_content(&mut self, content: String) {
        let metadata = &mut self.output.metadata;
        metadata.sections = headings(&content).into_iter().map(str::to_owned).collect();
        metadata.word_count = content.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).count();
        metadata.estimated_read_time = metadata.word_count.div_ceil(WORDS_A_MINUTE);
        let missing = missing_sections(&content, &metadata.required_sections);
        let missing_share = missing.len() as f64 / metadata.required_sections.len().max(1) as f64;
        self.quality.completeness = Some((100.0 * (1.0 - missing_share)).round());
        if !missing.is_empty() {
            let description = format!("These sections are missing: {}", missing.join(", "));
            let sections = missing.into_iter().map(str::to_owned).collect();
            let issue = QualityIssue { kind: "missing-sections".into(), severity: Level::High, description, sections };
            self.quality.issues.insert(0, issue);
        }
        self.output.content = Some(content);
    }
}
