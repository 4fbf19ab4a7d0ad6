//! The files that others read while the worker runs. Each appears whole or not at all.

use std::{
    fmt,
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use serde::Serialize;

pub(crate) fn replace(path: &Path, value: &impl Serialize) -> io::Result<()> {
    replace_after(path, value, |_| Ok(()))
}

/// Returns once the file would survive a power cut.
pub(crate) fn replace_durably(path: &Path, value: &impl Serialize) -> io::Result<()> {
    replace_after(path, value, File::sync_data)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}

fn replace_after(path: &Path, value: &impl Serialize, finish: fn(&File) -> io::Result<()>) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let mut file = File::create(&draft)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    finish(&file)?;
    fs::rename(&draft, path)
}

/// Unlike `eprintln!`, this does not panic when nobody reads stderr any more.
pub(crate) fn complain(message: fmt::Arguments<'_>) {
    let _ = writeln!(io::stderr(), "woodward: {message}");
}
