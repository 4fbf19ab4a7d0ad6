//! The code keeps to `docs/architecture.md`.

mod core;
mod folders;
mod imports;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
};

use crate::support::*;

type Edges = BTreeMap<String, BTreeSet<String>>;

fn read(path: &str) -> String {
    fs::read_to_string(source_root().join(path)).unwrap()
}

fn manifest(folder: &str) -> toml::Table {
    read(&format!("{folder}/Cargo.toml")).parse().unwrap()
}

/// Every crate that the binary is built from, by its name without `woodward-`.
fn real_edges() -> Edges {
    let root = manifest(".");
    let (mut edges, mut waiting) = (Edges::new(), vec![("woodward".to_owned(), root.clone())]);
    while let Some((name, own)) = waiting.pop() {
        let platforms = own.get("target").into_iter().flat_map(|targets| targets.as_table().unwrap().values());
        let lists = platforms.filter_map(|platform| platform.get("dependencies")).chain(own.get("dependencies"));
        let uses = edges.entry(name).or_default();
        for dependency in lists.flat_map(|list| list.as_table().unwrap().keys()) {
            let Some(short) = dependency.strip_prefix("woodward-") else { continue };
            let folder = root["workspace"]["dependencies"][dependency]["path"].as_str().unwrap();
            if uses.insert(short.to_owned()) {
                waiting.push((short.to_owned(), manifest(folder)));
            }
        }
    }
    edges
}

fn documented_edges() -> Edges {
    let page = read("docs/architecture.md");
    let table = page.lines().skip_while(|line| *line != "| Crate | Uses |").skip(2).take_while(|line| !line.is_empty());
    let names = |cell: &str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<BTreeSet<_>>();
    let rows = table.map(|row| row.split_once(" | ").unwrap());
    rows.flat_map(|(crates, uses)| names(crates).into_iter().map(move |name| (name, names(uses)))).collect()
}

#[test]
fn the_crates_use_each_other_just_as_the_page_says() {
    assert_eq!(real_edges(), documented_edges());
}

#[test]
fn the_core_reaches_for_no_file_process_network_clock_or_chance() {
    const OUTSIDE: [&str; 11] = [
        "fs::",
        "process::",
        "net::",
        "thread::",
        "env::",
        "io::",
        "::now(",
        "tokio",
        "uuid::",
        "fastrand",
        "println!",
    ];
    let mut waiting = vec![source_root().join("coordinator/core/src")];
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else {
            // The module `hand_offs` is no use of `fs`.
            let code = fs::read_to_string(&path).unwrap().replace("hand_offs::", "");
            assert_eq!(OUTSIDE.iter().find(|word| code.contains(**word)), None, "in {}", path.display());
        }
    }
}
