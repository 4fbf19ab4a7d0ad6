//! Collects the lines of one JSON object, and mends the two slips that models make: a comma before a closing bracket,
//! and a line break inside a string.

use serde_json::{Map, Value};

use super::{line, name, oversized};
use crate::{MAX_EVENT_BYTES, clip};

#[derive(Debug, Clone, Default)]
pub(super) struct Object {
    text: String,
    indent: usize,
    /// The name of the event, looked for in each line because the text of a large one is cut.
    name: Option<String>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

/// Returns where the object on this line starts: at its beginning, or after a few words if it plainly is an event.
fn start(text: &str) -> Option<&str> {
    let text = line::unquoted(text);
    let (before, _) = text.split_once('{')?;
    let inside = text[before.len() + 1..].trim_start();
    let is_first = line::item(before).unwrap_or(before).trim_matches(['`', ' ']).trim_start_matches("json").is_empty();
    let is_announced = before.trim_end_matches(['`', ' ', '*']).ends_with(':')
        && before.chars().all(|c| c.is_alphabetic() || matches!(c, ' ' | ':' | '`' | '*' | '\''))
        && inside.contains("\"event\"");
    (is_announced || (is_first && (inside.is_empty() || inside.starts_with(['"', '\'']))))
        .then(|| &text[before.len()..])
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_start().len()
}

impl Object {
    pub fn open(text: &str) -> Option<Self> {
        let mut object = Self { indent: indent(text), ..Self::default() };
        object.add(start(text)?);
        Some(object)
    }

    /// Returns whether the line is an event in one line of JSON, which ends whatever came before it.
    pub fn is_whole_event(text: &str) -> bool {
        start(text).is_some_and(|text| text.contains('}') && written_name(text).is_some_and(|name| is_ours(name, text)))
    }

    #[cfg(test)]
    pub fn held_bytes(&self) -> usize {
        self.text.len()
    }

    pub fn names_event(&self) -> bool {
        self.name.is_some()
    }

    pub fn is_closed(&self) -> bool {
        self.depth == 0
    }

    /// Takes the line, unless it shows that the object was broken off.
    pub fn take(&mut self, text: &str) -> bool {
        let bare = line::unquoted(text);
        let starts_another = start(text).is_some_and(|object| {
            (indent(text) <= self.indent && !self.text.trim_end().ends_with(['[', ',']))
                || object.starts_with("{\"event\"")
        });
        let is_json = bare.is_empty()
            || bare.starts_with(|c: char| "\"'{}[],:-".contains(c) || c.is_ascii_digit())
            || ["true", "false", "null"].iter().any(|word| bare.starts_with(word));
        if starts_another || (!self.is_in_string && !is_json) {
            return false;
        }
        if self.text.len() <= MAX_EVENT_BYTES {
            self.text += if self.is_in_string { "\\n" } else { "\n" };
        }
        self.add(if self.is_in_string { text } else { bare });
        true
    }

    fn add(&mut self, text: &str) {
        self.name = self.name.take().or_else(|| written_name(text).map(|name| clip(name, 80)));
        for c in text.chars() {
            match c {
                _ if self.is_escaped => self.is_escaped = false,
                '\\' => self.is_escaped = self.is_in_string,
                '"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => {}
                '{' | '[' => self.depth += 1,
                '}' | ']' => {
                    self.depth -= 1;
                    let kept = self.text.strip_suffix('\n').unwrap_or(&self.text);
                    if self.text.len() <= MAX_EVENT_BYTES
                        && let Some(kept) = kept.trim_end().strip_suffix(',')
                    {
                        self.text.truncate(kept.len());
                    }
                }
                _ => {}
            }
            if self.text.len() <= MAX_EVENT_BYTES {
                self.text.push(if c == '\t' { ' ' } else { c });
            }
            if self.depth == 0 {
                return;
            }
        }
    }

    /// Returns the object, or why it is unreadable. Broken JSON that names no event of ours is nobody's concern.
    pub fn finish(self) -> Option<Result<Map<String, Value>, String>> {
        let reason = match serde_json::from_str(&self.text) {
            _ if self.text.len() > MAX_EVENT_BYTES => oversized(),
            Ok(object) => return Some(Ok(object)),
            Err(error) => format!("the event is not valid JSON ({error}); send it again as one line of JSON"),
        };
        is_ours(&self.name?, &self.text).then_some(Err(reason))
    }
}

/// Returns the value of the key `event`, in text that need not be valid JSON.
fn written_name(text: &str) -> Option<&str> {
    let (_, after) = text.split_once("\"event\"").or_else(|| text.split_once("'event'"))?;
    after.trim_start_matches([':', ' ', '"', '\'']).split(['"', '\'']).next()
}

fn is_ours(name: &str, text: &str) -> bool {
    name::is_meant_for_us(name, text.contains("ticket_id"))
}
