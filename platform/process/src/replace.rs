//! Replaces a file at one stroke, so that a reader finds the old content or the new, and never a part.

use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

/// Who may use the new file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileAccess {
    /// Whoever the umask allows, as for any new file.
    Usual,
    OwnerOnly,
}

/// What the replacement must outlast.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Survives {
    /// The death of the process. Nothing is synced.
    Crash,
    /// A power cut too. The file and then its folder are synced.
    PowerCut,
}

/// Writes a draft beside the path and renames it. A failure leaves the old file, and no draft.
pub fn replace_file(path: &Path, content: &[u8], access: FileAccess, survives: Survives) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mode = match access {
        FileAccess::Usual => 0o666,
        FileAccess::OwnerOnly => 0o600,
    };
    // The library's own ways to open and write would put the draft's random name in every error.
    let create = |draft: &Path| File::options().write(true).create_new(true).mode(mode).open(draft);
    let mut draft = tempfile::Builder::new().suffix(".draft").make_in(folder, create)?;
    draft.as_file_mut().write_all(content)?;
    if survives == Survives::PowerCut {
        draft.as_file().sync_all()?;
    }
    draft.persist(path)?;
    match survives {
        Survives::Crash => Ok(()),
        Survives::PowerCut => File::open(folder)?.sync_all(),
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn a_replacement_has_the_mode_that_was_asked_for_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let (path, taken) = (folder.path().join("file"), folder.path().join("taken"));
        let mode = || path.metadata().unwrap().permissions().mode() & 0o777;
        fs::write(&path, "old").unwrap();
        let usual = mode();
        for (access, expected) in [(FileAccess::OwnerOnly, 0o600), (FileAccess::Usual, usual)] {
            replace_file(&path, b"new", access, Survives::PowerCut).unwrap();
            assert_eq!((fs::read(&path).unwrap(), mode()), (b"new".to_vec(), expected));
        }
        fs::create_dir(&taken).unwrap();
        replace_file(&taken, b"new", FileAccess::Usual, Survives::Crash).unwrap_err();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
