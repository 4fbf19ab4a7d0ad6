//! Cuts a stream into lines of bounded length.

use std::io::BufRead;

pub(crate) struct LineSplitter {
    line: Vec<u8>,
    limit: usize,
}

impl LineSplitter {
    /// Makes a splitter that keeps only the first `limit` bytes of a line.
    pub fn new(limit: usize) -> Self {
        Self { line: Vec::new(), limit }
    }

    pub fn push(&mut self, mut bytes: &[u8], mut take: impl FnMut(&[u8])) {
        while !bytes.is_empty() {
            let whole = bytes;
            let length = bytes.skip_until(b'\n').unwrap_or(whole.len());
            let ended = whole[..length].strip_suffix(b"\n");
            let piece = ended.unwrap_or(whole);
            self.line.extend_from_slice(&piece[..piece.len().min(self.limit - self.line.len())]);
            if ended.is_some() {
                take(&self.line);
                self.line.clear();
            }
        }
    }

    /// Returns what has come since the last line's end.
    pub fn unfinished(&self) -> &[u8] {
        &self.line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_whole_across_pieces_and_an_endless_one_is_cut() {
        let (mut lines, mut taken) = (LineSplitter::new(5), Vec::new());
        for piece in ["on", "e\n\ntoo lo", "ng\nre", "st"] {
            lines.push(piece.as_bytes(), |line| taken.push(String::from_utf8_lossy(line).into_owned()));
        }
        assert_eq!(taken, ["one", "", "too l"]);
        assert_eq!(lines.unfinished(), b"rest");
    }
}
