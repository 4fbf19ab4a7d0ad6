//! One line of an agent's output, with the terminal's and Markdown's decoration taken off.

use crate::{fence::Fence, terminal::plain};

/// Returns valid UTF-8 without colours, cursor movements or other control characters.
pub(super) fn clean(bytes: &[u8]) -> String {
    let mut clean = plain(&String::from_utf8_lossy(bytes).replace('\r', ""));
    clean.retain(|c| !matches!(c, '\n' | '\u{feff}' | '\u{200b}'));
    if clean.is_ascii() { clean } else { clean.replace(['\u{a0}', '\u{202f}'], " ") }
}

/// Returns the line without its indentation and the marks of a quotation.
pub(super) fn unquoted(line: &str) -> &str {
    line.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '>' | '│' | '⏺')).trim_end()
}

/// Returns what follows the bullet or number of a list item.
pub(super) fn item(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_number.len() < line.len() {
        after_number.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '●'])
    }?;
    rest.starts_with(char::is_whitespace).then(|| rest.trim())
}

/// Returns the language that a line names, if the line opens or closes a code fence.
pub(super) fn fence(line: &str) -> Option<&str> {
    Fence::open(unquoted(line)).map(|(_, language)| language)
}

/// A line of the form `**Label:** value`, in any of the ways to write that.
pub(super) struct Labelled<'a> {
    pub label: &'a str,
    pub value: &'a str,
    pub is_bold: bool,
    pub is_item: bool,
}

pub(super) fn labelled(line: &str) -> Option<Labelled<'_>> {
    let line = unquoted(line);
    let bulleted = item(line);
    let (head, rest) = bulleted.unwrap_or(line).split_once([':', '：'])?;
    let head = head.trim_start_matches(|c: char| c == '#' || c == ' ' || (!c.is_ascii() && !c.is_alphanumeric()));
    let label = head.trim_matches(['*', '_', '`', ' ']);
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, ' ' | '_' | '-' | '\\');
    if label.is_empty() || label.len() > 40 || !label.chars().all(is_word) {
        return None;
    }
    let mark = ["**", "__", "*", "`"].into_iter().find(|mark| head.starts_with(mark));
    let value = match mark.filter(|mark| !head.trim_end().ends_with(mark)) {
        Some(mark) => rest.trim_start().strip_prefix(mark).or_else(|| rest.strip_suffix(mark)).unwrap_or(rest),
        None => rest,
    };
    Some(Labelled { label, value: value.trim(), is_bold: mark.is_some(), is_item: bulleted.is_some() })
}
