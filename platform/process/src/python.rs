//! Each worktree has a Python environment of its own, and never the user's.

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Returns the variables that activate the environment which `setup` made in this worktree, if it made one. Without
/// them a bare `pytest` would be the user's, whose editable install imports the user's checkout.
pub fn activation(worktree: &Path) -> Vec<(&'static str, OsString)> {
    let mut folders = [".venv", "venv"].into_iter().map(|name| worktree.join(name));
    let Some(folder) = folders.find(|folder| folder.join("pyvenv.cfg").is_file()) else { return Vec::new() };
    let inherited: Vec<PathBuf> = env::var_os("PATH").iter().flat_map(env::split_paths).collect();
    let path = env::join_paths([folder.join("bin")].into_iter().chain(inherited)).ok();
    [("VIRTUAL_ENV", folder.into())].into_iter().chain(path.map(|path| ("PATH", path))).collect()
}
