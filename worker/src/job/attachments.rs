//! Keeps the pictures that a reviewer names, since its worktree is thrown away.

use std::{fs, path::Path};

use woodward_proto::{Attachment, Signal};

use crate::attempt::AttemptContext;

const MAX_FILES: usize = 20;
const MAX_BYTES: u64 = 10 << 20;

/// Copies the named pictures to the attempt's folder. Only real pictures from inside the worktree are kept, since they
/// may be uploaded to a tracker.
pub(crate) fn keep(attempt: &AttemptContext, worktree: &Path, claimed: &[String]) {
    let folder = attempt.dir.0.join(Attachment::FOLDER);
    let copy = |(index, name): (usize, &String)| {
        let (root, path) = (worktree.canonicalize().ok()?, worktree.join(name).canonicalize().ok()?);
        let is_fit =
            path.starts_with(root) && fs::metadata(&path).is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES);
        let bytes = is_fit.then(|| fs::read(&path).ok()).flatten().filter(|bytes| is_picture(bytes))?;
        let safe = name.rsplit('/').next()?.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let file = format!("{}-{safe}", index + 1);
        fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(&file), bytes)).ok().map(|()| file)
    };
    let pictures: Vec<_> =
        claimed.iter().filter(|name| Attachment::media_type(name).is_some()).take(MAX_FILES).collect();
    if !pictures.is_empty() {
        attempt.send(Signal::Attached(pictures.into_iter().enumerate().filter_map(copy).collect()));
    }
}

fn is_picture(bytes: &[u8]) -> bool {
    [&b"\x89PNG"[..], b"\xff\xd8\xff", b"GIF8", b"RIFF"].iter().any(|start| bytes.starts_with(start))
}
