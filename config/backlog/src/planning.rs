//! What the disk says about GSD plans: which files belong to a planning folder, and which plans are finished.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::format::gsd::{FileSurroundings, Neighbours, PlanLocation, strip_ending};

const FOLDER: &str = ".planning";
/// From a planning folder to a plan of an archived milestone.
const PLAN_DEPTH: usize = 5;

pub(crate) fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn files_under(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    let entries = WalkDir::new(folder).max_depth(PLAN_DEPTH).into_iter();
    let is_hidden = |name: &str| name.starts_with('.') || name == "node_modules";
    entries.filter_entry(move |entry| entry.depth() == 0 || !is_hidden(&entry.file_name().to_string_lossy())).flatten()
}

/// The planning folders in or around this folder. Their roadmaps, research and summaries are no tickets.
pub(crate) struct Planning(BTreeSet<PathBuf>);

impl Planning {
    pub fn around(folder: &Path) -> Self {
        let folder = resolved(folder);
        let places = files_under(&folder).map(|entry| PlanLocation::of(&entry.path().to_string_lossy()));
        let found = places.filter(PlanLocation::holds_plan).filter_map(|place| place.project).map(PathBuf::from);
        Self(found.chain(folder.ancestors().find(|folder| folder.ends_with(FOLDER)).map(Path::to_owned)).collect())
    }

    pub fn covers(&self, file: &Path) -> bool {
        !self.0.is_empty() && resolved(file).ancestors().any(|folder| self.0.contains(folder))
    }
}

fn place(file: &Path) -> PlanLocation {
    PlanLocation::of(&resolved(file).to_string_lossy())
}

pub(crate) fn is_named_plan(file: &Path) -> bool {
    PlanLocation::of(&file.to_string_lossy()).prefix.is_some() || place(file).holds_plan()
}

/// Returns whether a file in a phase's folder is named nearly as a plan is: `plan.md`, `PLAN-02.md` or
/// `01-02-PLAN.txt`.
pub(crate) fn resembles_plan(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = [".md", ".markdown", ".txt"].iter().fold(&*name, |name, ending| name.trim_end_matches(ending));
    // `PLAN-CHECK.md` is about a plan.
    let is_last_word = |(_, after): (&str, &str)| !after.contains(|c: char| c.is_alphabetic() && c != 'v');
    stem.rsplit_once("plan").is_some_and(is_last_word) && place(file).project.is_some()
}

fn has_summary(plan: &Path, prefix: &str) -> bool {
    let names = ["SUMMARY.md", "summary.md", "Summary.md", "SUMMARY.MD"];
    names.iter().any(|name| plan.with_file_name(format!("{prefix}{name}")).is_file())
}

/// Returns the plans in the project of this file or folder.
pub(crate) fn neighbours(path: &Path) -> Neighbours {
    let path = resolved(path);
    let own = place(&if path.is_dir() { path.join("PLAN.md") } else { path });
    let mut neighbours = Neighbours::default();
    for entry in own.project.iter().flat_map(|project| files_under(Path::new(project))) {
        let name = entry.file_name().to_string_lossy();
        neighbours.summed_up.extend(strip_ending(&name, "-SUMMARY.md").map(str::to_owned));
        let other = PlanLocation::of(&entry.path().to_string_lossy());
        let open = other.prefix.filter(|prefix| other.milestone == own.milestone && !has_summary(entry.path(), prefix));
        neighbours.open.extend(open.map(|prefix| prefix.trim_end_matches(['-', '_', '.']).to_owned()));
    }
    neighbours
}

pub(crate) fn surroundings(file: &Path, root: &Path, neighbours: &Neighbours) -> FileSurroundings {
    let file = resolved(file);
    let path = file.to_string_lossy().into_owned();
    FileSurroundings {
        in_repository: file.strip_prefix(resolved(root)).ok().map(|path| path.to_string_lossy().into_owned()),
        has_summary: PlanLocation::of(&path).prefix.is_some_and(|prefix| has_summary(&file, &prefix)),
        neighbours: neighbours.clone(),
        path,
    }
}
