//! Collects the lines of one Markdown event.

use serde_json::{Map, Value};

use super::{line, name};
use crate::MAX_EVENT_BYTES;

#[derive(Debug, Clone)]
pub(super) struct Block {
    own: &'static [&'static str],
    /// In the order written. Lines without a label of their own go to the last.
    fields: Vec<(&'static str, String)>,
    bytes: usize,
    indent: usize,
    is_list: bool,
    is_fenced: bool,
    /// A value has a code fence of its own, and it is open.
    is_in_code: bool,
    follows_blank: bool,
}

/// Holds the text of labels that the event does not have.
const UNKNOWN: &str = "";

impl Block {
    /// Starts a block if the line names an event.
    pub fn open(text: &str, is_fenced: bool) -> Option<Self> {
        let first = line::labelled(text).filter(|first| name::field(first.label, &[]) == Some("event"))?;
        let known = name::event(first.value);
        // Source code has lines such as `event: TaskStarted,`.
        let is_code = !first.is_bold && first.value.contains(char::is_lowercase) && first.label == "event";
        ((known.is_ok() && !is_code) || name::is_meant_for_us(first.value, first.is_bold)).then(|| Self {
            own: known.map_or(&[], |(_, own)| own),
            fields: vec![("event", first.value.to_owned())],
            bytes: text.len(),
            indent: text.chars().take_while(|c| c.is_whitespace() || *c == '>').count(),
            is_list: first.is_item,
            is_fenced,
            is_in_code: false,
            follows_blank: false,
        })
    }

    #[cfg(test)]
    pub fn held_bytes(&self) -> usize {
        self.fields.iter().map(|(_, value)| value.len()).sum()
    }

    /// Takes the line, unless the block ended before it.
    pub fn take(&mut self, text: &str) -> bool {
        let is_blank = line::unquoted(text).is_empty();
        let follows_blank = std::mem::replace(&mut self.follows_blank, is_blank);
        let (current, so_far) = self.fields.last().map_or((UNKNOWN, ""), |(field, value)| (*field, value.as_str()));
        let may_go_on = !follows_blank || self.is_fenced || so_far.is_empty();
        let mut next = None;
        if let Some(language) = line::fence(text) {
            if !self.is_in_code && (!may_go_on || (self.is_fenced && language.is_empty())) {
                return false;
            }
            self.is_in_code = !self.is_in_code;
        } else if !self.is_in_code && !is_blank {
            next = self.field_in(text, current, follows_blank);
            let is_rule = line::unquoted(text).bytes().all(|byte| byte == b'-');
            if next.is_none() && (!may_go_on || (is_rule && !self.is_fenced)) {
                return false;
            }
        }
        if is_blank && !self.is_in_code && (follows_blank || so_far.is_empty()) {
            return true;
        }
        self.bytes = self.bytes.saturating_add(text.len() + 1);
        if self.bytes > MAX_EVENT_BYTES {
            return true;
        }
        match (next, self.fields.last_mut()) {
            (Some((field, value)), _) => {
                self.fields.pop_if(|(last, _)| *last == UNKNOWN);
                self.fields.push((field, value.to_owned()));
            }
            (None, Some((_, value))) => {
                let margin = text.chars().take(self.indent).take_while(|c| c.is_whitespace() || *c == '>');
                value.extend(["\n", text[margin.map(char::len_utf8).sum()..].trim_end()]);
            }
            (None, None) => {}
        }
        true
    }

    fn field_in<'a>(&self, text: &'a str, current: &str, follows_blank: bool) -> Option<(&'static str, &'a str)> {
        let found = line::labelled(text)?;
        let is_new = |field: &&str| self.fields.iter().all(|(seen, _)| seen != field);
        let is_prose = ["answer", "findings", "details", "reflection"].contains(&current);
        let is_sibling = found.is_bold && found.is_item == self.is_list;
        match name::field(found.label, self.own).filter(is_new) {
            // A finding may well say "Tests: none cover this".
            Some(_) if ["answer", "findings"].contains(&current) && found.is_item && !self.is_list => None,
            Some(field) => Some((field, found.value)),
            None if is_sibling && (!is_prose || (follows_blank && !self.is_fenced)) => Some((UNKNOWN, found.value)),
            None => None,
        }
    }

    /// The event in its JSON form, or nothing if it was too large to keep.
    pub fn finish(self) -> Option<Map<String, Value>> {
        let known = self.fields.into_iter().filter(|(field, _)| *field != UNKNOWN);
        (self.bytes <= MAX_EVENT_BYTES)
            .then(|| known.map(|(field, value)| (field.into(), value.trim().into())).collect())
    }
}
