//! A branch's own files, while the user's checkout holds others. Every `paths` here is a list of git's pathspecs.

use std::{fs, os::unix::fs::symlink, path::Path};

use crate::{
    Repo, Result,
    command::{Git, lossy},
    error::At,
    files,
    objects::ScratchIndex,
    repo::branch_ref,
};

impl Repo {
    fn git_in_checkout(&self) -> Git {
        Git::plumbing(self.main_root()).with_pathspec_magic()
    }

    /// Returns whether the main checkout is on this branch.
    pub fn is_on(&self, branch: &str) -> Result<bool> {
        let name = branch_ref(branch);
        // Every command asks, and the usual answer needs no process.
        if fs::read_to_string(self.common_dir().join("HEAD")).is_ok_and(|head| head == format!("ref: {name}\n")) {
            return Ok(true);
        }
        let (_, head) = self.git_in_checkout().args(["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        Ok(lossy(&head).trim_end() == name)
    }

    /// Returns whether the main checkout merely lags behind the branch: it has no commit of its own, and no edit in
    /// `paths`.
    pub fn only_lags(&self, branch: &str, paths: &[&str]) -> Result<bool> {
        let is_ancestor = ["merge-base", "--is-ancestor", "HEAD", &branch_ref(branch)];
        Ok(self.git_in_checkout().args(is_ancestor).answer()?.0
            && self.git_in_checkout().args(["status", "--porcelain", "--"]).args(paths).bytes()?.is_empty())
    }

    /// Returns whether the tracked files of the main checkout may differ from the branch's in `paths`.
    pub fn differs_from(&self, branch: &str, paths: &[&str]) -> Result<bool> {
        Ok(!self.git_in_checkout().args(["diff-index", "--quiet", &branch_ref(branch), "--"]).args(paths).answer()?.0)
    }

    /// Returns whether a switch of branches may be under way, in which git writes the file, then the index, and then
    /// HEAD.
    pub fn may_be_switching(&self, file: &str) -> Result<bool> {
        let is_committed = ["diff-index", "--quiet", "--cached", "HEAD", "--", file];
        Ok(files::exists(&self.common_dir().join("index.lock"))
            || !self.git_in_checkout().args(is_committed).answer()?.0)
    }

    /// Fills the folder with what a checkout of the branch would hold in `paths`: the branch's files, and those of the
    /// main checkout that are untracked.
    pub fn export(&self, branch: &str, paths: &[&str], folder: &Path) -> Result<()> {
        let index = ScratchIndex::new(self)?;
        let git = || {
            let git = self.git_in_checkout().config("core.splitIndex=false").config("core.fsmonitor=false");
            git.config("core.sparseCheckout=false").env("GIT_INDEX_FILE", &index.0)
        };
        git().args(["read-tree", &branch_ref(branch)]).run()?;
        let tracked = git().args(["ls-files", "-z", "--"]).args(paths).paths()?;
        let write = git().args(["checkout-index", "--force", "-z", "--stdin", "--prefix"]).arg(folder.join(""));
        write.input_paths(&tracked).run()?;

        let root = self.main_root();
        // A link may lead to a file that was not asked for.
        for path in &tracked {
            let link = folder.join(path);
            if let Some(to) = fs::read_link(&link).ok().filter(|_| !link.exists()) {
                files::remove(&link)?;
                symlink(root.join(path).with_file_name("").join(to), &link).at(&link)?;
            }
        }
        let untracked = |options: &[&str]| {
            let list = self.git_in_checkout().args(["ls-files", "-z", "--others", "--exclude-standard"]);
            list.args(options).arg("--").args(paths).paths()
        };
        for path in untracked(&[])?.into_iter().chain(untracked(&["--ignored", "--directory"])?) {
            let (from, to) = (root.join(&path), folder.join(&path).components().collect::<std::path::PathBuf>());
            if files::exists(&to) || files::blocking_parent(folder, &path).is_some() {
                continue;
            }
            fs::create_dir_all(to.parent().unwrap_or(folder)).at(&to)?;
            // An ignored folder, such as one of installed packages, may be large.
            if from.is_file() { fs::copy(&from, &to).map(drop) } else { symlink(&from, &to) }.at(&to)?;
        }
        Ok(())
    }
}
