//! The names that runners give to tests.

use std::collections::HashMap;

use woodward_proto::{MAX_LISTED_TESTS, TestCase};

/// Returns the name as the test's source has it: without its file, its class and its parameters.
pub(super) fn defined_name(test: &TestCase) -> &str {
    let name = test.name.rsplit_once(" (#").map_or(test.name.as_str(), |(name, _)| name);
    if let Some((_, title)) = name.rsplit_once(" > ") {
        return title;
    }
    let name = without_parameters(name).rsplit("::").next().unwrap_or(name);
    match name.split_once('/') {
        // This is a subtest in Go.
        Some((function, _)) if function.starts_with(char::is_uppercase) => function,
        _ => name.rsplit(['.', ' ']).next().unwrap_or(name),
    }
}

pub(super) fn without_parameters(name: &str) -> &str {
    name.split_once('[').map_or(name, |(function, _)| function)
}

/// Cuts a list to the length that the log takes. Files take turns, since a ticket allows changes file by file.
pub(super) fn shortened(tests: Vec<TestCase>) -> Vec<TestCase> {
    let mut counts = HashMap::new();
    let mut turn = |test: &TestCase| *counts.entry(test.file.clone()).and_modify(|count| *count += 1).or_insert(0);
    let mut turns: Vec<(usize, _)> = tests.into_iter().map(|test| (turn(&test), test)).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().take(MAX_LISTED_TESTS).map(|(_, test)| test).collect()
}

pub(super) fn names_of<'a>(tests: impl IntoIterator<Item = &'a TestCase>) -> Vec<String> {
    tests.into_iter().take(MAX_LISTED_TESTS).map(|test| test.name.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_runners_name_leads_to_the_word_in_the_source() {
        for (name, defined) in [
            ("tests/test_a.py::TestB::test_c[a::b/c.d] (#2)", "test_c"),
            ("tests.test_a.B.test_c", "test_c"),
            ("a/b.test.js > sums > adds [1, 2]", "adds [1, 2]"),
            ("a/b::TestSum/of_1.5", "TestSum"),
            ("shop tests::adds", "adds"),
        ] {
            assert_eq!(defined_name(&TestCase { name: name.into(), ..TestCase::default() }), defined);
        }
    }

    #[test]
    fn a_long_list_keeps_a_test_of_each_file() {
        let of = |file: &str| TestCase { file: Some(file.into()), ..TestCase::default() };
        let short = shortened([vec![of("allowed"); 2 * MAX_LISTED_TESTS], vec![of("other")]].concat());
        assert_eq!((short.len(), short.contains(&of("other"))), (MAX_LISTED_TESTS, true));
    }
}
