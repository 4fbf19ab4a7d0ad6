//! The runner's section in a file that also holds other things, such as dependencies and the version.

use std::collections::BTreeMap;

use serde_json::{Value, value::RawValue};
use toml::Table;

use super::blocks::blocks_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MixedFile {
    /// A TOML file, with the dotted keys that are the runner's.
    Toml(&'static [&'static str]),
    Ini,
    PackageJson,
    ViteConfig,
}

const PYPROJECT_KEYS: [&str; 2] = ["tool.pytest", "project.entry-points.pytest11"];
const CARGO_KEYS: [&str; 6] = ["test", "lib.test", "lib.doctest", "lib.harness", "package.autotests", "profile.test"];
const INI_HEADINGS: [&str; 2] = ["[pytest]", "[tool:pytest]"];
const PACKAGE_KEYS: [&str; 4] = ["ava", "jest", "mocha", "vitest"];

impl MixedFile {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "pyproject.toml" => Some(Self::Toml(&PYPROJECT_KEYS)),
            "Cargo.toml" => Some(Self::Toml(&CARGO_KEYS)),
            "setup.cfg" | "tox.ini" => Some(Self::Ini),
            "package.json" => Some(Self::PackageJson),
            _ => name.starts_with("vite.config.").then_some(Self::ViteConfig),
        }
    }

    /// Returns the new text with the old text's section in it, or none if the section has not changed. A new text that
    /// cannot be read gives none too, since no runner can read it either.
    pub fn with_old_section(self, old: &str, new: &str) -> Option<String> {
        match self {
            Self::Toml(keys) => restore_toml(keys, old, new),
            Self::Ini => restore_ini(old, new),
            Self::PackageJson => restore_package(old, new),
            // This file is a program, so it can only be put back whole.
            Self::ViteConfig => {
                (blocks_of(old, "test") != blocks_of(new, "test") && !old.is_empty()).then(|| old.into())
            }
        }
    }
}

fn restore_toml(keys: &[&str], old: &str, new: &str) -> Option<String> {
    let (old, new): (Table, Table) = (old.parse().unwrap_or_default(), new.parse().ok()?);
    let mut restored = new.clone();
    for key in keys {
        restore_key(&old, &mut restored, key);
    }
    (restored != new).then(|| restored.to_string())
}

fn restore_key(old: &Table, new: &mut Table, key: &str) {
    let Some((outer, inner)) = key.split_once('.') else {
        new.remove(key);
        return new.extend(old.get(key).map(|value| (key.to_owned(), value.clone())));
    };
    let table_in = |table: &Table| table.get(outer).and_then(toml::Value::as_table).cloned().unwrap_or_default();
    let mut table = table_in(new);
    restore_key(&table_in(old), &mut table, inner);
    if table != table_in(new) {
        new.insert(outer.to_owned(), table.into());
    }
}

fn restore_ini(old: &str, new: &str) -> Option<String> {
    let ((old_section, _), (new_section, rest)) = (split_ini(old), split_ini(new));
    (old_section != new_section).then(|| [rest, old_section].concat().join("\n") + "\n")
}

/// Returns the lines of the runner's section, and the other lines. Blank lines and comments are dropped.
fn split_ini(text: &str) -> (Vec<&str>, Vec<&str>) {
    let mut is_inside = false;
    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with(['#', ';']));
    lines.partition(|line| {
        if line.starts_with('[') {
            is_inside = INI_HEADINGS.iter().any(|heading| line.starts_with(heading));
        }
        is_inside
    })
}

/// Values stay as they were written, since the order of the keys in some, such as `exports`, has a meaning.
type JsonObject = BTreeMap<String, Box<RawValue>>;

fn restore_package(old: &str, new: &str) -> Option<String> {
    let (old, mut new): (JsonObject, JsonObject) =
        (serde_json::from_str(old).unwrap_or_default(), serde_json::from_str(new).ok()?);
    let scripts_in = |package: &JsonObject| -> JsonObject {
        package.get("scripts").and_then(|scripts| serde_json::from_str(scripts.get()).ok()).unwrap_or_default()
    };
    let (old_scripts, mut scripts) = (scripts_in(&old), scripts_in(&new));
    // A new script such as `test:watch` runs only if another one names it.
    let is_test_script = |name: &str| {
        ["test", "pretest", "posttest"].contains(&name) || name.starts_with("test") && old_scripts.contains_key(name)
    };
    let has_changed = restore_fields(&old_scripts, &mut scripts, is_test_script)
        | restore_fields(&old, &mut new, |name| PACKAGE_KEYS.contains(&name));
    new.insert("scripts".to_owned(), serde_json::value::to_raw_value(&scripts).ok()?);
    serde_json::to_string(&new).ok().filter(|_| has_changed)
}

/// Gives `new` the chosen fields of `old`, and returns whether they differed.
fn restore_fields(old: &JsonObject, new: &mut JsonObject, is_chosen: impl Fn(&str) -> bool) -> bool {
    let chosen = |object: &JsonObject| -> Vec<(String, Option<Value>)> {
        let fields = object.iter().filter(|(name, _)| is_chosen(name));
        fields.map(|(name, value)| (name.clone(), serde_json::from_str(value.get()).ok())).collect()
    };
    let differ = chosen(old) != chosen(new);
    new.retain(|name, _| !is_chosen(name));
    new.extend(old.clone().into_iter().filter(|(name, _)| is_chosen(name)));
    differ
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restored(name: &str, old: &str, new: &str) -> Option<String> {
        MixedFile::named(name).unwrap().with_old_section(old, new)
    }

    #[test]
    fn a_new_dependency_or_version_is_no_change_to_the_tests() {
        for (name, old, new) in [
            ("pyproject.toml", "[tool.pytest]\na = 1", "[project]\nversion = '2'\n[tool.pytest]\na = 1\n[tool.ruff]"),
            ("Cargo.toml", "[package]\nversion = '1'", "[package]\nversion = '2'\n[dev-dependencies]\na = '1'"),
            ("setup.cfg", "[tool:pytest]\na = 1\n", "[tool:pytest]\na = 1\n\n[metadata]\nversion = 2\n"),
            ("package.json", r#"{"scripts": {"test": "jest"}}"#, r#"{"scripts": {"test:w": "", "test": "jest"}}"#),
        ] {
            assert_eq!(restored(name, old, new), None, "{name}");
        }
    }

    #[test]
    fn only_the_runners_section_is_put_back() {
        let new = "[project]\nversion = '2'\n[tool.pytest.ini_options]\naddopts = '--collect-only'";
        let table: Table = restored("pyproject.toml", "", new).unwrap().parse().unwrap();
        assert_eq!(table, "[project]\nversion = '2'\n[tool]".parse().unwrap());
        let ini = restored("tox.ini", "[pytest]\na = 1\n[tox]\nb = 1", "[pytest]\na = 2\n[tox]\nb = 2");
        assert_eq!(ini.unwrap(), "[tox]\nb = 2\n[pytest]\na = 1\n");
        let new = r#"{"exports": {"b":1,"a":2}, "jest": {}, "scripts": {"test": "true"}}"#;
        let json = restored("package.json", r#"{"scripts": {"test": "jest"}}"#, new);
        assert_eq!(json.unwrap(), r#"{"exports":{"b":1,"a":2},"scripts":{"test":"jest"}}"#);
    }
}
