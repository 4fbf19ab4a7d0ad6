//! Parts an item of `depends_on` into the names of plans and phases.

use std::collections::HashSet;

use woodward_proto::clip;

use super::place::pair;
use crate::{
    collector::Collector,
    value::{bare, is_joiner, is_nothing},
};

pub(super) const LIST_THEM: &str = "list each plan, as in depends_on: [01-01, 01-02]";

pub(super) fn names(written: &str, line: usize, collector: &mut Collector) -> Vec<String> {
    let (text, mut notes) = split_notes(written);
    let mut names = Vec::new();
    for piece in text.split([',', ';', '\n', '|']) {
        let piece = piece.replace('&', " & ").replace('+', " + ");
        let words: Vec<&str> = piece.split_whitespace().collect();
        if is_range(&words) {
            collector.error(line, format!("cannot tell which plans {:?} means", clip(piece.trim(), 80)), LIST_THEM);
        } else if is_nothing(piece.trim()) {
            notes.extend([" ", &piece]);
        } else {
            names.extend(split_names(&words));
        }
    }
    let listed: HashSet<_> = names.iter().map(|name| pair(short(name))).collect();
    let mut noted = notes.split([' ', ',', ';', '(', ')']).map(bare);
    if let Some(word) = noted.find(|word| is_plan(word) && !listed.contains(&pair(short(word)))) {
        let message = format!("{} stands in a note, so it is not taken as a dependency", clip(word, 80));
        collector.warn(line, message, LIST_THEM);
    }
    names
}

/// Returns the name without its folders, its file's ending or the word "plan".
pub(super) fn short(written: &str) -> &str {
    let mut name = written.trim_matches('`').trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or("");
    for ending in [".md", "-PLAN", "-SUMMARY"] {
        name = name.trim_end_matches(ending);
    }
    ["Plan ", "plan ", "Plans ", "plans ", "plan-"].iter().find_map(|lead| name.strip_prefix(lead)).unwrap_or(name)
}

/// Returns the text outside parentheses, and the text inside.
fn split_notes(text: &str) -> (String, String) {
    let (mut outside, mut inside, mut depth) = (String::new(), String::new(), 0_usize);
    for c in text.chars() {
        depth += usize::from(c == '(');
        if depth > 0 { &mut inside } else { &mut outside }.push(c);
        if c == ')' && depth > 0 {
            depth -= 1;
            outside.push(' ');
        }
    }
    (outside, inside)
}

/// Returns whether the word names a plan. A date does not.
fn is_plan(word: &str) -> bool {
    pair(short(word)).is_some_and(|(phase, _)| phase[0] < 2000)
}

fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit()) && word.chars().all(|c| c.is_ascii_digit() || matches!(c, '.' | '-'))
}

/// Returns whether the text is a range such as `01-01 to 01-03`, or two plans in one word.
fn is_range(words: &[&str]) -> bool {
    const MARKS: [&str; 8] = ["to", "through", "thru", "-", "–", "..", "...", "…"];
    let is_glued = |word: &&str| {
        let parts = word.split(['/', '–', '…']).flat_map(|part| part.split(".."));
        parts.filter(|part| is_number(part) && is_plan(part)).count() > 1
    };
    words.iter().any(is_glued)
        || words.windows(3).any(|three| is_number(three[0]) && MARKS.contains(&three[1]) && is_number(three[2]))
}

/// Splits the text into names. A name may have several words, as `Phase 2 search and filter` has, so only a number
/// beside it ends one.
fn split_names(words: &[&str]) -> Vec<String> {
    let has_digit = |word: &str| word.contains(|c: char| c.is_ascii_digit());
    let is_one_of = |word: &str, nouns: &[&str]| nouns.iter().any(|noun| word.eq_ignore_ascii_case(noun));
    let mut names: Vec<String> = Vec::new();
    let (mut is_open, mut has_number, mut is_phase) = (false, false, false);
    for (at, &word) in words.iter().enumerate() {
        let (before, after) = (at.checked_sub(1).map_or("", |at| words[at]), words.get(at + 1).copied().unwrap_or(""));
        let leads = |word| is_one_of(word, &["phase", "phases", "plan", "plans"]);
        if is_joiner(word) && (!is_open || has_digit(before) || has_digit(after) || leads(after)) {
            is_open = false;
            continue;
        }
        let names_phase = is_one_of(word, &["phase", "phases"]);
        let is_next = is_plan(word) || is_number(word) && is_number(before) || names_phase && is_number(after);
        if let Some(name) = names.last_mut().filter(|_| is_open && !(has_number && is_next)) {
            name.extend([" ", word]);
        } else {
            // In `Phases 1 and 2`, the 2 is a phase too.
            is_phase = names_phase || is_phase && is_number(word) && !is_plan(word);
            names.push(match (names_phase, is_phase) {
                (true, _) => "Phase".to_owned(),
                (_, true) => format!("Phase {word}"),
                _ => word.to_owned(),
            });
            (is_open, has_number) = (true, false);
        }
        has_number |= has_digit(word);
    }
    names
}
