//! Settings, workflows, durations and sizes: a refusal has a line and a hint, and a workflow survives the log.
#![no_main]

use std::path::Path;

use woodward_config::{Settings, mermaid, parse_duration, parse_size, parse_workflow};
use woodward_proto::{Problem, Workflow};

fn assert_explained(problems: &[Problem]) {
    assert!(!problems.is_empty() && problems.iter().all(|problem| problem.line > 0 && problem.hint.is_some()));
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(problems) = Settings::parse(text, Path::new("/no/such/repository")) {
        assert_explained(&problems);
    }
    match parse_workflow(text, "flow.toml") {
        Ok(flow) => {
            assert!(!mermaid(&flow).is_empty());
            assert_eq!(serde_json::from_slice::<Workflow>(&serde_json::to_vec(&flow).unwrap()).unwrap(), flow);
        }
        Err(problems) => assert_explained(&problems),
    }
    for value in text.split('"').take(4) {
        let _ = (parse_duration(value), parse_size(value));
    }
});
