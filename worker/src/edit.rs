//! Woodward's own edits to a worktree's files.

use std::{fs, io, path::Path};

use woodward_process::{FileAccess, Survives, replace_file};

/// Changes a file of the worktree, but never through a link, which an agent may have left on the way to the file. No
/// agent is running now, so a look beforehand is enough.
pub(crate) fn edit(worktree: &Path, file: &str, change: impl FnOnce(String) -> String) -> io::Result<()> {
    let mut steps = Path::new(file).ancestors().filter(|step| !step.as_os_str().is_empty());
    if let Some(link) = steps.find(|step| worktree.join(step).is_symlink()) {
        return Err(io::Error::other(format!(
            "{} is a symbolic link; put the real thing in its place",
            link.display()
        )));
    }
    let path = worktree.join(file);
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read?,
    };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // A full disk must not leave half of the file for the snapshot to keep.
    replace_file(&path, change(text).as_bytes(), FileAccess::Usual, Survives::Crash)
}

#[cfg(test)]
mod tests {
    use woodward_proto::MEMORY_BANK;

    use super::*;

    #[test]
    fn the_bank_is_made_and_added_to() {
        let worktree = tempfile::tempdir().unwrap();
        edit(worktree.path(), MEMORY_BANK, |text| text + "one ").unwrap();
        edit(worktree.path(), MEMORY_BANK, |text| text + "two").unwrap();
        assert_eq!(fs::read_to_string(worktree.path().join(MEMORY_BANK)).unwrap(), "one two");
    }

    #[test]
    fn nothing_is_written_through_a_link() {
        for link in [".github", ".github/memory-bank", MEMORY_BANK] {
            let (worktree, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
            let path = worktree.path().join(link);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(outside.path(), path).unwrap();
            let error = edit(worktree.path(), MEMORY_BANK, |_| "entry".to_owned()).unwrap_err();
            assert!(error.to_string().starts_with(&format!("{link} is a symbolic link")), "{error}");
            assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
        }
    }
}
