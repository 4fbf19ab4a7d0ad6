//! What a command in a worktree may touch.

use std::{fs, path::PathBuf};

use woodward_process::sandbox::{Sandbox, variables::mentions_login};
use woodward_proto::Slot;

use super::SlotLocation;
use crate::{
    GitError, Result,
    command::lossy,
    config::{Config, ConfigEntry},
};

/// These filters are installed programs that run nothing from the tree, and need the user's logins and stores.
const TRUSTED_FILTERS: [&str; 2] = ["git-crypt", "git-lfs"];
/// No machine runs more checks at once.
const MAX_HIDDEN_SLOTS: u32 = 256;

impl SlotLocation {
    /// Returns the slot's sandbox, or none where the user has turned the sandbox off.
    pub fn sandbox(&self) -> Option<Sandbox> {
        let mut sandbox = Sandbox::from_settings(self.site.sandbox.clone()?);
        // A remote's address may have a token in it.
        let config = self.repo.common_dir().join("config");
        let holds_login = fs::read(&config).is_ok_and(|bytes| mentions_login(&lossy(&bytes)));
        sandbox.hide.extend(holds_login.then_some(config));
        if let Some(hidden_tests) = &self.site.hidden_tests {
            sandbox.hide.push(hidden_tests.clone());
            sandbox.hide.extend(self.places_of_checks());
        }
        sandbox.write.extend([self.path.clone(), self.private_git_dir()]);
        Some(sandbox)
    }

    /// Returns what to hide so that no slot of checks can be read, since each may hold hidden tests or what was built
    /// from them. A command can always read its own slot.
    fn places_of_checks(&self) -> Vec<PathBuf> {
        let folder = self.path.with_file_name("");
        if !self.repo.common_dir().canonicalize().is_ok_and(|git_dir| git_dir.starts_with(&folder)) {
            return vec![folder];
        }
        // The repository must stay readable. Landlock hides whatever is later made beside a hidden file, such as the lock.
        let slots = (0..MAX_HIDDEN_SLOTS).map(|number| folder.join(Slot::Check(number).to_string()));
        slots.flat_map(|slot| [slot.with_extension("git"), slot]).chain([self.lock_file()]).collect()
    }

    /// Returns the settings that have git start the user's filters in the sandbox. A filter may name a script in the
    /// worktree, which an agent can rewrite.
    pub(super) fn confined_filters(&self, config: &Config) -> Result<Vec<String>> {
        let needs_sandbox = |ConfigEntry { key, value, .. }: &&ConfigEntry| {
            let is_filter = [".clean", ".process", ".smudge"].iter().any(|name| key.ends_with(name));
            key.starts_with("filter.") && is_filter && config.get(key) == Some(value) && !is_trusted(value)
        };
        let filters: Vec<_> = config.0.iter().filter(needs_sandbox).collect();
        let Some(mut sandbox) = filters.first().and_then(|_| self.sandbox()) else { return Ok(Vec::new()) };
        // A filter may keep its key in the settings.
        sandbox.read.push(self.repo.common_dir().join("config"));
        let json = serde_json::to_string(&sandbox).map_err(|error| GitError::Start(error.into()))?;
        let program = woodward_process::own_program();
        let confined = |ConfigEntry { key, value, .. }: &ConfigEntry| {
            let line = shlex::try_join([&*program, "confine", &json, "sh", "-c", &value.replace("%f", "\"$0\"")]);
            let line = line.map_err(|error| GitError::Unexpected(error.to_string()))?;
            // Git puts the file's name in place of `%f`, in all but a long-running filter.
            Ok(match key.ends_with(".process") {
                true => format!("{key}={line}"),
                false => format!("{key}={} %f", line.replace('%', "%%")),
            })
        };
        filters.into_iter().map(confined).collect()
    }
}

fn is_trusted(filter: &str) -> bool {
    let words = shlex::split(filter).unwrap_or_default();
    match words.as_slice() {
        [] => filter.is_empty(),
        [git, lfs, ..] if git == "git" && lfs == "lfs" => true,
        [program, ..] => TRUSTED_FILTERS.iter().any(|name| {
            program == name
                || program.starts_with('/') && program.strip_suffix(name).is_some_and(|rest| rest.ends_with('/'))
        }),
    }
}
