//! The marks that people put around and between values.

use woodward_proto::one_line;

use super::Form;

/// A line with a bullet, a number or a checkbox in front.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ListItem<'a> {
    /// What stands in the checkbox.
    pub mark: Option<char>,
    pub text: &'a str,
}

impl<'a> ListItem<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim().trim_start_matches(['>', ' ']);
        let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let after_bullet = match after_number.len() < line.len() {
            true => after_number.strip_prefix(['.', ')']),
            false => line.strip_prefix(['-', '*', '+', '•', '◦', '▪', '·', '–', '—']),
        };
        if let Some((mark, text)) = checkbox(after_bullet.unwrap_or(line).trim_start()) {
            return Some(Self { mark: Some(mark), text: text.trim() });
        }
        let text = after_bullet.filter(|text| text.starts_with(char::is_whitespace) || line.starts_with('•'))?;
        Some(Self { mark: None, text: text.trim() })
    }
}

fn checkbox(text: &str) -> Option<(char, &str)> {
    if let Some(rest) = text.strip_prefix(['☐', '☑', '☒']) {
        return Some((if text.starts_with('☐') { ' ' } else { 'x' }, rest.trim_start_matches('\u{fe0f}')));
    }
    let (inside, rest) = text.strip_prefix('[')?.split_once(']').filter(|(_, rest)| !rest.starts_with('('))?;
    match inside.trim() {
        "" => Some((' ', rest)),
        "x" | "X" | "✓" | "✔" => Some(('x', rest)),
        "-" => Some(('-', rest)),
        "~" | "/" | ">" | "?" | "!" => Some((' ', rest)),
        _ => None,
    }
}

/// Returns the text without the quotes, backticks or bold marks around it.
pub(crate) fn unwrapped(text: &str) -> &str {
    const PAIRS: [(&str, &str); 6] = [("**", "**"), ("`", "`"), ("\"", "\""), ("'", "'"), ("“", "”"), ("‘", "’")];
    let mut text = text.trim();
    // `**/a/**` is a pattern, not bold text.
    while let Some(inner) = PAIRS.iter().find_map(|(open, close)| {
        let inner = text.strip_prefix(open)?.strip_suffix(close)?;
        (*open != "**" || !inner.starts_with('/') && !inner.contains("**")).then_some(inner)
    }) {
        text = inner.trim();
    }
    text
}

/// Returns the text with each `[label](address)` reduced to its label.
pub(crate) fn without_links(text: &str) -> String {
    reduce_links(text, |label, _| label)
}

/// Returns the text with each link replaced by what `pick` takes from its label and its address.
pub(super) fn reduce_links(text: &str, pick: impl for<'a> Fn(&'a str, &'a str) -> &'a str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("](") {
        let (Some((lead, label)), Some((address, after))) = (before.rsplit_once('['), after.split_once(')')) else {
            break;
        };
        plain.extend([lead, pick(label, address)]);
        rest = after;
    }
    plain + rest
}

/// Splits at commas, semicolons and line ends, except inside backticks, quotes or brackets.
pub(super) fn pieces(text: &str) -> Vec<&str> {
    let text = text.trim();
    let inner = text.strip_prefix('[').and_then(|text| text.strip_suffix(']'));
    let text = inner.filter(|inner| !inner.split('[').next().unwrap_or("").contains(']')).unwrap_or(text);
    let (mut pieces, mut start, mut depth, mut quote) = (Vec::new(), 0, 0_usize, None);
    for (at, c) in text.char_indices() {
        match c {
            '`' | '"' if quote == Some(c) => quote = None,
            '`' | '"' if quote.is_none() && text[at + 1..].contains(c) => quote = Some(c),
            _ if quote.is_some() => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            ',' | ';' | '\n' | '，' | '、' | '|' if depth == 0 || c == '\n' => {
                pieces.push(&text[start..at]);
                start = at + c.len_utf8();
            }
            _ => {}
        }
    }
    pieces.push(&text[start..]);
    let bare = pieces.into_iter().map(|piece| ListItem::parse(piece).map_or(piece.trim(), |item| item.text));
    bare.filter(|piece| !piece.is_empty()).collect()
}

/// Parts `a.ts (new)` or `SHOP-1 - for its API` into the value and the note.
pub(super) fn split_note(text: &str) -> (&str, &str) {
    const OPENERS: [&str; 11] = [" (", " - ", " -- ", " – ", " —", "— ", ": ", " # ", " // ", " <- ", " ← "];
    let at = OPENERS.iter().filter_map(|opener| text.find(opener)).min().unwrap_or(text.len());
    (text[..at].trim(), &text[at..])
}

/// Parts `a.ts (new) and b.ts (old)` after each note that another value follows. `begins_value` is also told
/// whether a word that `joins` stands before the text.
pub(super) fn past_notes(piece: &str, joins: fn(&str) -> bool, begins_value: fn(&str, bool) -> bool) -> Vec<&str> {
    let (mut parts, mut start, mut is_in_code) = (Vec::new(), 0, false);
    for (at, c) in piece.char_indices() {
        is_in_code ^= c == '`';
        if c != ')' || is_in_code || !piece[at + 1..].starts_with(' ') {
            continue;
        }
        let rest = piece[at + 1..].trim_start();
        let next = rest.split_once(' ').filter(|(word, _)| joins(word)).map_or(rest, |(_, next)| next.trim_start());
        if begins_value(next, next.len() < rest.len()) {
            // After `a.ts - see (this)`, the note goes on.
            if !split_note(&piece[start..=at]).1.starts_with(" (") {
                break;
            }
            parts.push(&piece[start..=at]);
            start = piece.len() - next.len();
        }
    }
    parts.push(&piece[start..]);
    parts
}

/// Returns whether the word only joins two values.
pub(crate) fn is_joiner(word: &str) -> bool {
    ["", "and", "then", "&", "&&", "+", "/"].contains(&word.trim_matches([' ', ',', ';', '.']).to_lowercase().as_str())
}

/// Reads a list of tags or resources.
pub(crate) fn names(text: &str, form: Form) -> Vec<String> {
    let pieces = if form == Form::Typed { pieces(text) } else { vec![text] };
    pieces.into_iter().map(|piece| one_line(unwrapped(piece))).filter(|name| !name.is_empty()).collect()
}
