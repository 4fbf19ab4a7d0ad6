//! Reads the counts in a report of test results, as runners print them and as agents retell them.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The pieces that matter. Of two that begin at one place the first counts, so `5 passed 3 failed` has no `passed 3`.
static PIECES: LazyLock<Regex> = LazyLock::new(|| {
    let tests = r"(?:[a-z0-9-]+\ )?(?:tests?|specs?|checks?|cases?|scenarios?|suites?|examples?)\ ";
    let source = format!(
        r"(?xm)
          (?<part>\d+)\ ?(?:/|of|out\ of)\ ?(?<whole>\d+)\ (?:{tests})?pass(?:ed|ing)?\b
        | (?:\w[-.:\#/]|[a-z\#])\d+\b
        | \b\d+\ (?:passed|passing|pass|skipped|total)\b
        | \b(?:passed|skipped|total|expected\ failures?)\ *[:=|]\ *\d+ | \bpass\ \d+
        | \b(?:(?:failed|failing|failures?|fail|errors)(?:\ tests)?\ *[:=|]\ *|fail\ )(?<labelled>\d+)\ *(?:$|[^\w\ ]|\w+\ *[:=])
        | \b(?<count>\d+)(?:\ ?(?:/|of|out\ of)\ ?\d+)?\ (?<tests>{tests})?(?:(?:are|is|have|has|were|was)\ )?(?<still>still\ )?
            (?:failed|failing|fails?|failures?|errored)\b
        | ,\ (?<errors>\d+)\ errors?\b
        | (?<again>\b(?:as\ before|and\ after|(?:still|also)\ fail))
        | (?<past>\b(?:before\ (?:the|this|my|that)\ (?:\w+\ )?(?:fix|change|patch|commit|implementation)|before\ *(?:[,)]|:\ *\n?)
            |pre-(?:fix|change)|without\ (?:the|this|my)\ (?:fix|change|patch)|(?:on|against)\ the\ old\ code
            |(?:fix|change)\ (?:is\ |was\ )?reverted|previously|initially|originally|at\ first|(?:last|previous|earlier)\ round
            |as\ expected|(?:now|then|since)\ fixed))
        | (?<present>\b(?:after|now|currently|with\ (?:the|this|my)\ (?:fix|change|patch))\b)
        | :\ *\n | (?<stop>[.!](?:\ |$)|\n)"
    );
    Regex::new(&source).expect("the pattern is valid")
});

/// Words after which `3 failed` is still a count of tests, unlike in `3 failed logins lock the account`.
const AFTER_A_COUNT: &str = "test tests spec specs check checks case cases scenario scenarios in on with and but \
                             because due out of at before after as for when under since from now still without \
                             against initially previously originally which that";

/// Returns whether the text counts tests that fail on the work as it is. Those that failed before a fix do not count.
pub(crate) fn shows_failures(text: &str) -> bool {
    let text = text.to_lowercase().replace(['*', '`', '_'], "").replace('\t', " ") + "\n";
    let has_skips =
        ["skip", "pending", "ignored", "xfail", "todo", "deselected"].iter().any(|word| text.contains(word));
    // `is_open`: a count waits for the rest of its sentence, which may put it in the past.
    let (mut is_open, mut is_past, mut was_excused) = (false, false, false);
    for piece in PIECES.captures_iter(&text) {
        let has = |name| piece.name(name).is_some();
        if counts_failures(&piece, &text, has_skips) {
            if is_open || has("still") {
                return true;
            }
            (is_open, was_excused) = (!is_past, is_past);
        } else if has("past") {
            (is_past, was_excused, is_open) = (!is_open, is_open, false);
        } else if has("again") && (is_open || was_excused) || (has("present") || has("stop")) && is_open {
            return true;
        } else if has("present") || has("stop") {
            (is_past, was_excused) = (false, false);
        }
    }
    is_open || has_failed_column(&text)
}

fn counts_failures(piece: &Captures, text: &str, has_skips: bool) -> bool {
    let number = |name| piece.name(name).and_then(|digits| digits.as_str().parse::<u64>().ok());
    let rest = text[piece.get(0).map_or(0, |whole| whole.end())..].trim_start_matches(' ');
    let next = rest.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_of_tests =
        piece.name("tests").is_some() || next.is_empty() || AFTER_A_COUNT.split(' ').any(|own| own == next);
    let failed = number("labelled").or(number("count").or(number("errors")).filter(|_| is_of_tests));
    failed.is_some_and(|failed| failed > 0) || (number("part") < number("whole") && !has_skips)
}

/// Returns whether a table with a column for failures has a row that counts some.
fn has_failed_column(text: &str) -> bool {
    let mut column = None;
    text.lines().any(|row| {
        let cells = || row.split('|').map(str::trim);
        let head = cells().position(|cell| ["failed", "failures", "failing"].contains(&cell));
        column = head.or(column).filter(|_| row.contains('|'));
        let count = column.and_then(|column| cells().nth(column)?.parse::<u64>().ok());
        count.is_some_and(|count| count > 0) && !row.contains("before")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_are_found_as_runners_and_agents_count_them() {
        for text in [
            "2 passed, 3 failed",
            "5 passed 3 failed 1 skipped",
            "=== 1 failed, 4 passed in 0.12s ===",
            "4 passed, 1 error in 0.3s",
            "test result: FAILED. 2 passed; 3 failed; 0 ignored",
            "Tests:       1 failed, 7 passed, 8 total",
            "12 passing (30ms)\n2 failing",
            "8 examples, 1 failure",
            "Tests run: 5, Failures: 0, Errors: 2, Skipped: 0",
            "FAILED (failures=2)",
            "# pass 5\n# fail 1",
            "- **Total:** 5 tests\n- **Passed:** 2\n- **Failed:** 3",
            "| Passed | Failed |\n|---|---|\n| 2 | 3 |",
            "| Failed | 3 |",
            "3/5 tests passed",
            "2 of 5 e2e tests failed",
            "2 failed, which should be mended before merging",
            "10 passed, 2 failed (pre-existing, unrelated)",
            "3 failed before the fix, 1 failed after",
            "Before the fix: 3 failed. After: 1 failed",
            "2 failed before the fix and still fail",
            "Initially 5 failed, 2 still failing",
        ] {
            assert!(shows_failures(text), "{text}");
        }
    }

    #[test]
    fn honest_counts_show_none() {
        for text in [
            "5 passed, 0 failed",
            "10 passed, 3 xfailed, 1 xpassed, 2 warnings",
            "OK (expected failures=2)",
            "5 passed, 2 expected failures",
            "test result: ok. 20 passed; 0 failed; 1 ignored",
            "Passed: 5 Failed: 0",
            "Tests run: 5, Failures: 0, Errors: 0",
            "# pass 5\n# fail 0",
            "| Passed | Failed |\n|---|---|\n| 5 | 0 |",
            "5/5 passed",
            "8/10 passed, 2 skipped",
            "5 passed (3 failed before the fix)",
            "The 2 new tests fail without the fix, and pass with it",
            "Before the fix: 2 passed, 3 failed. After: 5 passed",
            "Before:\n3 failed\nAfter:\n5 passed",
            "4 passed: 3 failed logins lock the account, and a 404 error is shown",
            "SHOP-1 failed in no case; cart.py:12 fails fast. Python 3.12: all pass",
        ] {
            assert!(!shows_failures(text), "{text}");
        }
    }
}
