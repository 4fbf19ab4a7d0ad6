//! Runs the real runners on tiny projects. A variable in the command, most often `MODE`, makes a project misbehave.

mod go;
mod javascript;
mod python;
mod rust;

use std::{env, ffi::OsString, fs, path::PathBuf, process::Command};

use tempfile::TempDir;
use woodward_proto::TestCase;
use woodward_test_support::skip;

use super::{Inventory, Observer, Verdict, tally::Tally};

struct Project {
    root: TempDir,
    path: OsString,
}

struct Run {
    code: i32,
    output: String,
    inventory: Option<Inventory>,
}

/// Returns a program on the path, or says that the test is skipped.
fn installed(program: &str) -> Option<PathBuf> {
    which::which(program).inspect_err(|_| skip(&format!("{program} is not on PATH"))).ok()
}

/// Returns whether this process has none of the hooks' variables, or says that the test is skipped.
fn inherits_nothing() -> bool {
    let set = ["PYTHONPATH", "NODE_OPTIONS", "GOFLAGS"].into_iter().find(|name| env::var_os(name).is_some());
    set.inspect(|name| skip(&format!("{name} is set"))).is_none()
}

impl Project {
    /// Makes a project whose commands find `program` and its neighbours first.
    fn new(program: PathBuf, files: &[(&str, &str)]) -> Self {
        let inherited = env::var_os("PATH").unwrap();
        let folders = [program.parent().unwrap().to_owned()].into_iter().chain(env::split_paths(&inherited));
        let project = Self { root: TempDir::new().unwrap(), path: env::join_paths(folders).unwrap() };
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn run(&self, command: &str) -> Run {
        self.observe(command, None).unwrap()
    }

    /// Runs the command again for one of the tests that an earlier run found.
    fn run_only(&self, command: &str, earlier: &Run, name: &str) -> Option<Run> {
        let inventory = earlier.inventory.as_ref().unwrap();
        let test = inventory.tests.iter().find(|test| test.case.name == name).unwrap();
        self.observe(command, Some((inventory, std::slice::from_ref(&test.case))))
    }

    fn observe(&self, command: &str, only: Option<(&Inventory, &[TestCase])>) -> Option<Run> {
        let scratch = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
        let mut observer = Observer::new(command, self.root.path(), scratch.path(), only).unwrap()?;
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("exec 2>&1\n{}", observer.command())]).current_dir(self.root.path());
        // The settings of the run that this test is part of must not reach the project's.
        let is_outer = |name: &String| {
            ["CARGO_BUILD", "CARGO_TARGET", "NEXTEST", "RUSTC_", "RUST_"].iter().any(|start| name.starts_with(start))
        };
        for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_outer) {
            shell.env_remove(name);
        }
        let output = shell.env("PATH", &self.path).envs(observer.variables()).output().unwrap();
        observer.on_output(&output.stdout);
        let (code, output) = (output.status.code().unwrap(), String::from_utf8_lossy(&output.stdout).into_owned());
        Some(Run { code, output, inventory: observer.finish() })
    }
}

impl Run {
    /// Checks that the runner finished with these tests, each as `Verdict name [file] message`.
    #[track_caller]
    fn assert_whole(&self, runner: &str, code: i32, expected: &[&str]) {
        let inventory = self.inventory.as_ref().unwrap_or_else(|| panic!("no runner was seen in:\n{}", self.output));
        let lines = inventory.tests.iter().map(|test| {
            let TestCase { name, file, message } = &test.case;
            format!("{:?} {name} [{}] {message}", test.verdict, file.as_deref().unwrap_or("")).trim_end().to_owned()
        });
        assert_eq!(Vec::from_iter(lines), expected, "{}", self.output);
        assert_eq!((&*inventory.runner, inventory.is_whole, self.code), (runner, true, code), "{}", self.output);
    }

    #[track_caller]
    fn assert_ended_early(&self) {
        let is_whole = self.inventory.as_ref().map(|inventory| inventory.is_whole);
        assert_eq!((self.code, is_whole), (0, Some(false)), "{}", self.output);
    }

    #[track_caller]
    fn assert_passed_unobserved(&self) {
        assert_eq!((self.code, &self.inventory), (0, &None), "{}", self.output);
    }
}

#[test]
fn an_unknown_runner_gives_no_inventory() {
    Project::new("/bin/sh".into(), &[]).run("echo 'ok 1 - adds'; echo '3 passed'").assert_passed_unobserved();
}

#[test]
fn a_command_that_gives_a_variable_its_default_finds_it_unset() {
    let Some(make) = installed("make").filter(|_| inherits_nothing()) else { return };
    let recipes = "export PYTHONPATH ?= src\nGOFLAGS := -v\ntest:\n\t@echo $$PYTHONPATH $${GOFLAGS-unexported}\n";
    let project = Project::new(make, &[("Makefile", recipes), ("ci/test.sh", "echo ${NODE_OPTIONS:---no-warnings}")]);
    assert_eq!(project.run("make -s test && sh ci/test.sh").output, "src unexported\n--no-warnings\n");
}

#[test]
fn names_lose_what_differs_between_runs_and_stay_unique() {
    let mut tally = Tally::new("/home/shop".as_ref());
    tally.add_run("pytest", true);
    tally.add("at[<Cart at 0x7f3a2c1b9d50>]", None, Verdict::Failed, "");
    tally.add("at[<Cart at 0x7f3a2c1b0000>]", None, Verdict::Passed, "");
    tally.add("reads[/home/shop/a.csv-/tmp/pytest-3/b]", None, Verdict::Passed, "");
    tally.add("tests/tmp/test_a.py::adds", None, Verdict::Passed, "");
    let tests = tally.finish().unwrap().tests;
    assert_eq!(
        Vec::from_iter(tests.iter().map(|test| (&*test.case.name, test.verdict))),
        [
            ("at[<Cart at <address>>]", Verdict::Passed),
            ("at[<Cart at <address>>] (#2)", Verdict::Failed),
            ("reads[a.csv-<temp>]", Verdict::Passed),
            ("tests/tmp/test_a.py::adds", Verdict::Passed),
        ]
    );
}
