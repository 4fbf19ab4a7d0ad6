//! Markdown's code fences, for the readers that go line by line.

/// The marks that opened a block of code.
#[derive(Clone, Copy)]
pub struct Fence<'a>(&'a str);

impl<'a> Fence<'a> {
    /// Reads a line that opens a block of code, and gives its language too.
    pub fn open(line: &'a str) -> Option<(Self, &'a str)> {
        let line = line.trim();
        let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let language = line.trim_start_matches(mark);
        let marks = &line[..line.len() - language.len()];
        // Further backticks make it code within a line.
        (marks.len() >= 3 && !language.contains('`')).then_some((Self(marks), language.trim()))
    }

    /// The run of backticks or tildes.
    pub fn marks(self) -> &'a str {
        self.0
    }

    /// Gives the fence that is open after this line, from the fence that was open before it.
    pub fn after(open: Option<Self>, line: &'a str) -> Option<Self> {
        match open {
            Some(fence) => (!fence.is_closed_by(line)).then_some(fence),
            None => Self::open(line).map(|(fence, _)| fence),
        }
    }

    /// Returns whether the line ends the block. A fence that is shorter, has the other mark or names a language is only
    /// code.
    pub fn is_closed_by(self, line: &str) -> bool {
        Fence::open(line).is_some_and(|(other, language)| other.0.starts_with(self.0) && language.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::Fence;
    use crate::{Brief, headings};

    #[test]
    fn only_its_own_kind_closes_a_fence() {
        let text = "# A\n````md\n```\n# Example\n````\n```inline```\n# B\n~~~\n```\n# Code\n~~~\n# C";
        assert_eq!(headings(text), ["A", "B", "C"]);
        assert!(text.lines().fold(None, Fence::after).is_none());
        assert_eq!(text.lines().take(4).fold(None, Fence::after).map(Fence::marks), Some("````"));
        assert_eq!(Brief::parse("## Test Plan\n~~~sh\nmake test\n~~~\n").commands, ["make test"]);
    }
}
