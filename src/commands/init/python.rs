//! Recognises a Python project, and gives each of its worktrees an environment of its own in `.venv`.
//!
//! The user's environment would not do: an editable install there imports the user's checkout, whatever the worktree
//! holds.

use std::fs;

use toml::{Table, Value};

use super::stack::{Root, Stack};
use crate::render::text::shell_word;

const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const REQUIREMENTS: [&str; 2] = ["requirements.txt", "requirements/base.txt"];
/// The first that exists is taken.
const TEST_REQUIREMENTS: [&str; 10] = [
    "requirements-test.txt",
    "requirements_test.txt",
    "test-requirements.txt",
    "tests/requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements/dev.txt",
];
/// What projects call the extra or the group that their tests need. The first that exists is taken.
const TEST_GROUPS: [&str; 4] = ["test", "tests", "testing", "dev"];
const PYTHON: &str = ".venv/bin/python";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Installer {
    Pip,
    Poetry,
    Uv,
}

pub(super) fn recognise(stack: &mut Stack, root: Root) {
    let test_folder = ["tests", "test"].into_iter().find(|folder| python_files_in(root, folder).next().is_some());
    let all_manifests = MANIFESTS.into_iter().chain(REQUIREMENTS).chain(TEST_REQUIREMENTS);
    let manifests: Vec<_> = all_manifests.filter(|name| root.has(name)).collect();
    // Projects in other languages keep a few Python scripts too.
    if manifests.is_empty() && (test_folder.is_none() || !stack.names.is_empty()) {
        return;
    }
    // unittest would find none of these tests, and pass.
    let needs_pytest =
        |line: &str| ["def test", "import pytest", "from pytest"].iter().any(|start| line.starts_with(start));
    let mut test_files = test_folder.into_iter().flat_map(|folder| python_files_in(root, folder));
    let uses_pytest =
        ["pytest.ini", ".pytest.ini", "conftest.py", "tests/conftest.py"].iter().any(|name| root.has(name))
            || test_files.any(|name| root.text(&name).lines().any(needs_pytest))
            || manifests.iter().chain(&["tox.ini"]).any(|name| root.text(name).contains("pytest"));

    let python = if manifests.is_empty() { "python3" } else { PYTHON };
    if !manifests.is_empty() {
        let installer = installer(root, |program| which::which(program).is_ok());
        stack.setup.extend(setup(root, installer, uses_pytest));
    }
    stack.names.push("Python");
    stack.checks.push(match test_folder {
        _ if uses_pytest => format!("{python} -m pytest"),
        Some(folder) if !root.has(&format!("{folder}/__init__.py")) => {
            format!("{python} -m unittest discover -s {folder}")
        }
        _ => format!("{python} -m unittest"),
    });
    stack.open(["tests/", "**/test_*.py"]);
    stack.open(manifests.into_iter().chain(["uv.lock", "poetry.lock"].into_iter().filter(|name| root.has(name))));
}

fn python_files_in(root: Root, folder: &str) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(root.0.join(folder)).into_iter().flatten().flatten();
    let names = entries.map(move |entry| format!("{folder}/{}", entry.file_name().to_string_lossy()));
    names.filter(|name| name.ends_with(".py"))
}

/// Finds the tool that installs the project. pip installs the projects of the other two as well, only not from their
/// lock files.
fn installer(root: Root, is_installed: impl Fn(&str) -> bool) -> Installer {
    let is_poetrys = root.has("poetry.lock") || root.text("pyproject.toml").contains("[tool.poetry");
    match () {
        () if root.has("uv.lock") && is_installed("uv") => Installer::Uv,
        () if is_poetrys && is_installed("poetry") => Installer::Poetry,
        () => Installer::Pip,
    }
}

fn setup(root: Root, installer: Installer, uses_pytest: bool) -> Vec<String> {
    let project = Value::Table(root.text("pyproject.toml").parse::<Table>().unwrap_or_default());
    let at = |path: &[&str]| path.iter().try_fold(&project, |value, key| value.get(key));
    let named_in =
        |path: &[&str]| TEST_GROUPS.into_iter().find(|name| at(path).is_some_and(|all| all.get(name).is_some()));
    let (group, extra) = (named_in(&["dependency-groups"]), named_in(&["project", "optional-dependencies"]));
    let option = |name: &str, value: Option<&str>| value.map(|value| format!(" {name} {value}")).unwrap_or_default();
    let lacks_pytest = |lock_file| uses_pytest && !root.text(lock_file).contains("name = \"pytest\"");
    match installer {
        Installer::Uv => {
            let members = if at(&["tool", "uv", "workspace"]).is_some() { " --all-packages" } else { "" };
            let sync = format!("uv sync{members}{}{}", option("--group", group), option("--extra", extra));
            [sync].into_iter().chain(lacks_pytest("uv.lock").then(|| "uv pip install pytest".to_owned())).collect()
        }
        Installer::Poetry => {
            let group = named_in(&["tool", "poetry", "group"]).or(group);
            let extra = extra.or(named_in(&["tool", "poetry", "extras"]));
            // Poetry installs into whichever environment is active, and otherwise into one outside the project.
            let install = format!(
                "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true \
                 poetry install{}{}",
                option("--with", group),
                option("--extras", extra)
            );
            let is_missing = lacks_pytest("poetry.lock") && !root.text("pyproject.toml").contains("\npytest");
            [install].into_iter().chain(is_missing.then(|| format!("{PYTHON} -m pip install pytest"))).collect()
        }
        Installer::Pip => {
            let is_package = root.has("setup.py")
                || at(&["build-system"]).is_some() && at(&["tool", "poetry", "package-mode"]) != Some(&false.into())
                || at(&["project"]).is_some() && (root.has("src") || root.has("setup.cfg"));
            let mut wanted = Vec::new();
            if is_package {
                let old_style = root.text("setup.py") + &root.text("setup.cfg");
                let extra = extra.or_else(|| extra_of_setuptools(&old_style));
                wanted.push(extra.map_or("-e .".to_owned(), |extra| format!("-e '.[{extra}]'")));
            } else {
                // An application has dependencies, and nothing of its own to install.
                wanted.extend(texts(at(&["project", "dependencies"])));
                wanted.extend(texts(extra.and_then(|extra| at(&["project", "optional-dependencies", extra]))));
            }
            let lists = [&REQUIREMENTS[..], &TEST_REQUIREMENTS].map(|names| names.iter().find(|name| root.has(name)));
            wanted.extend(lists.into_iter().flatten().map(|name| format!("-r {name}")));
            let pip = format!("{PYTHON} -m pip install --quiet");
            // A new environment's pip may be older than `--group`.
            let upgrade = group.map(|_| format!("{pip} 'pip>=25.1'"));
            wanted.extend(group.map(|group| format!("--group {group}")));
            wanted.extend(uses_pytest.then(|| "pytest".to_owned()));
            let settings = ["pyproject.toml", "setup.cfg", "pytest.ini", ".pytest.ini"].map(|name| root.text(name));
            wanted.extend(settings.iter().any(|text| text.contains("--cov")).then(|| "pytest-cov".to_owned()));
            let install = (!wanted.is_empty()).then(|| format!("{pip} {}", wanted.join(" ")));
            ["python3 -m venv .venv".to_owned()].into_iter().chain(upgrade).chain(install).collect()
        }
    }
}

fn texts(list: Option<&Value>) -> impl Iterator<Item = String> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).map(shell_word)
}

/// Finds the extra that the tests need. setup.py is a program, so this is a guess. pip only warns of an extra that does
/// not exist.
fn extra_of_setuptools(text: &str) -> Option<&'static str> {
    let (_, extras) = text.split_once("extras_require")?;
    let keys = |name: &str| [format!("\"{name}\":"), format!("'{name}':"), format!("\n{name} =")];
    TEST_GROUPS.into_iter().find(|name| keys(name).iter().any(|key| extras.contains(key)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_installer_is_told_what_the_tests_need() {
        let package = "[build-system]\n[project.optional-dependencies]\ndocs = []\ntest = []\n";
        let grouped = "[project]\ndependencies = ['attrs>=22']\n[dependency-groups]\ndev = []\ntests = []\n";
        let locked = "name = \"pytest\"";
        let poetry = "[tool.poetry.group.test]\noptional = true\n";
        for (files, has_tools, last_command_ends) in [
            (&[("pyproject.toml", package)][..], true, "pip install --quiet -e '.[test]' pytest"),
            (&[("pyproject.toml", grouped)], true, "--quiet 'attrs>=22' --group tests pytest"),
            (&[("setup.py", "extras_require={'dev': []}")], true, "--quiet -e '.[dev]' pytest"),
            (&[("requirements.txt", ""), ("tests/requirements.txt", "")], true, "txt -r tests/requirements.txt pytest"),
            (&[("pyproject.toml", grouped), ("uv.lock", locked)], true, "uv sync --group tests"),
            (&[("pyproject.toml", package), ("uv.lock", "")], true, "uv pip install pytest"),
            (&[("pyproject.toml", package), ("uv.lock", locked)], false, "-e '.[test]' pytest"),
            (
                &[("pyproject.toml", poetry), ("poetry.lock", locked)],
                true,
                "IN_PROJECT=true poetry install --with test",
            ),
        ] {
            let folder = tempfile::tempdir().unwrap();
            fs::create_dir(folder.path().join("tests")).unwrap();
            files.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
            let root = Root(folder.path());
            let setup = setup(root, installer(root, |_| has_tools), true);
            assert!(setup.last().unwrap().ends_with(last_command_ends), "{files:?}: {setup:?}");
        }
    }
}
