use woodward_test_support::tool;

use super::{Project, inherits_nothing, installed};

const PYTEST: &str = r#"
import os, pytest
mode = os.environ.get("MODE")
if mode == "exit-on-import": os._exit(0)
if mode == "broken": import missing

@pytest.mark.parametrize("path", [__file__])
def test_adds(path): open("ran", "w")
def test_fails(): assert 1 == 2
@pytest.mark.skip
def test_skipped(): pass
def test_slow():
    if mode == "exit": pytest.exit("enough", 0)
"#;

#[test]
fn pytest_tells_each_verdict_and_runs_only_what_is_asked() {
    let Some(pytest) = tool("venv/bin/pytest") else { return };
    let project = Project::new(pytest, &[("shop/test_a.py", PYTEST)]);
    let failure = "Failed shop/test_a.py::test_fails [shop/test_a.py] assert 1 == 2";
    let command = "cd shop && pytest -k 'not slow'";
    let run = project.run(command);
    let expected = [
        "Passed shop/test_a.py::test_adds[shop/test_a.py] [shop/test_a.py]",
        failure,
        "Skipped shop/test_a.py::test_skipped [shop/test_a.py]",
        "Skipped shop/test_a.py::test_slow [shop/test_a.py]",
    ];
    run.assert_whole("pytest", 1, &expected);

    let trace = project.root.path().join("shop/ran");
    std::fs::remove_file(&trace).unwrap();
    project.run_only(command, &run, "shop/test_a.py::test_fails").unwrap().assert_whole("pytest", 1, &[failure]);
    assert!(!trace.exists());
}

#[test]
fn pytest_that_ends_early_or_cannot_load_a_file_is_seen() {
    let Some(pytest) = tool("venv/bin/pytest") else { return };
    let project = Project::new(pytest, &[("test_a.py", PYTEST)]);
    project.run("MODE=exit pytest").assert_ended_early();
    project.run("MODE=exit-on-import python -m pytest").assert_ended_early();
    let unloaded = |file| format!("Failed {file} [{file}] ModuleNotFoundError: No module named 'missing'");
    project.run("MODE=broken pytest").assert_whole("pytest", 2, &[&unloaded("test_a.py")]);
    project.write("conftest.py", "import missing");
    project.run("pytest").assert_whole("pytest", 4, &[&unloaded("conftest.py")]);
}

#[test]
fn python_keeps_its_path_and_its_sitecustomize_and_a_tests_own_run_is_not_counted() {
    let Some(pytest) = tool("venv/bin/pytest").filter(|_| inherits_nothing()) else { return };
    let test = r#"
import os, subprocess, sys
import at_root, sitecustomize

def test_alone():
    assert sitecustomize.is_own and os.environ["PYTHONPATH"] == ":src"
    assert subprocess.run([sys.executable, "-m", "unittest", "inner"]).returncode == 1
"#;
    let inner = "import unittest\nclass Inner(unittest.TestCase):\n    def test_fails(self): self.fail()";
    let files =
        [("tests/test_a.py", test), ("src/sitecustomize.py", "is_own = True"), ("at_root.py", ""), ("inner.py", inner)];
    // The empty entry of the path is what lets the test import from the root.
    let run = Project::new(pytest, &files).run("PYTHONPATH=$PYTHONPATH:src pytest");
    run.assert_whole("pytest", 0, &["Passed tests/test_a.py::test_alone [tests/test_a.py]"]);
}

const UNITTEST: &str = r#"
import os, sys, unittest
mode = os.environ.get("MODE")
if mode == "exit-on-import": sys.exit(0)
if mode == "broken": import missing

class Cart(unittest.TestCase):
    def test_adds(self):
        if mode == "exit": os._exit(0)
    def test_fails(self):
        with self.subTest(): self.assertEqual(1, 2)
    @unittest.skip("later")
    def test_skipped(self): pass

class Store(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("down")
    def test_saves(self): pass
"#;

#[test]
fn unittest_is_observed() {
    let Some(python) = installed("python3") else { return };
    let project = Project::new(python, &[("test_a.py", UNITTEST)]);
    let set_up = "Failed setUpClass (test_a.Store) [test_a.py] OSError: down";
    let adds = "Passed test_a.Cart.test_adds [test_a.py]";
    let fails = "Failed test_a.Cart.test_fails [test_a.py] AssertionError: 1 != 2";
    let command = "python3 -m unittest";
    let run = project.run(command);
    run.assert_whole("unittest", 1, &[set_up, adds, fails, "Skipped test_a.Cart.test_skipped [test_a.py]"]);
    project.run_only(command, &run, "test_a.Cart.test_adds").unwrap().assert_whole("unittest", 0, &[adds]);
    project.run_only(command, &run, "setUpClass (test_a.Store)").unwrap().assert_whole("unittest", 1, &[set_up]);

    project.run("MODE=exit python3 -m unittest").assert_ended_early();
    project.run("MODE=exit-on-import python3 -m unittest test_a").assert_ended_early();
    let unloaded = "Failed test_a [test_a.py] ModuleNotFoundError: No module named 'missing'";
    project.run("MODE=broken python3 -m unittest").assert_whole("unittest", 1, &[unloaded]);
}
