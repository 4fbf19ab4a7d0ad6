//! Lines that name a field: `**Owner:** Backend`, `- Owner: Backend` or `| Owner | Backend |`.

use crate::{
    field::Field,
    value::{ListItem, is_id_list, is_path_like},
};

const MAX_NAME_BYTES: usize = 40;

#[derive(Debug, Clone, Copy)]
pub(super) struct FieldLabel<'a> {
    pub name: &'a str,
    pub value: &'a str,
    /// The field, if its name is spelt right.
    pub field: Option<Field>,
    /// The name is bold, unlike a sentence that happens to have a colon.
    pub is_marked: bool,
}

impl<'a> FieldLabel<'a> {
    /// Returns the label that the line begins with. Its value is all the rest.
    pub fn first(line: &'a str) -> Option<Self> {
        let line = line.trim().trim_start_matches(['>', ' ']);
        let text = match ListItem::parse(line) {
            Some(ListItem { mark: Some(_), .. }) => return None,
            Some(item) => item.text,
            None => line,
        };
        let text = text.trim_start_matches(|c: char| c == ' ' || !c.is_ascii() && !c.is_alphanumeric());
        let (name, value, is_marked) = if let Some(row) = text.strip_prefix('|') {
            let (name, value) = row.trim_end_matches('|').split_once('|').filter(|(_, value)| !value.contains('|'))?;
            (name.trim().trim_matches(['*', ':']), value, name.contains("**"))
        } else if let Some((name, value)) = marked(text) {
            (name, value, true)
        } else if let Some((name, value)) = dependencies_without_colon(text).or_else(|| set_off_by_dash(text)) {
            (name, value, false)
        } else if text == line && is_lone_name(text) {
            (text, "", false)
        } else {
            let (name, value) = text.split_once([':', '：'])?;
            (name, value, false)
        };
        let name = name.trim();
        let is_name = name.len() <= MAX_NAME_BYTES
            && name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || " -_/()".contains(c));
        let value = value.trim().trim_end_matches("<br>").trim_end_matches("<br/>").trim_end_matches(" \\").trim_end();
        is_name.then(|| Self { name, value, field: Field::named(name), is_marked })
    }

    /// Parts `**Owner:** QA | **Priority:** P1` into this label and the next.
    pub fn split(self) -> (Self, Option<Self>) {
        if self.field == Some(Field::Description) {
            return (self, None);
        }
        let mut is_in_code = false;
        for (at, c) in self.value.char_indices() {
            is_in_code ^= c == '`';
            let rest = &self.value[at + c.len_utf8()..];
            let may_follow = c == ' ' && rest.starts_with("**") || matches!(c, '|' | '·' | ',' | ';');
            if !is_in_code && may_follow && is_known_label(rest) {
                let value = self.value[..at].trim_end_matches([' ', '|', '·', '•', ',', ';']);
                return (Self { value, ..self }, Self::first(rest));
            }
        }
        (self, None)
    }

    pub fn is_binding(&self) -> bool {
        self.field.is_some_and(Field::is_binding)
    }
}

/// Returns whether the line is a name such as `Files to change`, on a line of its own. A word in lower case might be
/// the end of a wrapped sentence.
fn is_lone_name(text: &str) -> bool {
    let is_words = text.len() <= MAX_NAME_BYTES && text.chars().all(|c| c.is_alphabetic() || c == ' ');
    is_words
        && (text.contains(' ') || text.starts_with(char::is_uppercase))
        && Field::named(text).is_some_and(Field::is_binding)
}

/// Reads `Depends on SHOP-1, SHOP-2`, with nothing but ids.
fn dependencies_without_colon(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_at_checked("depends on ".len())?;
    let is_name = ["depends on ", "blocked by "].iter().any(|known| name.eq_ignore_ascii_case(known));
    (is_name && is_id_list(value)).then_some((name, value))
}

/// Reads `Files - a.py` or `Deps = SHOP-1`.
fn set_off_by_dash(text: &str) -> Option<(&str, &str)> {
    let start = &text[..text.floor_char_boundary(MAX_NAME_BYTES)];
    let (name, mark) = [" - ", " – ", " — ", " = "].iter().find_map(|mark| Some((start.split_once(mark)?.0, mark)))?;
    let value = &text[name.len() + mark.len()..];
    let fits = match Field::named(name).filter(|_| !name.contains(':'))? {
        Field::DependsOn | Field::Blocks => is_id_list(value),
        Field::Paths => value.split([' ', ',']).next().is_some_and(is_path_like),
        _ => false,
    };
    fits.then_some((name, value))
}

/// Returns whether a known label begins the text. Only the start is read, so that a long line is not read again from
/// each of its commas.
fn is_known_label(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(MAX_NAME_BYTES)];
    start.contains(':') && FieldLabel::first(start).is_some_and(|label| label.field.is_some())
}

/// Reads `**Name:** value`, `**Name**: value`, `**Name: value**` or a lone `**Name**`, also in italics or backticks.
fn marked(text: &str) -> Option<(&str, &str)> {
    let mark = ["***", "**", "__", "*", "_", "`"].into_iter().find(|mark| text.starts_with(mark))?;
    let Some((inside, after)) = text[mark.len()..].split_once(mark) else {
        return text[mark.len()..].split_once(':').map(|(name, value)| (name, value.trim_start_matches('*')));
    };
    let after = after.trim_start();
    match inside.split_once([':', '：']) {
        Some((name, value)) if value.trim().is_empty() => Some((name, after)),
        Some((name, value)) => Some((name, if after.is_empty() { value } else { text.split_once([':', '：'])?.1 })),
        None if mark == "`" => Some((inside, after.strip_prefix(':')?)),
        None if after.is_empty() => Some((inside, after)),
        None => {
            let value = after.strip_prefix([':', '：', '—', '–']).or(after.strip_prefix("- "));
            let is_field = mark == "**" && matches!(Field::named(inside), Some(Field::DependsOn));
            Some((inside, value.or(is_field.then_some(after))?))
        }
    }
}
