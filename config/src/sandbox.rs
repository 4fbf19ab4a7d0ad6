//! The settings' `[sandbox]` section.

use std::path::Path;

use woodward_proto::SandboxSettings;

use crate::{
    path::resolve,
    reader::{TomlField, TomlTable},
};

/// Reads the section, and returns none if the sandbox is turned off.
pub(crate) fn read(table: &mut TomlTable, root: &Path) -> Option<SandboxSettings> {
    let is_on = table.read("mode", |field| field.choice(&[("on", true), ("off", false)])).unwrap_or(true);
    let location = |field: &TomlField| {
        let text = field.text()?;
        let text = if text.trim() == "~" { "~/" } else { text.trim() };
        let found =
            (!text.contains(['*', '$'])).then(|| resolve(root, text)).ok_or("nothing is expanded here but `~/`");
        field.accept(found, "name a file or a folder, such as \"~/.cache/my-tool\"")
    };
    let variable = |field: &TomlField| {
        let name = field.text()?.trim().to_owned();
        let found = (!name.contains(['=', '*', '$', ' '])).then_some(name).ok_or("this is not the name of a variable");
        field.accept(found, "write its name alone, such as \"DATABASE_URL\"")
    };
    let settings = SandboxSettings {
        write: table.read("write", |field| field.list(location)).unwrap_or_default(),
        read: table.read("read", |field| field.list(location)).unwrap_or_default(),
        env: table.read("env", |field| field.list(variable)).unwrap_or_default(),
        hide: Vec::new(),
    };
    is_on.then_some(settings)
}
