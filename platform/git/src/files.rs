//! Locks, and the few file operations that need more care than the standard library takes.

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use woodward_process::{FileAccess, Survives, replace_file};

use crate::{GitError, Result, command::as_path, error::At};

/// A lock between processes. The system frees it when its last holder ends, so none is ever stale.
pub(crate) struct FileLock {
    file: File,
    path: PathBuf,
}

impl FileLock {
    pub fn take(path: &Path) -> Result<Self> {
        let lock = Self::open(path)?;
        lock.file.lock().at(path)?;
        Ok(lock)
    }

    pub fn take_within(path: &Path, limit: Duration) -> Result<Self> {
        let lock = Self::open(path)?;
        let mut attempt = Ok(());
        wait_until(limit, || {
            attempt = lock.file.try_lock();
            !matches!(attempt, Err(TryLockError::WouldBlock))
        });
        match attempt {
            Ok(()) => Ok(lock),
            Err(TryLockError::WouldBlock) => Err(GitError::Busy(lock.path.clone())),
            Err(TryLockError::Error(error)) => Err(error).at(path),
        }
    }

    fn open(path: &Path) -> Result<Self> {
        if let Some(parent) = path.parent() {
            fs::create_dir_all(parent).at(parent)?;
        }
        let file = File::options().read(true).append(true).create(true).open(path).at(path)?;
        Ok(Self { file, path: path.to_owned() })
    }

    pub fn share(&self) -> Result<File> {
        self.file.try_clone().at(&self.path)
    }
}

impl Drop for FileLock {
    /// Unlocks the file. Closing alone would leave the lock with any daemon that a child started.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

/// Waits for the condition, and returns whether it came true in time.
pub(crate) fn wait_until(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() >= limit {
            return false;
        }
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
    true
}

/// Replaces the file at one stroke, and durably.
pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_file(path, bytes, FileAccess::Usual, Survives::PowerCut).at(path)
}

pub(crate) fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).at(path)
}

/// Copies an index with its time, by which git knows which files changed too soon for their own times to show it.
pub(crate) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let modified = fs::metadata(from).and_then(|metadata| metadata.modified()).at(from)?;
    remove(to)?;
    fs::copy(from, to).and_then(|_| File::options().write(true).open(to)?.set_modified(modified)).at(to)
}

/// Returns whether anything is there, a broken link included.
pub(crate) fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(crate) fn modified(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Returns whether the path is a folder, and no link to one.
pub(crate) fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// Returns the folders that lead to a relative path, outermost first.
pub(crate) fn parents(path: &Path) -> Vec<&Path> {
    let mut parents: Vec<_> = path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty()).collect();
    parents.reverse();
    parents
}

/// Returns the file or link that stands where the path needs a folder.
pub(crate) fn blocking_parent<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    parents(path).into_iter().find(|parent| root.join(parent).symlink_metadata().is_ok_and(|found| !found.is_dir()))
}

/// Returns what the folder holds, each joined to `folder`. An unreadable folder holds nothing.
pub(crate) fn children(root: &Path, folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(root.join(folder))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| folder.join(entry.file_name()))
        .collect()
}

/// Returns the path that one of git's pointer files holds after the prefix, which may be relative to the file.
pub(crate) fn read_pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let bytes = fs::read(file).ok()?;
    let target = as_path(bytes.strip_prefix(prefix.as_bytes())?.trim_ascii_end());
    let joined = file.parent()?.join(target);
    Some(if target.is_absolute() { joined } else { joined.canonicalize().unwrap_or(joined) })
}

/// Removes whatever is there, following no link. Read-only folders go too: Go's module cache is made of them.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = if is_folder(path) {
        fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        })
    } else {
        fs::remove_file(path)
    };
    match removed {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(()),
        other => other.at(path),
    }
}

fn make_writable(folder: &Path) {
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            make_writable(&entry.path());
        }
    }
}
