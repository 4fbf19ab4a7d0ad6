//! Fills a slot's submodules, and writes nothing to the configuration that it shares with the user.

use std::{collections::BTreeMap, ffi::OsString};

use super::{Worktree, leftovers::Listing};
use crate::{
    Result,
    command::{Git, fields, lossy},
    files::{self, Lock},
};

const UPDATE: [&str; 5] = ["submodule", "--quiet", "update", "--checkout", "--force"];

impl Worktree {
    pub(super) fn fill_submodules(&self, kept: &Listing, lock: &Lock) -> Result<()> {
        let paths = self.submodule_paths()?;
        if paths.is_empty() {
            return Ok(());
        }
        let limit = self.place.site.command_timeout;
        let git = || Git::plumbing(self.path()).with_pathspec_magic().config("submodule.active=.").holding(lock);

        // The user's own clone of a submodule needs no network and no password.
        let urls = by_name(self.place.repo.git().arg("config"), "url")?;
        for (name, path) in paths.iter().filter(|(_, path)| !files::exists(&self.path().join(path).join(".git"))) {
            let clone = self.place.repo.common_dir().join("modules").join(name);
            let Some(url) = urls.get(name).filter(|_| clone.is_dir()) else { continue };
            let mut source = OsString::from(format!("submodule.{name}.url="));
            source.push(clone);
            let local = git()?.config(source).config("protocol.file.allow=always");
            if let Err(error) = local.args(UPDATE).arg("--").arg(format!(":(literal){path}")).within(limit) {
                tracing::debug!(%error, "fetching the submodule from its own address");
            }
            // Commits that the user's clone lacks, and nested submodules, are found through the real address.
            let folder = self.path().join(path);
            if files::exists(&folder.join(".git")) {
                Git::plumbing(&folder).args(["config", "--", "remote.origin.url", url]).run()?;
            }
        }
        git()?.args(UPDATE).arg("--recursive").within(limit)?;
        // What setup built inside a submodule is not listed, so there its ignored files stay.
        let clean = if kept.is_empty() { "git clean -qffdx" } else { "git clean -qffd" };
        git()?.args(["submodule", "--quiet", "foreach", "--recursive", clean]).within(limit).map(drop)
    }

    /// Moves the submodules to the commits that Woodward's index names.
    pub fn follow_submodules(&self, lock: &Lock) -> Result<()> {
        self.fill_submodules(&self.place.setup_leftovers()?, lock)
    }

    /// The path of each submodule that `.gitmodules` declares, by its name.
    pub(super) fn submodule_paths(&self) -> Result<BTreeMap<String, String>> {
        if !self.path().join(".gitmodules").is_file() {
            return Ok(BTreeMap::new());
        }
        by_name(self.git().args(["config", "--file", ".gitmodules"]), "path")
    }
}

/// One setting of every submodule, from a `git config` command.
fn by_name(config: Git, key: &str) -> Result<BTreeMap<String, String>> {
    let (_, listing) = config.args(["-z", "--get-regexp", &format!(r"^submodule\..*\.{key}$")]).answer()?;
    let settings = fields(&listing).map(lossy).filter_map(|setting| {
        let (name, value) = setting.split_once('\n')?;
        Some((name.strip_prefix("submodule.")?.rsplit_once('.')?.0.to_owned(), value.to_owned()))
    });
    Ok(settings.collect())
}
