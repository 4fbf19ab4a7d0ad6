//! What an agent says of the work's quality: confidence, reflection and verdict.

use serde_json::Value;

use super::value;
use crate::{Confidence, Reflection, Verdict, clip};

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Reads a word, a percentage or a fraction at the start of the text. Of two levels, as in `medium-high`, the lower
/// counts.
pub(super) fn confidence(text: &str) -> Option<Confidence> {
    let level = |word: &str| match word {
        "high" => Some(Confidence::High),
        "medium" | "moderate" => Some(Confidence::Medium),
        "low" => Some(Confidence::Low),
        "insufficient" => Some(Confidence::Insufficient),
        _ => None,
    };
    let is_filler = |word: &String| ["level", "is", "very", "about", "to", "or"].contains(&word.as_str());
    let mut words = words(text).filter(|word| !is_filler(word)).peekable();
    if !words.peek()?.starts_with(|c: char| c.is_ascii_digit()) {
        return words.map_while(|word| level(&word)).min();
    }
    let (number, rest) = value::number(text)?;
    let percent = match scale(rest) {
        Some(scale) => number * 100.0 / scale,
        None if number <= 1.0 && !rest.trim_start().starts_with('%') => number * 100.0,
        None => number,
    };
    match percent {
        90.0..=100.0 => Some(Confidence::High),
        70.0..90.0 => Some(Confidence::Medium),
        50.0..70.0 => Some(Confidence::Low),
        0.0..50.0 => Some(Confidence::Insufficient),
        _ => None,
    }
}

/// Splits `4 tests pass. Confidence: HIGH` into the test results and the confidence.
pub(super) fn split_confidence(text: &str) -> Option<(String, Confidence)> {
    let start = text.to_ascii_lowercase().rfind("confidence")?;
    let (said, later) =
        text[start + "confidence".len()..].split_once('\n').unwrap_or((&text[start + "confidence".len()..], ""));
    let confidence = confidence(said)?;
    let before = text[..start].trim_end_matches([' ', '\n', '*', '-', '(', ',', ';', '|']);
    let results = if before.is_empty() { said.split_once(". ").map_or("", |(_, rest)| rest) } else { before };
    Some((format!("{results}\n{later}").trim().to_owned(), confidence))
}

/// Returns the 10 of `/10` or `out of 10`.
fn scale(text: &str) -> Option<f64> {
    let text = text.trim_start_matches([' ', '*']);
    let (scale, _) = value::number(text.strip_prefix('/').or_else(|| text.strip_prefix("out of"))?)?;
    (scale > 0.0).then_some(scale)
}

/// Reads scores from lines such as `correctness 9, clarity: 8/10` and from tables, lying or standing.
#[derive(Debug, Clone, Default)]
pub(super) struct Scores {
    pub reflection: Reflection,
    /// The dimension of each column, once a table's head has named them.
    columns: Vec<Option<usize>>,
}

impl Scores {
    pub fn read(&mut self, line: &str) {
        if !line.bytes().any(|byte| byte == b'|' || byte.is_ascii_digit()) {
            return self.columns.clear();
        }
        let line = line.to_ascii_lowercase();
        let names = self.reflection.scores().map(|(name, _)| name);
        if !line.contains('|') {
            self.columns.clear();
        } else {
            let cells = || line.split('|').take(16);
            let columns: Vec<_> = cells().map(|cell| names.iter().position(|name| cell.contains(name))).collect();
            match columns.iter().flatten().collect::<Vec<_>>()[..] {
                [] => {
                    for (dimension, cell) in self.columns.clone().into_iter().zip(cells()) {
                        dimension.into_iter().for_each(|dimension| self.set(dimension, cell));
                    }
                }
                [_, _, _, ..] => self.columns = columns,
                // The score may stand behind a column with the question or the evidence.
                [&dimension, ..] => {
                    if let Some(cell) =
                        cells().find(|cell| !cell.contains(char::is_alphabetic) && score(cell).is_some())
                    {
                        return self.set(dimension, cell);
                    }
                }
            }
        }
        for (dimension, name) in names.iter().enumerate() {
            let after = |(at, _)| line[at + name.len()..].trim_start_matches('s').trim_start_matches(" score");
            if let Some(text) = line.match_indices(name).map(after).find(|text| score(text).is_some()) {
                self.set(dimension, text);
            }
        }
    }

    fn set(&mut self, dimension: usize, text: &str) {
        let slot = slots(&mut self.reflection).into_iter().nth(dimension);
        slot.into_iter().for_each(|slot| *slot = score(text).or(*slot));
    }
}

fn slots(reflection: &mut Reflection) -> [&mut Option<f64>; 5] {
    let Reflection { correctness, completeness, convention, clarity, impact } = reflection;
    [correctness, completeness, convention, clarity, impact]
}

/// Returns a score out of 10 that the text starts with.
fn score(text: &str) -> Option<f64> {
    let text = text.trim_start_matches([' ', '\t', ':', '=', '*', '`', '"', '|', '(', '—', '–']);
    let text = text.strip_prefix("- ").unwrap_or(text);
    let (number, rest) =
        Some(text).filter(|text| text.starts_with(|c: char| c.is_ascii_digit())).and_then(value::number)?;
    let score = scale(rest).map_or(number, |scale| number * 10.0 / scale);
    (score <= 10.0).then_some(score)
}

/// Gives the reflection the scores that it lacks, and says whether it now has all.
pub(super) fn complete(reflection: &mut Reflection, from: &Reflection) -> bool {
    for (slot, (_, score)) in slots(reflection).into_iter().zip(from.scores()) {
        *slot = slot.or(score);
    }
    reflection.scores().iter().all(|(_, score)| score.is_some())
}

pub(super) fn reflection(value: &Value) -> Reflection {
    let mut scores = Scores::default();
    match value {
        Value::Object(map) => map.iter().for_each(|(name, given)| {
            scores.read(&format!("{name}: {}", value::text(given.get("score").unwrap_or(given))));
        }),
        other => value::text(other).lines().for_each(|line| scores.read(line)),
    }
    scores.reflection
}

/// Reads a verdict. Only a plain yes is a pass: `PASS or FAIL` and `not passed` are none.
pub(super) fn verdict(text: &str) -> Result<Option<Verdict>, String> {
    let words: Vec<_> = words(text).take(3).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        ["fail" | "failed" | "reject" | "rejected", ..] | ["changes", "requested", ..] | ["request", "changes", ..] => {
            Ok(Some(Verdict::Fail))
        }
        ["pass" | "passed" | "approve" | "approved", ref rest @ ..]
            if !matches!(rest, ["or" | "fail" | "if" | "once" | "false", ..]) =>
        {
            Ok(Some(Verdict::Pass))
        }
        _ => Err(format!("the verdict {:?} is neither PASS nor FAIL; give one of the two", clip(text, 80))),
    }
}
