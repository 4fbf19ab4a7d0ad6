//! The files that others read while the worker runs. Each appears whole or not at all.

use std::{
    fmt,
    io::{self, Write},
    path::Path,
};

use serde::Serialize;
use woodward_process::{FileAccess, Survives, replace_file};

pub(crate) fn replace_json(path: &Path, value: &impl Serialize, survives: Survives) -> io::Result<()> {
    replace_file(path, &serde_json::to_vec(value)?, FileAccess::Usual, survives)
}

/// Prints a line to stderr. Unlike `eprintln!`, this does not panic when nobody reads stderr any more.
pub(crate) fn complain(message: fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr(), "woodward: {message}");
}
