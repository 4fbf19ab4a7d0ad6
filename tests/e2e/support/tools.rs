//! What a test needs from outside the repository. When it is missing, the test says so and ends.

use std::{
    fs::OpenOptions,
    io::Write,
    path::{Path, PathBuf},
};

pub fn source_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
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

/// Says that the running test, or a part of it, is left out.
pub fn skip(reason: &str) {
    let line = format!("{}: {reason}\n", std::thread::current().name().unwrap_or("a test"));
    // Unlike `eprintln!`, this is shown for a test that passes.
    std::io::stderr().write_all(format!("skipped {line}").as_bytes()).unwrap();
    if let Some(list) = std::env::var_os("WOODWARD_TEST_SKIPS") {
        OpenOptions::new().append(true).open(list).unwrap().write_all(line.as_bytes()).unwrap();
    }
}
