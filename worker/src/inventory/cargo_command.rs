//! Rewrites a call of `cargo test` or `cargo nextest run`, where it is plain words in a list that `&&` joins.

use std::collections::BTreeSet;

use woodward_proto::TestCase;

use super::{cargo, nextest, tally::unnumbered};

/// Linux takes no argument over 128 KiB, and the shell gets the whole command as one.
const MAX_COMMAND_BYTES: usize = 100_000;

struct Call {
    /// The assignments before the program, quoted.
    variables: Vec<String>,
    words: Vec<String>,
    /// The words after `--`.
    harness: Vec<String>,
    is_nextest: bool,
}

impl Call {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_end_matches(" 2>&1");
        if text.contains(|c| ";|&<>$`(){}[]*?#~!\\".contains(c)) {
            return None;
        }
        let mut words = shlex::split(text)?;
        let program = words.iter().position(|word| !word.contains('='))?;
        let quote = |word: String| {
            let (name, value) = word.split_once('=')?;
            Some(format!("{name}={}", shlex::try_quote(value).ok()?))
        };
        let variables = words.drain(..program).map(quote).collect::<Option<_>>()?;
        let dashes = words.iter().position(|word| word == "--").unwrap_or(words.len());
        let harness = words.drain(dashes..).skip(1).collect();
        let verbs = words.iter().map(String::as_str).filter(|word| !word.starts_with(['+', '-']));
        let is_nextest = match verbs.collect::<Vec<_>>()[..] {
            ["cargo", "test" | "t", ..] => false,
            ["cargo", "nextest", "run" | "r", ..] => true,
            _ => return None,
        };
        Some(Self { variables, words, harness, is_nextest })
    }

    /// Drops the option with which `cargo test` prints dots for names, and returns whether it was there.
    fn drop_quiet(&mut self) -> bool {
        let is_quiet = |word: &String| word == "-q" || word == "--quiet";
        let was_quiet = !self.is_nextest && self.words.iter().chain(&self.harness).any(is_quiet);
        self.words.retain(|word| !is_quiet(word));
        self.harness.retain(|word| !is_quiet(word));
        was_quiet
    }

    fn narrow(&mut self, tests: &[TestCase]) {
        let names = tests.iter().map(|test| unnumbered(&test.name));
        self.words.retain(|word| !["--no-fail-fast", "--fail-fast"].contains(&word.as_str()));
        if !self.words.iter().any(|word| word.starts_with("--max-fail")) {
            self.words.push("--no-fail-fast".to_owned());
        }
        if self.is_nextest {
            self.words.extend(["-E".to_owned(), nextest::filter(names)]);
            return;
        }
        self.harness.retain(|word| word != "--exact");
        // rustdoc splits its filters at spaces, so a doctest's whole name cannot be given.
        if !names.clone().any(cargo::is_doctest) {
            self.harness.push("--exact".to_owned());
        }
        self.harness.extend(names.map(cargo::filter).collect::<BTreeSet<_>>().into_iter().map(str::to_owned));
    }

    fn text(self) -> Option<String> {
        let dashes = (!self.harness.is_empty()).then_some("--");
        let words = self.words.iter().map(String::as_str).chain(dashes).chain(self.harness.iter().map(String::as_str));
        Some([self.variables, vec![shlex::try_join(words).ok()?]].concat().join(" "))
    }
}

/// Returns the command in a form that prints each test's name.
pub(super) fn with_names(command: &str) -> String {
    rewrite(command, Call::drop_quiet).unwrap_or_else(|| command.to_owned())
}

/// Returns a command that runs these tests, if this one is understood.
pub(super) fn narrowed(command: &str, tests: &[TestCase]) -> Option<String> {
    rewrite(command, |call| {
        call.drop_quiet();
        call.narrow(tests);
        true
    })
}

/// Applies `edit`, which returns whether it changed a call. This gives `None` if no call was changed.
fn rewrite(command: &str, edit: impl Fn(&mut Call) -> bool) -> Option<String> {
    let (mut parts, mut is_changed) = (Vec::new(), false);
    for part in command.trim().split("&&") {
        // A part that leaves a quote open shows that this `&&` was not the shell's.
        shlex::split(part).filter(|_| !part.contains(['\n', '#', '`']))?;
        let edited = Call::parse(part).and_then(|mut call| edit(&mut call).then(|| call.text())?);
        is_changed |= edited.is_some();
        parts.push(edited.unwrap_or_else(|| part.trim().to_owned()));
    }
    Some(parts.join(" && ")).filter(|command| is_changed && command.len() < MAX_COMMAND_BYTES)
}
