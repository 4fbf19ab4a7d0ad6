//! The parts of a command's output that leave the worker: its latest line, and its end.

use woodward_process::Tail;
use woodward_proto::{MAX_OUTPUT_BYTES, tail, terminal::plain};

use crate::attempt::AttemptContext;

/// The latest output. The excerpt holds more than is sent, so that no cut splits a secret before it is redacted.
pub(crate) struct OutputExcerpt(Tail);

impl OutputExcerpt {
    pub fn new() -> Self {
        Self(Tail::new(2 * MAX_OUTPUT_BYTES))
    }

    /// Adds output to the excerpt and to the transcript.
    pub fn record(&mut self, attempt: &AttemptContext, bytes: &[u8]) {
        attempt.show(bytes);
        self.0.push(bytes);
    }

    /// Returns the end of the output, with the worker's own remark on a last line.
    pub fn text(&self, attempt: &AttemptContext, remark: &str) -> String {
        let output = attempt.secrets.borrow().redact(&plain(&self.0.text().replace("\r\n", "\n")));
        tail(format!("{}\n{remark}", output.trim_end()).trim_matches('\n'), MAX_OUTPUT_BYTES - '…'.len_utf8())
    }
}

/// Returns the last whole line in a piece of output, if it is short enough to show.
pub(crate) fn last_line(bytes: &[u8]) -> Option<String> {
    // `contains` searches a word at a time, which counts when a line never ends.
    if !bytes.contains(&b'\n') && !bytes.contains(&b'\r') {
        return None;
    }
    let is_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let whole = &bytes[..bytes.iter().rposition(is_end)?];
    let line = whole.rsplit(is_end).find(|line| !line.trim_ascii().is_empty())?;
    (line.len() <= 1024).then(|| plain(&String::from_utf8_lossy(line)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_whole_line_is_shown_plain() {
        assert_eq!(last_line(b"one\n\x1b[1;31mtwo\x1b[0m\x07\r\n\nthr").as_deref(), Some("two"));
        assert_eq!(last_line(b"\x1b]8;;file:///a\x07a.rs\x1b]8;;\x07\n").as_deref(), Some("a.rs"));
        assert_eq!(last_line(b"unfinished"), None);
    }
}
