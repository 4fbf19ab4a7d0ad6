//! Markdown's code fences, for the readers that go line by line.

/// The marks that opened a block of code.
#[derive(Clone, Copy)]
pub(crate) struct Fence<'a>(&'a str);

impl<'a> Fence<'a> {
    /// With the language, if the line opens one.
    pub fn open(line: &'a str) -> Option<(Self, &'a str)> {
        let line = line.trim();
        let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
        let language = line.trim_start_matches(mark);
        let marks = &line[..line.len() - language.len()];
        // Further backticks make it code within a line.
        (marks.len() >= 3 && !language.contains('`')).then_some((Self(marks), language.trim()))
    }

    /// A shorter fence, one of the other mark or one with a language is part of the code.
    pub fn is_closed_by(self, line: &str) -> bool {
        Fence::open(line).is_some_and(|(other, language)| other.0.starts_with(self.0) && language.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use crate::{Brief, headings};

    #[test]
    fn only_its_own_kind_closes_a_fence() {
        let text = "# A\n````md\n```\n# Example\n````\n```inline```\n# B\n~~~\n```\n# Code\n~~~\n# C";
        assert_eq!(headings(text), ["A", "B", "C"]);
        assert_eq!(Brief::parse("## Test Plan\n~~~sh\nmake test\n~~~\n").commands, ["make test"]);
    }
}
