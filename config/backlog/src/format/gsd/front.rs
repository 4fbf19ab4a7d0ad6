//! Finds a plan's front matter, also below a blank line, a comment or a heading.

use woodward_proto::{Fence, clip};

use crate::{collector::Collector, field::squash, value::is_nothing};

/// The keys whose loss would let a plan start early, stray or go unchecked, as `squash` leaves them.
const BINDING: [&str; 5] = ["dependson", "filesmodified", "musthaves", "wave", "autonomous"];

#[derive(Default)]
pub(super) struct Parts<'a> {
    pub above: &'a str,
    pub front: &'a str,
    pub below: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let (above, rest) = split_at_rule(text, text.len() - past_comments(text).len(), str::trim)?;
        let (front, below) = split_at_rule(rest, 0, str::trim_end)?;
        let parts = Self { above, front, below };
        // Further down, the hyphens may be rules around prose, or part of an example.
        let is_meant = || {
            let first = front.lines().find(|line| !line.trim().is_empty()).and_then(key);
            let is_binding = front.lines().filter_map(key).any(|key| BINDING.contains(&&*key));
            first.is_some() && is_binding && above.lines().fold(None, Fence::after).is_none()
        };
        (parts.is_on_top() || is_meant()).then_some(parts)
    }

    pub fn is_on_top(&self) -> bool {
        past_comments(self.above).is_empty()
    }
}

/// Returns the text before and after the first line of three hyphens from `start` on.
fn split_at_rule(text: &str, start: usize, trim: fn(&str) -> &str) -> Option<(&str, &str)> {
    let mut at = start;
    for line in text[start..].split_inclusive('\n') {
        if trim(line) == "---" {
            return Some((&text[..at], &text[at + line.len()..]));
        }
        at += line.len();
    }
    None
}

fn past_comments(text: &str) -> &str {
    let mut rest = text.trim_start();
    while let Some((_, after)) = rest.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        rest = after.trim_start();
    }
    rest
}

fn key(line: &str) -> Option<String> {
    line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic)).map(|(key, _)| squash(key))
}

/// Reports the keys of a plan in which no front matter was found.
pub(super) fn check_missing(text: &str, collector: &mut Collector) {
    let has_keys = text.lines().filter_map(key).any(|key| key == "phase" || BINDING.contains(&&*key));
    if has_keys && past_comments(text).starts_with("---") {
        return collector.error(1, "the front matter has no end", "put it between two lines of three hyphens");
    }
    for (line, number) in text.lines().zip(1..) {
        let Some((name, value)) = line.split_once(':') else { continue };
        let value = value.trim_matches(['*', ' ']);
        if BINDING.contains(&&*squash(name)) && (value.is_empty() || !is_nothing(value)) {
            let message = format!("{:?} stands outside the front matter, so it is not read", clip(line.trim(), 80));
            collector.warn(number, message, "put the keys first, between two lines of three hyphens");
        }
    }
}
