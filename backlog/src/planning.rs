//! What the disk says about GSD plans: which files belong to a planning folder, and which plans are finished.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::format::gsd::{Place, Surroundings};

const FOLDER: &str = ".planning";
/// From a planning folder to a plan of an archived milestone.
const PLAN_DEPTH: usize = 5;

fn resolved(path: &Path) -> PathBuf {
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
        let places = files_under(&folder).map(|entry| Place::of(&entry.path().to_string_lossy()));
        let found = places.filter(Place::holds_plan).filter_map(|place| place.project).map(PathBuf::from);
        Self(found.chain(folder.ancestors().find(|folder| folder.ends_with(FOLDER)).map(Path::to_owned)).collect())
    }

    pub fn covers(&self, file: &Path) -> bool {
        !self.0.is_empty() && resolved(file).ancestors().any(|folder| self.0.contains(folder))
    }
}

pub(crate) fn is_named_plan(file: &Path) -> bool {
    Place::of(&file.to_string_lossy()).prefix.is_some()
}

/// The names of the plans, in the project of this file or folder, that have a summary.
pub(crate) fn finished_around(path: &Path) -> BTreeSet<String> {
    let path = resolved(path);
    let plan = if path.is_dir() { path.join("PLAN.md") } else { path };
    let Some(project) = Place::of(&plan.to_string_lossy()).project else { return BTreeSet::new() };
    let name = |entry: walkdir::DirEntry| Some(entry.file_name().to_str()?.strip_suffix("-SUMMARY.md")?.to_owned());
    files_under(Path::new(&project)).filter_map(name).collect()
}

pub(crate) fn surroundings(file: &Path, root: &Path, finished: &BTreeSet<String>) -> Surroundings {
    let file = resolved(file);
    let path = file.to_string_lossy().into_owned();
    let summary = Place::of(&path).prefix.map(|prefix| file.with_file_name(format!("{prefix}SUMMARY.md")));
    Surroundings {
        in_repository: file.strip_prefix(resolved(root)).ok().map(|path| path.to_string_lossy().into_owned()),
        has_summary: summary.is_some_and(|summary| summary.is_file()),
        finished: finished.clone(),
        path,
    }
}
