//! Reads the output of `cargo nextest run`. A test is named `binary path`, as nextest prints it.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;

use super::{
    Verdict, pattern,
    rust::{PanicMessage, Sources},
    tally::{Allowance, Tally},
};

pub(super) const RUNNER: &str = "nextest";

static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ {4}Starting \d+ tests? across \d+ binar"));
static END: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ {5}Summary \[.*?\] [\d/]+ tests? run: (\d+) passed"));
/// The status fills twelve columns. nextest indents what it quotes, so a test's own run does not match.
static STATUS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([ A-Z0-9+/-]{12}) \[[^\]]*\] (?:\([^)]*\) )?(\S+) +(\S.*)$"));

#[derive(Default)]
struct Run {
    /// The key is a binary's id and a test's path. A later try replaces an earlier one.
    tests: BTreeMap<(String, String), (Verdict, PanicMessage)>,
    /// How many passed, by the summary.
    passed: Option<usize>,
}

#[derive(Default)]
pub(super) struct Reader {
    runs: Vec<Run>,
    /// The test whose output may follow.
    failed: Option<(String, String)>,
    allowance: Allowance,
}

impl Reader {
    pub fn is_running(&self) -> bool {
        self.failed.is_some() || self.runs.last().is_some_and(|run| run.passed.is_none())
    }

    pub fn read(&mut self, line: &str) {
        if START.is_match(line) && self.allowance.admits(0) {
            self.runs.push(Run::default());
        }
        let Some(run) = self.runs.last_mut() else { return };
        if let Some(found) = END.captures(line) {
            (run.passed, self.failed) = (found[1].parse().ok(), None);
        } else if line.starts_with("error: test run failed") {
            self.failed = None;
        } else if let Some(found) = STATUS.captures(line) {
            let Some(verdict) = verdict(&found[1]) else { return };
            let key = (found[2].to_owned(), found[3].to_owned());
            let room = if verdict == Verdict::Failed { PanicMessage::MAX_BYTES } else { 0 };
            if self.allowance.admits(line.len() + room) {
                self.failed = (verdict == Verdict::Failed).then(|| key.clone());
                run.tests.entry(key).or_insert((verdict, PanicMessage::default())).0 = verdict;
            }
        } else if let Some((_, message)) = self.failed.as_ref().and_then(|key| run.tests.get_mut(key)) {
            message.read(line);
        }
    }

    pub fn finish(self, sources: &Sources, tally: &mut Tally) {
        for run in self.runs {
            // The user's `status-level` may hide the tests that passed.
            if !run.tests.is_empty() || run.passed.is_none_or(|passed| passed == 0) {
                tally.add_run(RUNNER, run.passed.is_some() && !self.allowance.is_spent());
            }
            for ((binary, path), (verdict, message)) in run.tests {
                let file = sources.of_binary_id(&binary, &path);
                tally.add(&format!("{binary} {path}"), file.as_deref(), verdict, message.text());
            }
        }
    }
}

fn verdict(status: &str) -> Option<Verdict> {
    let words: Vec<_> = status.split_whitespace().collect();
    match words[..] {
        ["SETUP", ..] => None,
        [.., "PASS" | "LEAK" | "TIMEOUT-PASS" | "TMPASS"] if !words.contains(&"FAIL") => Some(Verdict::Passed),
        ["SKIP"] => Some(Verdict::Skipped),
        [.., "FAIL" | "LEAK-FAIL" | "LKFAIL" | "XFAIL" | "TIMEOUT" | "TMT" | "ABORT" | "ABRT" | "SEGV" | "LEAK"] => {
            Some(Verdict::Failed)
        }
        [.., signal] if signal.starts_with("SIG") => Some(Verdict::Failed),
        _ => None,
    }
}

/// Returns the filterset that selects these tests.
pub(super) fn filter<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let is_plain = |path: &&str| path.chars().all(|c| c.is_alphanumeric() || "_:#-.".contains(c));
    let paths = names.filter_map(|name| Some(name.split_once(' ')?.1));
    let sets = paths.map(|path| if is_plain(&path) { format!("test(={path})") } else { "all()".to_owned() });
    sets.chain(["none()".to_owned()]).collect::<Vec<_>>().join(" | ")
}
