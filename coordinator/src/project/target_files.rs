//! Whose files count: the checkout's while it is on the target, and the target's own while it is not.

use std::path::{Component, Path, PathBuf};

use tempfile::TempDir;
use woodward_config::{Loaded, Settings, own_program, with_program_in};
use woodward_git::{MIRROR, Repo};
use woodward_proto::{AgentSpec, Problem, SETTINGS_FILE};

use super::Project;
use crate::{
    error::{Error, IoContext, Result},
    util::files,
};

/// A ticket may name any TOML file as its workflow.
const RULE_FILES: [&str; 3] = [SETTINGS_FILE, ".woodward", "*.toml"];

#[derive(Debug, Clone, Copy)]
pub(crate) struct Target<'a> {
    pub repo: &'a Repo,
    pub name: &'a str,
    pub is_cluster: bool,
}

impl<'a> Target<'a> {
    /// The branch whose files count in `paths`, unless the checkout's do.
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

    /// A copy of the target's files in `paths`, unless the checkout's will do.
    fn copy(self, paths: &[&str]) -> Result<Option<TempDir>> {
        let Some(branch) = self.counting_branch(paths)? else { return Ok(None) };
        let copy = TempDir::with_prefix("woodward-").cannot("create a folder in", &std::env::temp_dir())?;
        self.repo.export(branch, paths, copy.path())?;
        Ok(Some(copy))
    }

    /// The target's own settings and the copy that they stand on, unless the checkout's count. They do where Woodward
    /// was set up on another branch, so that the target has none.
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

    /// The agent, with the target's version of a program such as `./tools/x`. That goes into `folder`, with the rest of
    /// `tools/`, which it may need.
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

/// The settings' backlog, where it can be read.
pub struct BacklogFiles {
    pub root: PathBuf,
    pub paths: Vec<PathBuf>,
    /// The target, if these are its files and not the checkout's.
    pub branch: Option<String>,
    _copy: Option<TempDir>,
}

impl Project {
    pub fn backlog_files(&self) -> Result<BacklogFiles> {
        let (root, paths) = (&self.root, &self.settings.backlog);
        let inside = |path: &Path| {
            let path = path.strip_prefix(root).ok()?.to_owned();
            path.components().all(|name| matches!(name, Component::Normal(_))).then_some(path)
        };
        // A GSD plan is read with the plans and summaries around it.
        let wanted = paths.iter().filter_map(|path| inside(path)).map(|path| {
            Path::new(".").join(path.ancestors().find(|folder| folder.ends_with(".planning")).unwrap_or(&path))
        });
        let wanted: Vec<_> = wanted.collect();
        let wanted: Vec<_> = wanted.iter().filter_map(|path| path.to_str()).collect();
        let copy = match self.known_target() {
            Some(name) if !wanted.is_empty() => self.target(&name).copy(&wanted)?,
            _ => None,
        };
        let copied = |path: &PathBuf| Some(copy.as_ref()?.path().join(inside(path)?)).filter(|path| path.exists());
        Ok(match &copy {
            Some(folder) if paths.iter().any(|path| copied(path).is_some()) => BacklogFiles {
                root: folder.path().to_owned(),
                paths: paths.iter().map(|path| copied(path).unwrap_or_else(|| path.clone())).collect(),
                branch: self.known_target(),
                _copy: copy,
            },
            _ => BacklogFiles { root: root.clone(), paths: paths.clone(), branch: None, _copy: None },
        })
    }

    pub(crate) fn target<'a>(&'a self, name: &'a str) -> Target<'a> {
        Target { repo: &self.repo, name, is_cluster: self.settings.cluster.is_some() }
    }
}
