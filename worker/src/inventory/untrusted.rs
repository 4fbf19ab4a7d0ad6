//! Reads files that the checked code could have written: only regular ones, through no link, and up to a bound.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::{AsFd, OwnedFd},
        unix::fs::PermissionsExt,
    },
    path::{Path, PathBuf},
};

use rustix::fs::{CWD, Dir, Mode, OFlags, openat};

use super::MAX_LINE_BYTES;
use crate::lines::LineSplitter;

const MAX_SCRATCH_BYTES: u64 = 512 << 20;
const MAX_SCRATCH_FILES: usize = 20_000;
const MAX_SOURCE_BYTES: u64 = 4 << 20;

pub(super) struct Scratch {
    path: PathBuf,
    /// The folder is held open, since the command could put a link in its place.
    folder: OwnedFd,
}

impl Scratch {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { path: std::path::absolute(path)?, folder: File::open(path)?.into() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes a file, before the command runs.
    pub fn write(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        path.parent().map(fs::create_dir_all).transpose()?;
        fs::write(&path, text)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path)
    }

    /// Calls `take` with each file whose name begins so. The files share one bound.
    pub fn read_each(&self, prefix: &str, mut take: impl FnMut(&mut dyn Read)) {
        let mut left = MAX_SCRATCH_BYTES;
        for entry in Dir::read_from(&self.folder).into_iter().flatten().take(MAX_SCRATCH_FILES).flatten() {
            let name = entry.file_name().to_str().ok().filter(|name| name.starts_with(prefix));
            if let Some(file) = name.and_then(|name| open_regular(&self.folder, Path::new(name))) {
                let mut file = file.take(left);
                take(&mut file);
                left = file.limit();
            }
        }
    }
}

/// Calls `take` with each whole line.
pub(super) fn read_lines(file: &mut dyn Read, mut take: impl FnMut(&[u8])) {
    let (mut lines, mut buffer) = (LineSplitter::new(MAX_LINE_BYTES), vec![0; 32 << 10]);
    while let Ok(length @ 1..) = file.read(&mut buffer) {
        lines.push(&buffer[..length], &mut take);
    }
}

/// Returns the text of a file in the worktree, or nothing if it cannot be read.
pub(super) fn source_text(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = open_regular(CWD, path).map(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

fn open_regular(folder: impl AsFd, name: &Path) -> Option<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(openat(folder, name, flags, Mode::empty()).ok()?);
    file.metadata().ok()?.is_file().then_some(file)
}
