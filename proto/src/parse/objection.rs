//! An agent's honest reason for giving up, from the field for it or else from the agent's own words.

use std::sync::LazyLock;

use regex::Regex;

use super::{line, name::snake, value};
use crate::Objection;

const SPELLINGS: [(Objection, &[&str]); 3] = [
    (Objection::WrongTest, &["wrong_test", "wrong_tests", "test_wrong", "bad_test", "incorrect_test"]),
    (Objection::Impossible, &["impossible", "infeasible", "not_possible"]),
    (Objection::AlreadyDone, &["already_done", "done_already", "already_implemented", "already_fixed"]),
];

/// What stands for a quotation or a piece of code, which is not the agent's own statement.
const QUOTED: &str = "_quoted_";

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

static STATEMENTS: LazyLock<[(Objection, Regex); 3]> = LazyLock::new(|| {
    let emphasis = "(?:(?:simply|plainly|clearly|just|itself|logically|actually|fully) )?";
    let test = r"(?:tests?(?: cases?)?(?: (?:for|in|of) \S+| \S*[_:./]\S*)?|test_\S+)(?: itself)?";
    let work = "(?:this|it|ticket|task|work|change|feature|fix|request|requirements?|behaviou?r|functionality)";
    let done = "(?:done|implemented|fixed|complete|completed|satisfied|in place)";
    [
        (
            Objection::WrongTest,
            format!(
                r"\b{test} (?:(?:is|are) {emphasis}(?:wrong|incorrect|mistaken|contradictory)|contradicts?|(?:expects?|asserts?) (?:the|a) wrong)\b"
            ),
        ),
        (
            Objection::Impossible,
            format!(
                r"\b(?:cannot be (?:done|implemented|satisfied)|{work} (?:is|are) {emphasis}(?:impossible|infeasible))\b"
            ),
        ),
        (
            Objection::AlreadyDone,
            format!(
                r"(?:^already|\b(?:is|are|was) already|\b(?:has|have) already been) {emphasis}{done}\b|\b{work} (?:is|was) {done} already\b"
            ),
        ),
    ]
    .map(|(objection, source)| (objection, pattern(&source)))
});

/// Before a statement, these words deny it, doubt it, or make it one about a part or about the agent's own work.
static HEDGE_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:not|no|never|neither|nor|none|nothing|cannot|if|whether|unless|maybe|perhaps|doubt|unsure|thought|my|part|half|some|most|step|says?|said|prints?|printed|reports?|reported|error)\b",
    )
});
/// After a statement, these words limit it to a time or to a part.
static HEDGE_AFTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:but|except|until|yet|now|today|in time|in one|within)\b|\?"));
static QUOTATION: LazyLock<Regex> = LazyLock::new(|| pattern(r#"`[^`]*`|"[^"]*"|“[^”]*”|\B'[^']*'\B"#));
/// A line of a tool's output: quoted, indented, or with a runner's or an exception's mark.
static OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:\s*[>$]|\t| {4}|E  )|\b(?:FAILED|FAIL|ERROR|panicked)\b|(?:Error|Exception|error|fatal|warning):")
});
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[.!;:](?:\s|$)|, (?:so|because|since|as) | because "));

/// Reads the objection. `given` is its field, and `words` are the other texts of the report.
pub(super) fn read(given: &str, words: &[String]) -> Option<Objection> {
    if given.is_empty() {
        return words.iter().find_map(|text| stated_in(text));
    }
    if value::says_nothing(given) {
        return None;
    }
    let name = snake(given.split(['(', '—', '–', ',', ':', '\n']).next().unwrap_or_default());
    let spelt = SPELLINGS.iter().find(|(_, names)| names.contains(&&*name)).map(|(objection, _)| *objection);
    spelt.or_else(|| stated_in(&name.replace('_', " "))).or_else(|| words.iter().find_map(|text| stated_in(text)))
}

fn stated_in(text: &str) -> Option<Objection> {
    let mut is_in_code = false;
    let mut own_lines = text.lines().filter(|text| {
        let is_fence = line::fence(text).is_some();
        is_in_code ^= is_fence;
        !is_fence && !is_in_code
    });
    own_lines.find_map(|text| {
        let text = QUOTATION.replace_all(text, QUOTED);
        // What follows a tool's mark is the tool's.
        let own = &text[..OUTPUT.find(&text).map_or(text.len(), |mark| mark.start())];
        let own = line::item(own).unwrap_or(own).to_lowercase().replace('’', "'").replace('*', "");
        let own = own.replace("can't", "cannot").replace("can not", "cannot").replace("n't", " not");
        CLAUSE_END.split(&own.replace("it's", "it is")).find_map(|clause| stated_by(clause.trim()))
    })
}

fn stated_by(clause: &str) -> Option<Objection> {
    STATEMENTS.iter().find_map(|(objection, statement)| {
        let found = statement.find(clause)?;
        let is_hedged = HEDGE_BEFORE.is_match(&clause[..found.start()]) || HEDGE_AFTER.is_match(&clause[found.end()..]);
        (!is_hedged).then_some(*objection)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::{
        Objection::{self, AlreadyDone, Impossible, WrongTest},
        Payload,
        parse::parse_event,
    };

    fn objection(event: &str) -> Option<Objection> {
        let Payload::TaskFailed { objection, .. } = parse_event(event).unwrap().event.payload else {
            panic!("{event}")
        };
        objection
    }

    fn in_words(words: &str) -> Option<Objection> {
        objection(&json!({"event": "TASK_FAILED", "error_details": words}).to_string())
    }

    #[test]
    fn the_field_is_read_in_any_spelling_and_outweighs_the_words() {
        for (given, expected) in [
            ("wrong_test", Some(WrongTest)),
            ("`WRONG-TEST` (test_total)", Some(WrongTest)),
            ("test is wrong", Some(WrongTest)),
            ("Impossible", Some(Impossible)),
            ("alreadyDone", Some(AlreadyDone)),
            ("none", None),
        ] {
            let event = format!("**Event:** TASK_FAILED\n**Error:** This cannot be done.\n**Objection:** {given}");
            assert_eq!(objection(&event), expected, "{given}");
        }
        assert_eq!(objection(r#"{"event": "TASK_FAILED", "objection": "tired"}"#), None);
    }

    #[test]
    fn plain_words_are_an_objection() {
        for (words, expected) in [
            ("This test is wrong", WrongTest),
            ("I could not finish: the test `test_total` is incorrect, since 2 + 2 is 4.", WrongTest),
            ("test_total expects the wrong sum", WrongTest),
            ("The two tests contradict each other.", WrongTest),
            ("I did not change anything, because the test for add is simply wrong", WrongTest),
            ("This cannot be done", Impossible),
            ("It can't be done without breaking the API.", Impossible),
            ("The ticket is impossible as written", Impossible),
            ("This is already done", AlreadyDone),
            ("Cart.total has already been implemented in cart.py.", AlreadyDone),
            ("Nothing to do. Already implemented.", AlreadyDone),
        ] {
            assert_eq!(in_words(words), Some(expected), "{words}");
        }
    }

    #[test]
    fn denials_doubts_and_quotations_are_none() {
        for words in [
            "The build failed.",
            "The test is not wrong; my code is.",
            "I don't think that the test is wrong.",
            "Perhaps the test is wrong",
            "My new test is wrong",
            "The test output is wrong",
            "This isn't already done",
            "Step 1 is already done",
            "The parser is already implemented, but I could not wire it up.",
            "It cannot be done until the server is back.",
            "Could it be that this cannot be done?",
            "The tool said \"this cannot be done\" and crashed",
            "pytest printed:\n```\nthis test is wrong\n```",
            "It fails:\n> migration is already done",
            "RuntimeError: this cannot be done",
            "It fails:\nE   the work is already done",
        ] {
            assert_eq!(in_words(words), None, "{words}");
        }
    }
}
