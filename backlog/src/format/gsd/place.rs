//! What a plan's path says about it.

use std::collections::BTreeSet;

/// A phase's or a version's number, such as 14.1, in numeric order.
pub(super) type Number = Vec<u64>;

/// Where a file lies, as only the disk can tell.
#[derive(Debug, Clone, Default)]
pub(crate) struct Surroundings {
    /// Its whole path, with forward slashes.
    pub path: String,
    /// Its path from the repository's root, if it lies inside.
    pub in_repository: Option<String>,
    /// Its SUMMARY lies beside it.
    pub has_summary: bool,
    /// The other plans of its project that have a SUMMARY, by the start of their names. Known only where a plan
    /// or its phase was named by itself.
    pub finished: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Place {
    /// The folder that holds `phases`, `quick` and `milestones`. None for a plan that lies in none of them.
    pub project: Option<String>,
    pub(super) milestone: Option<String>,
    pub(super) folder: String,
    pub(super) is_quick: bool,
    /// The file's name, less `PLAN.md`. None if it is named otherwise.
    pub prefix: Option<String>,
}

impl Place {
    pub fn of(path: &str) -> Self {
        let mut folders: Vec<&str> = path.split('/').collect();
        let prefix = folders.pop().and_then(|file| file.strip_suffix("PLAN.md")).map(str::to_owned);
        let folder = folders.last().copied().unwrap_or_default();
        let up = |steps: usize| folders.len().checked_sub(steps + 1).map(|at| (at, folders[at]));
        let is_numbered = number(folder).is_some();
        let milestones = [3, 2].into_iter().filter_map(up).find(|(_, name)| *name == "milestones");
        let quick = [1, 0].into_iter().filter_map(up).find(|(_, name)| *name == "quick");
        let phases = up(1).filter(|(_, name)| is_numbered && (*name == "phases" || name.ends_with("-phases")));
        let milestones = milestones.filter(|_| is_numbered || quick.is_some());
        Self {
            project: milestones.or(quick).or(phases).map(|(at, _)| folders[..at].join("/")),
            milestone: milestones.map(|(at, _)| folders[at + 1].trim_end_matches("-phases").to_owned()),
            folder: folder.to_owned(),
            is_quick: quick.is_some(),
            prefix,
        }
    }

    /// Whether a file here is a plan even without front matter.
    pub fn holds_plan(&self) -> bool {
        self.project.is_some() && self.prefix.is_some()
    }
}

/// The number that a name begins with: `14.1-search`, `Phase 12`, `v2.0`.
pub(super) fn number(name: &str) -> Option<Number> {
    let name = name.to_lowercase();
    let name = ["phase", "v"].iter().find_map(|lead| name.strip_prefix(lead)).unwrap_or(&name);
    let name = name.trim_start_matches([' ', '-', '_', ':']);
    let digits = name.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    digits.trim_end_matches('.').split('.').map(|part| part.parse().ok()).collect()
}

/// The phase and the plan of a name such as `02-01` or `14.1-02`.
pub(super) fn pair(name: &str) -> Option<(Number, Number)> {
    let (phase, plan) = name.split_once('-')?;
    Some((number(phase)?, number(plan).filter(|_| plan.starts_with(|c: char| c.is_ascii_digit()))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_project_milestone_and_kind() {
        for (path, project, milestone, is_quick) in [
            ("/r/.planning/phases/02-api/02-01-PLAN.md", Some("/r/.planning"), None, false),
            ("/r/p/quick/fix-it/PLAN.md", Some("/r/p"), None, true),
            ("/r/p/milestones/v1.0-phases/01-a/01-01-PLAN.md", Some("/r/p"), Some("v1.0"), false),
            ("/r/p/milestones/v2/phases/01-a/PLAN.md", Some("/r/p"), Some("v2"), false),
            ("/r/p/v2.1-PLAN.md", None, None, false),
            ("/r/phases/notes/PLAN.md", None, None, false),
        ] {
            let place = Place::of(path);
            let found = (place.project.as_deref(), place.milestone.as_deref(), place.is_quick);
            assert_eq!(found, (project, milestone, is_quick), "{path}");
        }
    }
}
