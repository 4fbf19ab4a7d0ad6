//! A patch, with git's usual colours and none of its own.

use super::text::{self, Tone};

/// Returns one line of a patch, with its line end.
pub fn line(line: &str) -> String {
    let line = text::plain(line);
    let tone = match line.as_bytes() {
        _ if ["diff ", "+++ ", "--- "].iter().any(|start| line.starts_with(start)) => Tone::Strong,
        [b'+', ..] => Tone::Good,
        [b'-', ..] => Tone::Bad,
        [b'@', ..] => Tone::Active,
        _ => return line,
    };
    let (content, end) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
    tone.paint(content) + end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_its_end_and_loses_its_escapes() {
        assert_eq!(text::plain(&line("+a \r\n")), "+a \r\n");
        assert_eq!(line(" \x1b[2Ja\n"), " a\n");
    }
}
