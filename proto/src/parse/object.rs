//! Collects the lines of one JSON object, and mends the two slips that models make: a comma before a closing bracket,
//! and a line break inside a string.

use serde_json::{Map, Value};

use super::{line, name, oversized};
use crate::MAX_EVENT_BYTES;

#[derive(Debug, Clone, Default)]
pub(super) struct Object {
    text: String,
    indent: usize,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

/// Where the object on this line starts: at its beginning, or after a few words if it plainly is an event.
fn start(text: &str) -> Option<&str> {
    let text = line::unquoted(text);
    let (before, _) = text.split_once('{')?;
    let inside = text[before.len() + 1..].trim_start();
    let is_first = line::item(before).unwrap_or(before).trim_matches(['`', ' ']).trim_start_matches("json").is_empty();
    let is_announced = before.trim_end_matches(['`', ' ', '*']).ends_with(':')
        && before.chars().all(|c| c.is_alphabetic() || matches!(c, ' ' | ':' | '`' | '*' | '\''))
        && inside.starts_with("\"event\"");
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

    /// The object, or why it is unreadable. Broken JSON that names no event of ours is nobody's concern.
    pub fn finish(self) -> Option<Result<Map<String, Value>, String>> {
        let reason = match serde_json::from_str(&self.text) {
            _ if self.text.len() > MAX_EVENT_BYTES => oversized(),
            Ok(object) => return Some(Ok(object)),
            Err(error) => format!("the event is not valid JSON ({error}); send it again as one line of JSON"),
        };
        let (_, after) = self.text.split_once("\"event\"").or_else(|| self.text.split_once("'event'"))?;
        let written = after.trim_start_matches([':', ' ', '"', '\'']).split(['"', '\'']).next()?;
        name::is_meant_for_us(written, self.text.contains("ticket_id")).then_some(Err(reason))
    }
}
