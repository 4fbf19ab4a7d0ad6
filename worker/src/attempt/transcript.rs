//! What the agent or the checks did, as text. When it grows too long, its middle is cut out.

use std::{
    fs::File,
    io,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
};

#[derive(Clone, Copy)]
struct TranscriptLimits {
    head: u64,
    tail: u64,
    /// This is well above head and tail together, so that cuts are rare.
    total: u64,
}

const LIMITS: TranscriptLimits = TranscriptLimits { head: 1 << 20, tail: 1 << 20, total: 8 << 20 };
const CUT_MARK: &[u8] = b"\n[woodward] The output is too long to keep, and its middle was left out here.\n";

/// The transcript's file. A failure to write it never fails the job.
pub(crate) struct Transcript {
    file: Option<File>,
    length: u64,
    is_mid_line: bool,
    limits: TranscriptLimits,
}

impl Transcript {
    pub fn open(path: &Path) -> Self {
        let file = File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path).ok();
        let length = file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |metadata| metadata.len());
        Self { file, length, is_mid_line: false, limits: LIMITS }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        let (Some(file), Some(last)) = (&self.file, bytes.last()) else { return };
        if file.write_all_at(bytes, self.length).is_err() {
            return;
        }
        self.length += bytes.len() as u64;
        self.is_mid_line = *last != b'\n';
        if self.length > self.limits.total {
            match cut(file, self.length, self.limits) {
                Ok(length) => self.length = length,
                Err(_) => self.file = None,
            }
        }
    }

    /// Writes the text on lines of its own.
    pub fn line(&mut self, text: &str) {
        let start = if self.is_mid_line { "\n" } else { "" };
        self.write(format!("{start}{}\n", text.trim_end()).as_bytes());
    }
}

/// Moves the tail up behind the head, and returns the new length.
fn cut(file: &File, length: u64, limits: TranscriptLimits) -> io::Result<u64> {
    file.write_all_at(CUT_MARK, limits.head)?;
    let (mut from, mut to) = (length - limits.tail, limits.head + CUT_MARK.len() as u64);
    let mut buffer = vec![0; 32 << 10];
    while from < length {
        let size = (length - from).min(buffer.len() as u64);
        let chunk = &mut buffer[..size as usize];
        file.read_exact_at(chunk, from)?;
        file.write_all_at(chunk, to)?;
        (from, to) = (from + size, to + size);
    }
    file.set_len(to)?;
    Ok(to)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn head_and_tail_survive_many_cuts() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("transcript");
        let mut transcript =
            Transcript { limits: TranscriptLimits { head: 20, tail: 40, total: 300 }, ..Transcript::open(&path) };
        for number in 0..1000 {
            transcript.write(format!("line {number}\n").as_bytes());
        }
        transcript.write(b"unfinished");
        transcript.line("the end");
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(text.len() <= 300);
        assert!(text.starts_with("line 0\nline 1\n"), "{text}");
        assert!(text.ends_with("line 998\nline 999\nunfinished\nthe end\n"), "{text}");
        assert_eq!(text.matches("left out").count(), 1);
    }
}
