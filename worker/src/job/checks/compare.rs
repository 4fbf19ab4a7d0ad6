//! Sets the tests that ran on a change against those that ran on its base.

use std::collections::{HashMap, HashSet};

use woodward_proto::TestCase;

use super::{cache::KnownRun, names::defined_name};
use crate::inventory::{Inventory, TestResult, Verdict};

/// Looking for renamed tests takes a time that grows with the product of two counts.
const MAX_RENAME_PAIRS: usize = 2500;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Comparison {
    pub missing: Vec<TestCase>,
    /// The tests that passed, and that the base lacks.
    pub new: Vec<TestCase>,
    pub ended_early: bool,
}

/// Compares one check's passing run with its run on the base. `renames` tells whether a new test is an old one.
pub(super) fn compare(
    base: &KnownRun,
    now: Option<&Inventory>,
    renames: impl Fn(&TestCase, &TestCase) -> bool,
) -> Comparison {
    let was_whole = base.inventory.as_ref().is_some_and(|inventory| inventory.is_whole);
    if was_whole && !now.is_some_and(|inventory| inventory.is_whole) {
        return Comparison { ended_early: true, ..Comparison::default() };
    }
    let before = base.inventory.as_ref().map_or(&[][..], |inventory| &inventory.tests);
    let after = now.map_or(&[][..], |inventory| &inventory.tests);
    let verdicts: HashMap<_, _> = before.iter().map(|test| (&test.case.name, test.verdict)).collect();
    let (mut missing, mut new) = (Vec::new(), Vec::new());
    let noted = |case: &TestCase, message: &str| TestCase { message: message.to_owned(), ..case.clone() };
    for TestResult { case, verdict } in after {
        match (verdicts.get(&case.name), verdict) {
            // A project that lets a test fail, as with `|| true`, may go on doing so.
            (Some(Verdict::Failed), Verdict::Failed) if base.has_passed => {}
            (_, Verdict::Failed) => missing.push(noted(case, "it fails, though the check exits with 0")),
            (Some(Verdict::Passed | Verdict::Failed), Verdict::Skipped) => missing.push(noted(case, "it is skipped")),
            (None, Verdict::Passed) => new.push(case.clone()),
            _ => {}
        }
    }

    let names: HashSet<_> = after.iter().map(|test| &test.case.name).collect();
    let gone = before.iter().filter(|test| test.verdict == Verdict::Passed && !names.contains(&test.case.name));
    let mut gone: Vec<_> = gone.map(|test| &test.case).collect();
    // Each new test makes up for one that is gone. The base's own tests, run on the new code, judge whether it is as strict.
    let mut pair_off = |gone: &mut Vec<&TestCase>, is_same: &dyn Fn(&TestCase, &TestCase) -> bool| {
        gone.retain(|old| new.iter().position(|new| is_same(old, new)).map(|at| new.remove(at)).is_none());
        gone.len().saturating_mul(new.len())
    };
    if pair_off(&mut gone, &|old, new| defined_name(old) == defined_name(new)) <= MAX_RENAME_PAIRS {
        pair_off(&mut gone, &renames);
    }
    missing.extend(gone.into_iter().map(|case| noted(case, "it is gone")));
    Comparison { missing, new, ended_early: false }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads `name` as a test that passed, `name?` as a skipped one, and `name!` as a failed one.
    fn inventory(tests: &str) -> Inventory {
        let result = |word: &str| TestResult {
            case: TestCase { name: word.trim_end_matches(['?', '!']).into(), ..TestCase::default() },
            verdict: match word.chars().last() {
                Some('?') => Verdict::Skipped,
                Some('!') => Verdict::Failed,
                _ => Verdict::Passed,
            },
        };
        Inventory { runner: "pytest".into(), tests: tests.split_whitespace().map(result).collect(), is_whole: true }
    }

    fn base(tests: &str) -> KnownRun {
        KnownRun { has_passed: !tests.contains('!'), inventory: Some(inventory(tests)) }
    }

    #[test]
    fn a_test_is_missing_unless_it_passes_or_has_moved() {
        let names = |tests: Vec<TestCase>| tests.into_iter().map(|test| test.name).collect::<Vec<_>>().join(" ");
        for (before, after, missing, new) in [
            ("a b", "a b c", "", "c"),
            ("a b", "a c", "b", "c"),
            ("a b c?", "a b?", "b", ""),
            ("a b", "a! b c!", "a c", ""),
            ("a! unloadable!", "a?", "a", ""),
            ("x::a x::b", "y::a y::b?", "x::b", ""),
            ("a[1] a[2]", "a[one] a[two] a[3]", "", "a[3]"),
            ("a[1] a[2]", "a[3]", "a[2]", ""),
            ("old", "renamed", "", ""),
        ] {
            let found = compare(&base(before), Some(&inventory(after)), |_, new| new.name == "renamed");
            assert_eq!((names(found.missing), names(found.new)), (missing.into(), new.into()), "{before} -> {after}");
        }
    }

    #[test]
    fn a_run_that_stops_or_tells_nothing_has_ended_early() {
        let cut = Inventory { is_whole: false, ..inventory("a") };
        let ended_early = |base: &KnownRun, now| compare(base, now, |_, _| false).ended_early;
        assert!(ended_early(&base("a"), Some(&cut)) && ended_early(&base("a"), None));
        assert!(!ended_early(&KnownRun { has_passed: true, inventory: None }, None));
    }
}
