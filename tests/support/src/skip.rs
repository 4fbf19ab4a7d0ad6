//! The list of tests that could not run.

use std::{fs::OpenOptions, io::Write};

/// Says that the running test, or a part of it, is left out.
pub fn skip(reason: &str) {
    let line = format!("{}: {reason}\n", std::thread::current().name().unwrap_or("a test"));
    // Unlike `eprintln!`, this is shown for a test that passes.
    std::io::stderr().write_all(format!("skipped {line}").as_bytes()).unwrap();
    if let Some(list) = std::env::var_os("WOODWARD_TEST_SKIPS") {
        OpenOptions::new().append(true).open(list).unwrap().write_all(line.as_bytes()).unwrap();
    }
}
