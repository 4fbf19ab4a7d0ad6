//! The clients against the fake services.

mod github;
mod linear;

use std::path::Path;

use woodward_proto::{Access, Note, Write};
use woodward_tracker::Delivery;

fn access(url: &str, label: Option<&str>) -> Access {
    Access { url: url.into(), label: label.map(Into::into), approvers: Vec::new(), run_test_commands: false }
}

fn note(title: &str) -> Note {
    Note { title: title.into(), ..Note::default() }
}

fn failed_tests() -> Note {
    let failures = ["The total is wrong", "The cart is empty", "It is slow"].map(note).into();
    Note { failures, tag: Some("builder".into()), ..note("Tests failed").with("Details", "@everyone <!-- hidden") }
}

fn delivery<'a>(issue: &'a str, key: &'a str, write: &'a Write) -> Delivery<'a> {
    Delivery { issue, key, write, attempts: Path::new("") }
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}
