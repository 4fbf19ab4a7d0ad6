//! Which of the paths that a ticket names git would never commit.

use std::path::Path;

use woodward_proto::PathPattern;

use crate::{
    Repo, Result,
    command::{Git, lossy},
    files,
};

impl Repo {
    /// Returns the paths that the checkout ignores and does not track, each with its rule.
    pub fn ignored(&self, paths: &[PathPattern]) -> Result<Vec<(PathPattern, String)>> {
        let mut ignored = ignore_rules(self.git(), self.root(), paths)?;
        if !ignored.is_empty() {
            let paths: Vec<_> = ignored.iter().map(|(path, _)| path.clone()).collect();
            // A repository with no commit tracks nothing.
            let untracked = self.missing("HEAD", &paths).unwrap_or(paths);
            ignored.retain(|(path, _)| untracked.contains(path));
        }
        Ok(ignored)
    }
}

/// Returns the paths that a rule ignores, tracked or not, each with the rule and its place.
pub(crate) fn ignore_rules(git: Git, root: &Path, paths: &[PathPattern]) -> Result<Vec<(PathPattern, String)>> {
    // Git refuses a path behind a link.
    let is_reachable = |path: &&PathPattern| {
        let is_link_as_folder = path.as_str().strip_suffix('/').is_some_and(|folder| root.join(folder).is_symlink());
        !is_link_as_folder && files::blocking_parent(root, Path::new(path.as_str())).is_none()
    };
    let paths: Vec<_> = paths.iter().filter(is_reachable).collect();
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    // The command refuses literal pathspecs, so the prefix keeps a leading colon from being magic.
    let (_, listing) = git
        .with_pathspec_magic()
        .args(["check-ignore", "--no-index", "--verbose", "--non-matching", "-z", "--stdin"])
        .input_paths(paths.iter().map(|path| format!("./{path}")))
        .answer()?;
    let fields: Vec<_> = listing.split(|&byte| byte == 0).map(lossy).collect();
    let answers = paths.into_iter().zip(fields.as_chunks::<4>().0);
    let rules = answers
        .filter(|(_, [_, _, rule, _])| !rule.is_empty() && !rule.starts_with('!'))
        .map(|(path, [file, line, rule, _])| (path.clone(), format!("`{rule}` in {file}:{line}")));
    Ok(rules.collect())
}
