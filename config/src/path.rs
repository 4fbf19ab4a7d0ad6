//! Paths as the settings write them.

use std::path::{Path, PathBuf};

/// Returns a path from the settings: absolute, under the home folder (`~/`), or relative to the root.
pub(crate) fn resolve(root: &Path, text: &str) -> PathBuf {
    let text = &text.replace('\\', "/");
    let in_home = text.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    in_home.unwrap_or_else(|| root.join(text)).components().collect()
}
