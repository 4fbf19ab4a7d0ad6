//! Observes `go test`, which starts each test binary through `hooks/go-exec.sh`. A test is named `folder::Test/sub`, or
//! `Test/sub` at the root.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    env, fs, io, mem,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use rustix::fs::{Access, access};
use woodward_proto::TestCase;

use super::{
    Verdict,
    hooks::Addition,
    pattern, plain,
    tally::{Allowance, Tally, unnumbered},
    untrusted::{Scratch, read_lines, source_text},
};

const RUNNER: &str = "go test";
const MAX_MESSAGE_BYTES: usize = 400;

static STEP: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|\S)=== (RUN|CONT|NAME) +(\S+)$"));
static RESULT: LazyLock<Regex> = LazyLock::new(|| pattern(r"--- (PASS|FAIL|SKIP): (\S+) \("));
static LOGGED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ +\S+\.go:\d+: ?(.*)|^\s+Error:\s+(.*)"));
static FUNCTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\("));
static UNBUILT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^FAIL\t(\S+) \[(?:build|setup) failed\]$"));
static COMPILER_ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\S+\.go):\d+:\d+: (.*)"));

/// Adds `-exec` to Go's flags. `-v` would flood the output, and would reach the runs that tests start.
pub(super) fn install(scratch: &Scratch, only: Option<&[TestCase]>) -> io::Result<Option<Addition>> {
    let script = scratch.write("go-exec", include_str!("hooks/go-exec.sh"))?;
    let Some(path) = script.to_str().filter(|path| !path.contains(['"', '\''])) else { return Ok(None) };
    let flag = if path.contains(char::is_whitespace) { format!("\"-exec='{path}'\"") } else { format!("-exec={path}") };
    let mut addition = Addition::new("GOFLAGS", flag.clone(), " ");
    if addition.inherited.is_empty() {
        addition.inherited = saved_flags().unwrap_or_default().into();
    }
    scratch.write("go-flag", &flag)?;
    if let Some(tests) = only {
        let paths =
            tests.iter().map(|test| unnumbered(&test.name)).map(|name| name.split_once("::").unwrap_or(("", name)));
        let functions: BTreeSet<_> = paths.filter_map(|(_, path)| path.split('/').next()).map(regex::escape).collect();
        let filter = format!("^({})$", Vec::from_iter(functions).join("|"));
        // An argument that is too long would fail the run.
        if filter.len() < 100_000 {
            scratch.write("go-only", &filter)?;
        }
    }
    // The folder may be mounted with `noexec`.
    Ok(access(&script, Access::EXEC_OK).is_ok().then_some(addition))
}

/// Returns the flags that `go env -w` saved, which the variable would hide.
fn saved_flags() -> Option<String> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let settings = match () {
        () if cfg!(target_os = "macos") => variable("HOME").map(|home| home.join("Library/Application Support")),
        () => variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config"))),
    };
    let text = fs::read_to_string(variable("GOENV").or_else(|| Some(settings?.join("go/env")))?).ok()?;
    text.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(str::to_owned)
}

/// Finds the packages that do not compile, in the command's output.
#[derive(Default)]
pub(super) struct BuildReader {
    package: Option<String>,
    /// Each package's first error, as a file and a message.
    errors: HashMap<String, (String, String)>,
    allowance: Allowance,
}

impl BuildReader {
    pub fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(heading) = line.strip_prefix("# ") {
            let words = heading.trim_matches(['[', ']']).rsplit('[').next();
            self.package = words.map(|package| package.trim_end_matches(".test").to_owned());
        } else if let Some(found) = UNBUILT.captures(line) {
            let (file, message) = self.errors.remove(&found[1]).unzip();
            tally.add_run(RUNNER, true);
            tally.add(&found[1], file.as_deref(), Verdict::Failed, message.as_deref().unwrap_or("it does not compile"));
        } else if let Some(package) = self.package.take()
            && let Some(found) = COMPILER_ERROR.captures(line)
            && self.allowance.admits(package.len() + line.len())
        {
            self.errors.entry(package).or_insert((found[1].to_owned(), found[2].to_owned()));
        }
    }
}

/// What the script kept of one test binary's run: its folder, its verbose output and its exit code.
#[derive(Default)]
struct Log {
    folder: Option<String>,
    tests: BTreeMap<String, (Option<Verdict>, String)>,
    current: String,
    has_last_word: bool,
    has_failed: bool,
    panic: String,
    allowance: Allowance,
}

impl Log {
    fn read(&mut self, line: String) {
        let short = |text: &str| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
        if self.folder.is_none() {
            self.folder = Some(line);
        } else if let Some(found) = STEP.captures(&line) {
            found[2].clone_into(&mut self.current);
            if &found[1] == "RUN" && self.allowance.admits(line.len() + MAX_MESSAGE_BYTES) {
                self.tests.entry(self.current.clone()).or_default();
                self.has_last_word = false;
            }
        } else if let Some(found) = RESULT.captures(&line) {
            let verdict = match &found[1] {
                "PASS" => Verdict::Passed,
                "FAIL" => Verdict::Failed,
                _ => Verdict::Skipped,
            };
            // With `-count`, one failure decides.
            if let Some(test) = self.tests.get_mut(&found[2]).filter(|test| test.0 != Some(Verdict::Failed)) {
                test.0 = Some(verdict);
            }
        } else if let Some(found) = LOGGED.captures(&line) {
            if let Some((test, text)) = self.tests.get_mut(&self.current).zip(found.get(1).or(found.get(2))) {
                test.1 = short(text.as_str());
            }
        } else if line.starts_with("panic: ") && self.panic.is_empty() {
            self.panic = short(&line);
        } else if let Some(code) = line.strip_prefix("woodward: exit ") {
            self.has_failed = code != "0";
        } else {
            self.has_last_word |= line.ends_with("PASS") || line == "FAIL";
        }
    }

    fn finish(mut self, worktree: &Path, tally: &mut Tally) {
        let folder = mem::take(&mut self.folder).unwrap_or_default();
        let Some(folder) = tally.relative(&folder) else { return };
        let files = files_of_tests(worktree, folder);
        let is_whole = self.has_last_word && self.tests.values().all(|test| test.0.is_some());
        tally.add_run(RUNNER, is_whole && !self.allowance.is_spent());
        let unended = if self.has_failed { Verdict::Failed } else { Verdict::Skipped };
        if self.has_failed && self.tests.values().all(|test| test.0.unwrap_or(unended) != Verdict::Failed) {
            tally.add(&format!("./{folder}"), None, Verdict::Failed, &self.panic);
        }
        for (path, (verdict, message)) in &self.tests {
            let name = if folder.is_empty() { path.clone() } else { format!("{folder}::{path}") };
            let file = path.split('/').next().and_then(|function| files.get(function));
            let has_panicked = !self.panic.is_empty() && (*path == self.current || message.is_empty());
            let message = if has_panicked { &self.panic } else { message };
            tally.add(&name, file.map(String::as_str), verdict.unwrap_or(unended), message);
        }
    }
}

pub(super) fn read_logs(scratch: &Scratch, worktree: &Path, tally: &mut Tally) {
    scratch.read_each("go-log.", |file| {
        let mut log = Log::default();
        read_lines(file, |line| log.read(plain(line)));
        log.finish(worktree, tally);
    });
}

/// Returns the file of each test function in a package.
fn files_of_tests(worktree: &Path, folder: &str) -> HashMap<String, String> {
    let (mut files, mut allowance) = (HashMap::new(), Allowance::default());
    let entries = fs::read_dir(worktree.join(folder)).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().ends_with("_test.go")) {
        let file = Path::new(folder).join(entry.file_name()).to_string_lossy().into_owned();
        for found in FUNCTION.captures_iter(&source_text(&entry.path())) {
            if allowance.admits(found[1].len() + file.len()) {
                files.insert(found[1].to_owned(), file.clone());
            }
        }
    }
    files
}
