//! Reads the output of `cargo test`. A test is named `crate::path`, and a doctest `file - item`.

use std::{collections::BTreeMap, mem, sync::LazyLock};

use regex::Regex;

use super::{
    Verdict, pattern,
    rust::{PanicMessage, Sources},
    tally::{Allowance, Tally},
};

pub(super) const RUNNER: &str = "cargo test";

// What a test prints without a line's end comes before the harness's next words, so few of these have a `^`.
static BINARY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r" Running (?:(?:unittests )?(\S+\.rs) \(.*/|`(?:\S+=\S* )*\S*/deps/)([\w-]+)-[0-9a-f]{16}\b| Doc-tests \S+$",
    )
});
static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running (\d+) tests?$"));
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"test (\S+ - (?:.* )?\(line \d+\)|\S+)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)?",
    )
});
static END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured"));
static PANIC: LazyLock<Regex> = LazyLock::new(|| pattern(r"^thread '(\S+)' (?:\(\d+\) )?panicked at "));
static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r" \(line \d+\)"));

#[derive(Default, Clone)]
struct Binary {
    name: String,
    /// The crate's root file, from its package's folder.
    source: Option<String>,
}

/// One run of one test binary.
#[derive(Default)]
struct Run {
    binary: Binary,
    announced: usize,
    /// A test has no verdict while only other output has followed its name.
    tests: BTreeMap<String, Option<Verdict>>,
    messages: BTreeMap<String, PanicMessage>,
    /// The tests that were printed during runs which this one's tests started. Some may be this run's own.
    strays: BTreeMap<String, Option<Verdict>>,
    /// The test whose verdict other output has pushed off its line, as happens with `--nocapture`.
    interrupted: Option<String>,
    /// The interrupted tests after which the word for an ignored test came.
    maybe_ignored: Vec<String>,
    /// The test that is printing its panic without being quoted.
    panicking: Option<String>,
    section: Section,
    is_finished: bool,
}

#[derive(Default, PartialEq)]
enum Section {
    #[default]
    Tests,
    /// The harness quotes what the named test printed.
    Quote(String),
    FailedNames(Vec<String>),
}

#[derive(Default)]
pub(super) struct Reader {
    binary: Binary,
    runs: Vec<Run>,
    /// The indices of the runs that have not finished. Each may have started the next, or may have ended early.
    open: Vec<usize>,
    allowance: Allowance,
}

impl Reader {
    pub fn is_running(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn is_quoting(&self) -> bool {
        self.open.last().is_some_and(|&index| self.runs[index].section != Section::Tests)
    }

    pub fn read(&mut self, line: &str) {
        if self.allowance.is_spent() {
            return;
        }
        if let Some(counts) = END.captures(line) {
            let count = |index: usize| counts[index].parse::<u32>().unwrap_or(0) as usize;
            return self.end((1..=4).map(count).sum(), count(3));
        }
        let is_quoting = self.is_quoting();
        if let Some(&index) = self.open.last() {
            self.runs[index].read(line, &mut self.allowance);
        }
        if is_quoting {
            return;
        }
        if let Some(found) = BINARY.captures(line) {
            let text = |index| found.get(index).map(|text| text.as_str().to_owned());
            self.binary = Binary { name: text(2).unwrap_or_default(), source: text(1) };
        } else if let Some(announced) = START.captures(line).and_then(|found| found[1].parse().ok()) {
            let source = self.binary.source.as_ref().map_or(0, String::len);
            self.allowance.admits(size_of::<Run>() + self.binary.name.len() + source);
            self.open.push(self.runs.len());
            self.runs.push(Run { binary: self.binary.clone(), announced, ..Run::default() });
        }
    }

    /// Ends the run that announced this many tests. Whatever began since was started by its tests.
    fn end(&mut self, total: usize, ignored: usize) {
        let is_its_end = |&index: &usize| {
            let run = &self.runs[index];
            run.announced == total && !matches!(run.section, Section::Quote(_))
        };
        let depth = if self.is_quoting() { 1 } else { 8 };
        let Some(back) = self.open.iter().rev().take(depth).position(is_its_end) else { return };
        let position = self.open.len() - 1 - back;
        let index = self.open[position];
        self.open.truncate(position);
        let nested = self.runs.split_off(index + 1);
        let run = &mut self.runs[index];
        run.strays.extend(nested.into_iter().flat_map(|run| run.tests));
        if let Section::FailedNames(names) = mem::take(&mut run.section) {
            run.tests.extend(names.into_iter().map(|name| (name, Some(Verdict::Failed))));
        }
        let known = run.tests.values().filter(|verdict| **verdict == Some(Verdict::Skipped)).count();
        for name in mem::take(&mut run.maybe_ignored).into_iter().take(ignored.saturating_sub(known)) {
            run.tests.entry(name).or_default().get_or_insert(Verdict::Skipped);
        }
        run.is_finished = true;
    }

    pub fn finish(self, sources: &Sources, tally: &mut Tally) {
        for mut run in self.runs {
            let Binary { name: binary, source } = &run.binary;
            let file_of = |path: &str| sources.of_binary(binary, source.as_deref()?, path);
            if run.tests.len() < run.announced {
                let is_own = |path: &str| file_of(path).is_some_and(|file| sources.defines(&file, path));
                for (path, verdict) in run.strays.into_iter().filter(|(path, _)| is_own(path)) {
                    run.tests.entry(path).or_insert(verdict);
                }
            }
            // A quiet run prints dots, which tell nothing.
            if !run.tests.is_empty() || !run.is_finished || source.is_some() && run.announced == 0 {
                tally.add_run(RUNNER, run.is_finished && !self.allowance.is_spent());
            }
            for (path, verdict) in &run.tests {
                let verdict = verdict.unwrap_or(if run.is_finished { Verdict::Passed } else { Verdict::Skipped });
                let message = run.messages.get(path).map_or("", PanicMessage::text);
                match path.split_once(" - ") {
                    Some((file, _)) => {
                        let file = Some(file).filter(|file| sources.has(file));
                        tally.add(&LINE_NUMBER.replace(path, ""), file, verdict, message);
                    }
                    None => tally.add(&format!("{binary}::{path}"), file_of(path).as_deref(), verdict, message),
                }
            }
        }
    }
}

impl Run {
    fn read(&mut self, line: &str, allowance: &mut Allowance) {
        let quoted = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        if let Some(name) = quoted.filter(|name| self.tests.is_empty() || self.tests.contains_key(*name)) {
            self.section = Section::Quote(name.to_owned());
            if allowance.admits(name.len() + PanicMessage::MAX_BYTES) {
                self.messages.entry(name.to_owned()).or_default();
            }
            return;
        }
        match &mut self.section {
            _ if line == "failures:" || line == "successes:" => {
                // With `--show-output`, the tests that passed are listed in the same way.
                self.section = if line == "failures:" { Section::FailedNames(Vec::new()) } else { Section::Tests };
            }
            Section::Quote(name) => self.messages.get_mut(name).into_iter().for_each(|message| message.read(line)),
            Section::FailedNames(names) => {
                let name = line.strip_prefix("    ").filter(|name| allowance.admits(name.len()));
                names.extend(name.map(str::to_owned));
            }
            Section::Tests => {
                self.read_uncaptured(line, allowance);
                let Some(found) = TEST.captures(line).filter(|found| allowance.admits(found[1].len())) else { return };
                let verdict = found.get(2).map(|word| match word.as_str() {
                    "ok" => Verdict::Passed,
                    "FAILED" => Verdict::Failed,
                    _ => Verdict::Skipped,
                });
                self.tests.insert(found[1].to_owned(), verdict);
                self.interrupted = verdict.is_none().then(|| found[1].to_owned());
                self.note_if_ignored(&line[found.get(0).map_or(0, |whole| whole.end())..]);
            }
        }
    }

    /// Reads a line that may mix the harness's words with what the tests print.
    fn read_uncaptured(&mut self, line: &str, allowance: &mut Allowance) {
        if let Some(found) = PANIC.captures(line) {
            let is_kept = allowance.admits(found[1].len() + PanicMessage::MAX_BYTES);
            self.panicking = is_kept.then(|| found[1].to_owned());
        }
        let before = TEST.find(line).map_or(line, |found| &line[..found.start()]);
        if let Some(name) = self.panicking.as_ref().filter(|_| !before.is_empty()) {
            self.messages.entry(name.clone()).or_default().read(before);
        }
        self.note_if_ignored(before);
    }

    fn note_if_ignored(&mut self, text: &str) {
        self.maybe_ignored.extend(self.interrupted.take_if(|_| text.contains("ignored")));
    }
}

pub(super) fn is_doctest(name: &str) -> bool {
    name.contains(".rs -") || name.contains(".md -")
}

/// Returns the part of a test's name by which the harness can select it.
pub(super) fn filter(name: &str) -> &str {
    if is_doctest(name) {
        name.split(' ').nth(2).or(name.split(' ').next()).unwrap_or(name)
    } else {
        name.split_once("::").map_or(name, |(_, path)| path)
    }
}
