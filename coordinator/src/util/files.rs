//! Small files that another process reads.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};
use woodward_process::free_disk;

use crate::error::{IoContext, Result};

pub(crate) fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).cannot("create", dir)
}

/// Replaces the file. A reader sees all of the old content or all of the new.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    replace_with(path, |file| file.write_all(content))
}

pub(crate) fn replace_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace_with(path, |file| file.write_all(&serde_json::to_vec(value)?))
}

/// Does as [`replace`], and the new content survives a power cut.
pub(crate) fn replace_durably(path: &Path, content: &[u8]) -> Result<()> {
    replace_with(path, |file| file.write_all(content).and_then(|()| file.sync_all()))?;
    let folder = path.parent().unwrap_or(path);
    File::open(folder).and_then(|folder| folder.sync_all()).cannot("sync", folder)
}

fn replace_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let draft = path.with_extension("draft");
    let created = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft);
    created.and_then(|mut file| fill(&mut file)).and_then(|()| fs::rename(&draft, path)).cannot("write", path)
}

/// Reads a JSON file. Gives None if the file is missing or not whole.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Says how little room is left for `dir`, if that is less than `least` bytes.
pub(crate) fn low_disk(dir: &Path, least: u64) -> Option<String> {
    let free = free_disk(dir).filter(|free| *free < least)?;
    let megabytes = |bytes| bytes / 1_000_000;
    Some(format!(
        "{} MB are free for {}, and `min_free_disk` is {} MB",
        megabytes(free),
        dir.display(),
        megabytes(least)
    ))
}
