//! Settings, built-in workflows and role prompts.

use std::sync::Arc;

use woodward_proto::Workflow;

pub fn built_in_workflow(name: &str) -> Option<Arc<Workflow>> {
    let text = match name {
        "sdlc" => include_str!("../workflows/sdlc.toml"),
        "quick" => include_str!("../workflows/quick.toml"),
        _ => return None,
    };
    toml::from_str(text).ok().map(Arc::new)
}
