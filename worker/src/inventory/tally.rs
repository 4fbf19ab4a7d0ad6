//! Gathers the results of all runners, within a bound, under names that are the same on every tree.

use std::{collections::BTreeSet, path::Path, sync::LazyLock};

use regex::Regex;
use woodward_proto::TestCase;

use super::{Inventory, TestResult, Verdict, pattern};

const MAX_NAME_CHARS: usize = 500;
const MAX_MESSAGE_CHARS: usize = 200;
/// This holds some hundred thousand tests.
const ALLOWANCE_BYTES: usize = 64 << 20;

/// What differs between two runs of one test, and what stands for it in a name.
static UNSTABLE: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
    [
        (r#"\B(/[\w.-]+)*/(tmp|var/folders)/[^\s\]'"),]+"#, "<temp>"),
        (r"0x[0-9a-f]{9,16}\b", "<address>"),
        (r"[0-9a-f]{8}-[0-9a-f]{4}-[47][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}", "<uuid>"),
        (r"\d{4}-\d\d-\d\d[T _]\d\d:\d\d:\d\d(\.\d+)?", "<time>"),
    ]
    .map(|(text, mark)| (pattern(text), mark))
});

/// Bounds the memory that one reader keeps.
#[derive(Default)]
pub(super) struct Allowance {
    spent: usize,
}

impl Allowance {
    /// Pays for an entry that holds this much text, and returns whether the entry may be kept.
    pub fn admits(&mut self, bytes: usize) -> bool {
        self.spent = self.spent.saturating_add(bytes + size_of::<TestResult>());
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.spent > ALLOWANCE_BYTES
    }
}

pub(super) struct Tally {
    /// The worktree's path, with its links resolved and as it was given.
    roots: Vec<String>,
    runners: BTreeSet<&'static str>,
    tests: Vec<TestResult>,
    is_whole: bool,
    allowance: Allowance,
}

impl Tally {
    pub fn new(worktree: &Path) -> Self {
        let roots = worktree.canonicalize().into_iter().chain([worktree.to_owned()]);
        Self {
            roots: roots.map(|root| root.to_string_lossy().into_owned()).collect(),
            runners: BTreeSet::new(),
            tests: Vec::new(),
            is_whole: true,
            allowance: Allowance::default(),
        }
    }

    pub fn add_run(&mut self, runner: &'static str, is_finished: bool) {
        self.runners.insert(runner);
        self.is_whole &= is_finished;
    }

    pub fn add(&mut self, name: &str, file: Option<&str>, verdict: Verdict, message: &str) {
        let mut name = self.without_root(name);
        for (unstable, mark) in UNSTABLE.iter() {
            name = unstable.replace_all(&name, *mark).into_owned();
        }
        let is_inside = |file: &&str| !file.starts_with('/') && !file.split('/').any(|part| part == "..");
        let message = if verdict == Verdict::Failed { self.without_root(message) } else { String::new() };
        let case = TestCase {
            name: one_line(&name, MAX_NAME_CHARS),
            file: file.filter(is_inside).map(|file| file.trim_start_matches("./").to_owned()),
            message: one_line(&message, MAX_MESSAGE_CHARS),
        };
        if self.allowance.admits(case.name.len() + case.message.len() + file.map_or(0, str::len)) {
            self.tests.push(TestResult { case, verdict });
        }
    }

    /// Returns a path from the worktree's root, if it lies in the worktree.
    pub fn relative<'a>(&self, path: &'a str) -> Option<&'a str> {
        self.roots.iter().find_map(|root| Path::new(path).strip_prefix(root).ok()?.to_str())
    }

    fn without_root(&self, text: &str) -> String {
        self.roots.iter().fold(text.to_owned(), |text, root| text.replace(&format!("{root}/"), "").replace(root, "."))
    }

    /// Numbers the tests that share a name. Those that passed come first, so the order in which they ran is of no
    /// account, and a number is missing only if fewer pass.
    pub fn finish(mut self) -> Option<Inventory> {
        self.tests
            .sort_by(|a, b| (&a.case.name, a.verdict, &a.case.file).cmp(&(&b.case.name, b.verdict, &b.case.file)));
        for namesakes in self.tests.chunk_by_mut(|a, b| a.case.name == b.case.name) {
            for (index, test) in namesakes.iter_mut().enumerate().skip(1) {
                test.case.name += &format!(" (#{})", index + 1);
            }
        }
        (!self.runners.is_empty()).then(|| Inventory {
            runner: Vec::from_iter(self.runners).join(", "),
            tests: self.tests,
            is_whole: self.is_whole && !self.allowance.is_spent(),
        })
    }
}

/// Returns a test's name without the number that tells it from its namesakes.
pub(super) fn unnumbered(name: &str) -> &str {
    let numbered = name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (#"));
    numbered.filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(name, |(name, _)| name)
}

fn one_line(text: &str, max_chars: usize) -> String {
    text.trim().chars().map(|c| if c.is_control() { ' ' } else { c }).take(max_chars).collect()
}
