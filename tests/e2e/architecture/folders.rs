//! The top-level folders and files of a crate import each other one way only.

use std::collections::{BTreeMap, BTreeSet};

use super::imports::{Imports, imports};
use crate::support::source_root;

/// Lists the imports that lie on a circle, each as `file -> path`.
///
/// A name that `lib.rs` re-exports belongs to the module that it comes from, so a re-export hides no circle.
fn imports_on_circles(imports: &Imports) -> Vec<String> {
    let top_of_file = |file: &'_ str| file.split(['/', '.']).next().unwrap().to_owned();
    let modules: BTreeSet<_> = imports.keys().map(|file| top_of_file(file)).collect();
    let top_of_path = |path: &str| {
        let name = path.split("::").nth(1).unwrap_or("lib");
        let source = || imports["lib.rs"].iter().find(|source| source.ends_with(&format!("::{name}")));
        let top =
            if modules.contains(name) { Some(name) } else { source().and_then(|source| source.split("::").nth(1)) };
        top.unwrap_or("lib").to_owned()
    };
    let named = imports.iter().flat_map(|(file, paths)| paths.iter().map(move |path| (file, path)));
    let edges = named.map(|(file, path)| ((top_of_file(file), top_of_path(path)), format!("{file} -> {path}")));
    let edges: BTreeMap<_, _> = edges.filter(|((from, to), _)| from != to).collect();

    let reaches = |start: &String, goal: &String| {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![start]);
        while let Some(module) = waiting.pop() {
            waiting.extend(edges.keys().filter(|(from, to)| from == module && seen.insert(to)).map(|(_, to)| to));
        }
        seen.contains(goal)
    };
    edges.iter().filter(|((from, to), _)| reaches(to, from)).map(|(_, import)| import.clone()).collect()
}

fn assert_no_circle(source: &str) {
    let circles = imports_on_circles(&imports(&source_root().join(source)));
    assert!(circles.is_empty(), "these imports of {source} form a circle:\n{}", circles.join("\n"));
}

#[test]
fn no_circle_spans_the_folders_of_the_shell() {
    assert_no_circle("coordinator/src");
}

#[test]
fn no_circle_spans_the_folders_of_the_backlog() {
    assert_no_circle("config/backlog/src");
}

#[test]
fn a_circle_is_found_behind_a_re_export() {
    let files = [
        ("lib.rs", "crate::a::one::Item"),
        ("a/one.rs", "crate::b::run"),
        ("a/two.rs", "crate::a::one"),
        ("b.rs", "crate::c::Other"),
        ("c/mod.rs", "crate::Item"),
        ("d.rs", "crate::b"),
    ];
    let imports = files.map(|(file, path)| (file.to_owned(), BTreeSet::from([path.to_owned()]))).into();
    let circle = ["a/one.rs -> crate::b::run", "b.rs -> crate::c::Other", "c/mod.rs -> crate::Item"];
    assert_eq!(imports_on_circles(&imports), circle);
}
