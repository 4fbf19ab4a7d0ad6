//! Whose files count: the checkout's while it is on the target, and the target's own while it is not.

use std::path::Path;

use tempfile::TempDir;
use woodward_config::{Loaded, Settings, own_program, with_program_in};
use woodward_git::{MIRROR, Repo};
use woodward_proto::{AgentSpec, Problem, SETTINGS_FILE};

use crate::{
    error::{Error, IoContext, Result},
    util::files,
};

/// A ticket may name any TOML file as its workflow.
const RULE_FILES: [&str; 3] = [SETTINGS_FILE, ".woodward", "*.toml"];

#[derive(Debug, Clone, Copy)]
pub(crate) struct TargetFiles<'a> {
    pub repo: &'a Repo,
    pub name: &'a str,
    pub is_cluster: bool,
}

impl<'a> TargetFiles<'a> {
    /// Gives the branch whose files count in `paths`, unless the checkout's do.
    fn counting_branch(self, paths: &[&str]) -> Result<Option<&'a str>> {
        let Self { repo, name, is_cluster } = self;
        let has_mirror = is_cluster && repo.tip(MIRROR)?.is_some();
        let branch = if has_mirror { MIRROR } else { name };
        let counts = match repo.is_on(name)? {
            // Landings and pushes do not bring a cluster's checkouts along.
            true => has_mirror && repo.only_lags(MIRROR, paths)?,
            false => has_mirror || repo.tip(name)?.is_some(),
        };
        Ok((counts && repo.differs_from(branch, paths)?).then_some(branch))
    }

    /// Copies the target's files in `paths`, unless the checkout's will do.
    pub fn copy(self, paths: &[&str]) -> Result<Option<TempDir>> {
        let Some(branch) = self.counting_branch(paths)? else { return Ok(None) };
        let copy = TempDir::with_prefix("woodward-").cannot("create a folder in", &std::env::temp_dir())?;
        self.repo.export(branch, paths, copy.path())?;
        Ok(Some(copy))
    }

    /// Loads the target's own settings from a copy of its files, unless the checkout's count. The checkout's also count
    /// where Woodward was set up on another branch, so that the target has none.
    pub fn settings(self) -> Result<Option<(Loaded, TempDir)>> {
        let Some(copy) = self.copy(&RULE_FILES)?.filter(|copy| copy.path().join(SETTINGS_FILE).exists()) else {
            return Ok(None);
        };
        let (root, name) = (self.repo.main_root(), self.name);
        let mut loaded = Settings::load_from(copy.path(), root)
            .map_err(|problems| Error::usage(format!("the settings on {name} have errors")).with_problems(problems))?;
        let own = Settings::load(root).map(|own| own.settings.policy.rules);
        if own.ok().as_ref() != Some(&loaded.settings.policy.rules) {
            let message = format!("the settings on {name} count, and the checkout holds others");
            let hint = format!("to change them, do so on {name}");
            loaded.warnings.push(Problem::warning(SETTINGS_FILE, 1, message).with_hint(hint));
        }
        Ok(Some((loaded, copy)))
    }

    /// Gives the agent with the target's version of a program such as `./tools/x`. The program goes into `folder`, with
    /// the rest of `tools/`, which it may need.
    pub fn agent(self, spec: &AgentSpec, folder: &Path) -> Result<AgentSpec> {
        let root = self.repo.main_root();
        let Some(program) = own_program(spec, root) else { return Ok(spec.clone()) };
        let paths = [program.split('/').next().unwrap_or(&program)];
        let Some(branch) = self.counting_branch(&paths)? else { return Ok(spec.clone()) };
        files::create_private_dir(folder)?;
        self.repo.export(branch, &paths, folder)?;
        Ok(if folder.join(&program).exists() { with_program_in(spec, root, folder) } else { spec.clone() })
    }
}
