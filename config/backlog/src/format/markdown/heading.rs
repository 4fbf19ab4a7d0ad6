//! Finds the id and the title in a heading or a checklist item.

use crate::{
    field::{Field, squash},
    value::{ListItem, WrittenStatus, is_keyed_id, numbered_id, series, without_links},
};

/// Words that begin a remark and not a ticket, however they are written.
const REMARKS: [&str; 9] = ["note", "notes", "todo", "warning", "important", "example", "tip", "faq", "backlog"];

pub(super) fn is_remark(words: &str) -> bool {
    REMARKS.contains(&squash(words).as_str())
}

/// How much the heading alone says that it begins a ticket.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    None,
    /// `L3 — Plans`, `1. Title`, `Login: title` or `UTF-8 handling`: such a heading begins a ticket only if it has
    /// fields, or if there are tickets like it.
    Possible,
    /// `T1: title` or `setup-db: title`: such a heading begins a ticket, unless it stands above or inside others.
    Likely,
    /// `SHOP-1: title`
    Sure,
}

#[derive(Debug)]
pub(super) struct Heading {
    pub id: Option<String>,
    pub title: String,
    pub likeness: Likeness,
    /// What a checkbox, a tick or a line through the heading says.
    pub standing: Option<WrittenStatus>,
}

impl Heading {
    pub fn parse(text: &str) -> Self {
        let text = without_links(text.trim());
        let item = ListItem::parse(&text);
        let words = item.map_or(text.as_str(), |item| item.text);
        let has_tick = words.starts_with(['✅', '✔', '✓']) || words.ends_with('✅');
        let standing = match item.and_then(|item| item.mark) {
            Some('x') => Some(WrittenStatus::Done),
            Some('-') => Some(WrittenStatus::Shelved),
            // Beside an empty checkbox, a tick is part of the title.
            None if has_tick => Some(WrittenStatus::Done),
            _ if words.starts_with("~~") && words.ends_with("~~") => Some(WrittenStatus::Shelved),
            _ => None,
        };
        let number = text.split(['.', ')']).next().filter(|number| item.is_some() && number.parse::<u32>().is_ok());
        let (id, title, likeness) = match (split(words), number) {
            (Some((id, title, likeness)), _) => (Some(id), title, likeness),
            (None, Some(number)) => (Some(number.to_owned()), words, Likeness::Possible),
            (None, None) => (None, words, Likeness::None),
        };
        Self { id, title: plain(title, standing).to_owned(), likeness, standing }
    }

    pub fn is_sure(&self) -> bool {
        self.likeness == Likeness::Sure
    }

    pub fn series(&self) -> Option<String> {
        series(self.id.as_ref()?)
    }
}

/// Returns the title without the marks that were around it, or around the whole heading.
pub(super) fn plain(title: &str, standing: Option<WrittenStatus>) -> &str {
    let mut title = title.trim().trim_end_matches(|c| c == '✅' && standing.is_some()).trim_end();
    for mark in ["~~", "**", "__"] {
        let count = title.matches(mark).count();
        if count == 1 {
            title = title.trim_start_matches(mark).trim_end_matches(mark).trim();
        } else if count == 2 {
            title = title.strip_prefix(mark).and_then(|title| title.strip_suffix(mark)).unwrap_or(title);
        }
    }
    title
}

fn first_word(text: &str) -> (&str, &str) {
    let is_end = |c: char| c.is_whitespace() || matches!(c, ':' | '：' | '—' | '–' | ']' | '`' | '*' | '~' | '|');
    text.split_at(text.find(is_end).unwrap_or(text.len()))
}

fn split(text: &str) -> Option<(String, &str, Likeness)> {
    let is_decoration = |c: char| c.is_whitespace() || "*_`~[".contains(c) || !c.is_ascii() && !c.is_alphanumeric();
    let start = text.trim_start_matches(is_decoration);
    let is_bracketed = text[..text.len() - start.len()].contains('[');
    let (mut word, mut rest) = first_word(start);
    let (second, after_second) = first_word(rest.trim_start_matches([' ', ':']));
    let mut numbered = None;
    if numbered_id(word, "1").is_some() {
        numbered = numbered_id(word, second.trim_end_matches('.'));
        if numbered.is_some() || is_keyed_id(second) || second.starts_with('#') {
            (word, rest) = (second, after_second);
        }
    }
    let id = numbered.unwrap_or_else(|| word.trim_end_matches('_').trim_end_matches('.').to_owned());
    let rest = rest.trim_start_matches(['*', '`', '~', ']']).trim_start();
    let after_colon = rest.strip_prefix([':', '：']);
    let after_dash = rest.strip_prefix(['—', '–', '|']).or(rest.strip_prefix("- ")).or(rest.strip_prefix("-- "));
    let is_set_off = after_colon.is_some() || after_dash.is_some() || is_bracketed || word.ends_with('.');
    let has_digit = id.contains(|c: char| c.is_ascii_digit());
    let is_plain_word =
        id.starts_with(char::is_uppercase) && id.len() > 1 && !id.chars().skip(1).any(char::is_uppercase);
    let likeness = if id.is_empty() || is_remark(&id) || Field::named(&id).is_some() {
        return None;
    } else if is_keyed_id(&id) {
        if is_set_off { Likeness::Sure } else { Likeness::Possible }
    } else if after_colon.is_some() {
        if is_plain_word && !has_digit { Likeness::Possible } else { Likeness::Likely }
    } else if has_digit && (is_set_off || id.starts_with('#')) {
        Likeness::Possible
    } else {
        return None;
    };
    let title = after_colon.or(after_dash).unwrap_or(rest);
    // The colon of `**SHOP-1:** title` stands inside the marks.
    Some((id, title.strip_prefix("** ").or(title.strip_prefix("__ ")).unwrap_or(title), likeness))
}
