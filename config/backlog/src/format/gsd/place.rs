//! What a plan's path says about it.

/// A phase's or a version's number, such as 14.1, in numeric order.
pub(super) type Number = Vec<u64>;

/// Where a file lies, as only the disk can tell.
#[derive(Debug, Clone, Default)]
pub(crate) struct FileSurroundings {
    /// The file's whole path, with forward slashes.
    pub path: String,
    /// The file's path from the repository's root, if it lies inside.
    pub in_repository: Option<String>,
    /// The plan's SUMMARY lies beside it.
    pub has_summary: bool,
    pub neighbours: Neighbours,
}

/// The other plans of a project, by the start of their names. They are known only where a plan or its phase was named
/// by itself.
#[derive(Debug, Clone, Default)]
pub(crate) struct Neighbours {
    /// The plans with a SUMMARY, in any milestone.
    pub summed_up: Vec<String>,
    /// The plans with no SUMMARY, in the milestone that was named.
    pub open: Vec<String>,
}

impl Neighbours {
    pub(super) fn has_summary(&self, name: &str) -> bool {
        self.summed_up.iter().any(|other| is_same_plan(other, name))
    }

    /// Returns whether the plan of this name has its summary. Milestones may number their plans anew, and then the
    /// summary is another plan's.
    pub(super) fn is_finished(&self, name: &str) -> bool {
        self.has_summary(name) && !self.open.iter().any(|other| is_same_plan(other, name))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct PlanLocation {
    /// The folder that holds `phases`, `quick` and `milestones`. This is none for a plan that lies in none of them.
    pub project: Option<String>,
    pub milestone: Option<String>,
    pub(super) folder: String,
    pub(super) is_quick: bool,
    /// The file's name, less `PLAN.md`. This is none if the file is named otherwise.
    pub prefix: Option<String>,
    /// The file is named like `01-02-plan.md`.
    pub(super) is_miscased: bool,
}

impl PlanLocation {
    pub fn of(path: &str) -> Self {
        let mut folders: Vec<&str> = path.split('/').collect();
        let file = folders.pop().unwrap_or_default();
        let folder = folders.last().copied().unwrap_or_default();
        let up = |steps: usize| folders.len().checked_sub(steps + 1).map(|at| (at, folders[at]));
        let is_numbered = number(folder).is_some();
        let milestones = [3, 2].into_iter().filter_map(up).find(|(_, name)| *name == "milestones");
        let quick = [1, 0].into_iter().filter_map(up).find(|(_, name)| *name == "quick");
        let phases = up(1).filter(|(_, name)| is_numbered && (*name == "phases" || name.ends_with("-phases")));
        let milestones = milestones.filter(|_| is_numbered || quick.is_some());
        let project = milestones.or(quick).or(phases).map(|(at, _)| folders[..at].join("/"));
        let exact = file.strip_suffix("PLAN.md");
        // Without its two numbers, the file may as well be a document such as `test-plan.md`.
        let is_numbers = |prefix: &&str| pair(prefix).is_some() && !prefix.contains(char::is_alphabetic);
        let miscased =
            strip_ending(file, "PLAN.md").filter(is_numbers).filter(|_| exact.is_none() && project.is_some());
        Self {
            project,
            milestone: milestones.map(|(at, _)| folders[at + 1].trim_end_matches("-phases").to_owned()),
            folder: folder.to_owned(),
            is_quick: quick.is_some(),
            prefix: exact.or(miscased).map(str::to_owned),
            is_miscased: miscased.is_some(),
        }
    }

    /// Returns whether a file here is a plan even without front matter.
    pub fn holds_plan(&self) -> bool {
        self.project.is_some() && self.prefix.is_some()
    }
}

/// Returns the name less this ending, in any case.
pub(crate) fn strip_ending<'a>(name: &'a str, ending: &str) -> Option<&'a str> {
    let (start, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(start)
}

/// Returns the number that a name begins with: `14.1-search`, `Phase 12`, `v2.0`.
pub(super) fn number(name: &str) -> Option<Number> {
    let name = name.to_lowercase();
    let name = ["phase", "v"].iter().find_map(|lead| name.strip_prefix(lead)).unwrap_or(&name);
    let name = name.trim_start_matches([' ', '-', '_', ':']);
    let digits = name.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    digits.trim_end_matches('.').split('.').map(|part| part.parse().ok()).collect()
}

/// Returns the phase and the plan of a name such as `02-01` or `14.1-02`.
pub(super) fn pair(name: &str) -> Option<(Number, Number)> {
    let (phase, plan) = name.split_once('-')?;
    Some((number(phase)?, number(plan).filter(|_| plan.starts_with(|c: char| c.is_ascii_digit()))?))
}

/// Returns whether two names mean one plan, as `2-1` and `02-01` do.
fn is_same_plan(one: &str, other: &str) -> bool {
    one == other || pair(one).is_some_and(|one| Some(one) == pair(other))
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
            let place = PlanLocation::of(path);
            let found = (place.project.as_deref(), place.milestone.as_deref(), place.is_quick);
            assert_eq!(found, (project, milestone, is_quick), "{path}");
        }
    }
}
