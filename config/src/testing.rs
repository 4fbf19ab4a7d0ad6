//! The settings' `[tests]` section.

use std::path::{Path, PathBuf};

use woodward_proto::{ChangedTests, TestPolicy};

use crate::{
    path::resolve,
    reader::{TomlField, TomlTable},
};

/// With more runs than these, a test that mostly fails would pass.
const MAX_RERUNS: u32 = 10;
const CHANGED: [(&str, ChangedTests); 2] = [("ask", ChangedTests::Ask), ("review", ChangedTests::Review)];

/// Reads the section, and returns its rules and the folder of the hidden tests.
pub(crate) fn read(table: &mut TomlTable, root: &Path, has_sandbox: bool) -> (TestPolicy, Option<PathBuf>) {
    let default = TestPolicy::default();
    let changed = table.read("changed", |field| field.choice(&CHANGED)).unwrap_or(default.changed);
    let files = table.read("files", TomlField::patterns).unwrap_or_default();
    let hidden = table.read("hidden", |field| read_hidden(field, root, has_sandbox));
    let reruns = table.read("reruns", |field| field.up_to(MAX_RERUNS)).unwrap_or(default.reruns);
    (TestPolicy { changed, files, has_hidden: hidden.is_some(), reruns }, hidden)
}

fn read_hidden(field: &TomlField, root: &Path, has_sandbox: bool) -> Option<PathBuf> {
    let text = field.text()?;
    let found =
        (!text.contains(['*', '$'])).then(|| resolve(root, text.trim())).ok_or("nothing is expanded here but `~/`");
    let folder = field.accept(found, "name one folder, such as \"../acceptance\"")?;
    if !has_sandbox {
        let hint = "remove `mode` under [sandbox], so that agents cannot read them";
        field.warn("the sandbox is off, so nothing hides the tests in `tests.hidden`", hint);
    }
    Some(folder)
}
