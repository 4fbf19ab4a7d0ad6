//! What a test needs from outside the repository. When it is missing, the test says so and ends.

use std::path::{Path, PathBuf};

use crate::skip;

/// The root of this repository.
pub fn source_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// A program that `scripts/install-tools` puts under `target/tools`.
pub fn tool(path: &str) -> Option<PathBuf> {
    present(&format!("target/tools/{path}"), "scripts/test installs it")
}

/// A public backlog that was written for another tool.
pub fn real_backlog(name: &str) -> Option<PathBuf> {
    present(&format!("../shared/backlogs/{name}"), "it is not part of this repository")
}

fn present(path: &str, remark: &str) -> Option<PathBuf> {
    let full = source_root().join(path);
    if full.exists() {
        return Some(full);
    }
    skip(&format!("{path} is missing; {remark}"));
    None
}
