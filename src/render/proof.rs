//! What the checks found out about the tests, in few words.

use woodward_proto::{CheckPurpose, Flag, Flake, FlakeOrigin, TestCase};

use super::text::{self, Tone};

const MAX_NAMED: usize = 5;

/// Returns the flags by their codes, as JSON spells them.
pub fn flag_codes(flags: &[Flag]) -> String {
    let code = |flag| serde_json::to_value(flag).ok()?.as_str().map(str::to_owned);
    if flags.is_empty() { String::new() } else { Tone::Warning.paint(text::list(flags.iter().filter_map(code))) }
}

/// Joins the first few items, and counts the rest.
pub fn few(items: impl ExactSizeIterator<Item = impl std::fmt::Display>, separator: &str) -> String {
    let rest = items.len().saturating_sub(MAX_NAMED);
    let named = items.take(MAX_NAMED).map(text::line).chain((rest > 0).then(|| format!("and {rest} more")));
    named.collect::<Vec<_>>().join(separator)
}

/// Names the tests that failed, each with its message.
pub fn failures(tests: &[TestCase]) -> String {
    let describe = |test: &TestCase| match test.message.as_str() {
        "" => format!("{} fails", test.name),
        message => format!("{} fails: {message}", test.name),
    };
    few(tests.iter().map(describe), "; ")
}

pub fn flakes(flakes: &[Flake]) -> String {
    let describe = |Flake { name, origin }: &Flake| match origin {
        FlakeOrigin::Target => format!("{name} failed and then passed, as it does on the target"),
        FlakeOrigin::Change => format!("{name} failed and then passed, which is new with this change"),
        FlakeOrigin::Neighbours => format!("{name} failed beside other checks, and passed alone"),
        FlakeOrigin::Unknown => format!("{name} failed and then passed on the same tree"),
    };
    few(flakes.iter().map(describe), "; ")
}

pub fn crowded(tests: &[String]) -> String {
    format!("{} failed beside other checks, so the checks run again alone", few(tests.iter(), ", "))
}

pub fn questioned(tests: &[String]) -> String {
    format!("the checks pass, but the change weakens or alters {}", few(tests.iter(), ", "))
}

pub fn checked(purpose: CheckPurpose) -> &'static str {
    match purpose {
        CheckPurpose::Stage => "the work",
        CheckPurpose::Candidate => "the commit that would land",
        CheckPurpose::Baseline => "the target alone",
    }
}
