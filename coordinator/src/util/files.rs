//! Small files that another process reads.

use std::{
    fs::{self, DirBuilder},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use serde::{Serialize, de::DeserializeOwned};
use woodward_process::{FileAccess, Survives, free_disk, replace_file};

use crate::error::{IoContext, Result};

pub(crate) fn create_private_dir(dir: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).cannot("create", dir)
}

/// Replaces the file. A reader sees all of the old content or all of the new.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<()> {
    replace_file(path, content, FileAccess::OwnerOnly, Survives::Crash).cannot("write", path)
}

pub(crate) fn replace_json(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, &serde_json::to_vec(value).map_err(io::Error::from).cannot("write", path)?)
}

/// Does as [`replace`], and the new content survives a power cut.
pub(crate) fn replace_durably(path: &Path, content: &[u8]) -> Result<()> {
    replace_file(path, content, FileAccess::OwnerOnly, Survives::PowerCut).cannot("write", path)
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
