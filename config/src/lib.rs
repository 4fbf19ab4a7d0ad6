//! Settings, built-in workflows and role prompts.
