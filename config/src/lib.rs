//! Settings, built-in workflows and role prompts.

mod agents;
mod diagram;
mod file;
mod prompt;
mod quantity;
mod reader;
mod reporting;
mod settings;
mod stage;
mod team;
#[cfg(test)]
mod tests;
mod workflow;

pub use diagram::{mermaid, stage_parts};
pub use quantity::{parse_duration, parse_size};
pub use settings::{Loaded, Settings};
pub use workflow::{built_in_workflow, parse_workflow};
