//! Finds a definition in any language by its name and its indentation.

pub(super) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Returns whether the text has this name, and not as a part of a longer word.
pub(super) fn mentions(text: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let stands_alone = |at: usize| !text[..at].ends_with(is_word) && !text[at + name.len()..].starts_with(is_word);
    !name.is_empty() && text.match_indices(name).any(|(at, _)| stands_alone(at))
}

/// Returns each line that has the name, with the attributes above that line and what is indented below it.
pub(super) fn blocks_of<'a>(text: &'a str, name: &str) -> Vec<&'a str> {
    if !mentions(text, name) {
        return Vec::new();
    }
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let block = |at: usize| {
        let goes_on = |line: &str| indentation(line) > indentation(lines[at]) || line.trim().starts_with([')', ']']);
        let is_attribute = |line: &str| line.trim().starts_with('@') || line.trim().starts_with("#[");
        let above = lines[..at].iter().rev().take_while(|line| is_attribute(line) || goes_on(line)).count();
        let first = (at - above..at).find(|&above| is_attribute(lines[above])).unwrap_or(at);
        let below = lines[at + 1..].iter().take_while(|line| goes_on(line)).count();
        &lines[first..=at + below]
    };
    (0..lines.len()).filter(|&at| mentions(lines[at], name)).flat_map(block).map(|line| line.trim()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_has_its_decorators_and_its_body_and_nothing_of_its_neighbours() {
        let text = "def test_a():\n    one\n\n@cases(\n    1,\n)\ndef test_ab(\n    x,\n):\n    two\ndef other(): ...";
        assert_eq!(blocks_of(text, "test_a"), ["def test_a():", "one"]);
        assert_eq!(blocks_of(text, "test_ab"), ["@cases(", "1,", ")", "def test_ab(", "x,", "):", "two"]);
    }
}
