//! Each part of the core keeps its state to itself, and the parts' writes run one way.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use super::{
    Edges,
    imports::{Imports, imports},
    read,
};
use crate::support::source_root;

const SOURCE: &str = "coordinator/core/src";
const READ_ONLY: [&str; 3] = ["rules", "view", "state"];

/// The core without its tests.
struct Source {
    imports: Imports,
    /// Each file's tokens, with one space between any two and at both ends. Comments and literals are left out.
    code: BTreeMap<String, String>,
}

impl Source {
    fn read() -> Self {
        let mut imports = imports(&source_root().join(SOURCE));
        imports.retain(|file, _| file != "scene.rs" && !file.contains("/tests"));
        let code_of = |file| format!(" {}", spaced(read(&format!("{SOURCE}/{file}")).parse().unwrap()));
        Self { code: imports.keys().map(|file| (file.clone(), code_of(file))).collect(), imports }
    }

    /// Lists the files with an `impl` block of this type, or of a trait for it.
    fn files_that_implement(&self, name: &str) -> Vec<&str> {
        let is_of_type = |rest: &str| before(rest, "{ ").ends_with(&format!(" {name} "));
        let files = self.code.iter().filter(|(_, code)| code.split(" impl").skip(1).any(is_of_type));
        files.map(|(file, _)| file.as_str()).collect()
    }

    /// Lists each function that takes `&mut Core` as its file and its signature, from the name on.
    fn writers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.code.iter().flat_map(|(file, code)| {
            let signatures = code.split(" fn ").skip(1).map(|rest| before(rest, "{ "));
            signatures.filter(|signature| signature.contains(" mut Core ")).map(|signature| (file.as_str(), signature))
        })
    }

    /// Finds, for each part that writes, the other parts whose writing functions it names.
    fn writes(&self) -> Edges {
        let mut edges = Edges::new();
        for (home, signature) in self.writers() {
            let (part, name) = (part_of(home), before(signature, " "));
            edges.entry(part.to_owned()).or_default();
            let is_import =
                |path: &String| path.split("::").nth(1) == Some(part) && path.ends_with(&format!("::{name}"));
            let call = format!(" {part} : : {name} ");
            for (file, code) in self.code.iter().filter(|(file, _)| part_of(file) != part) {
                if code.contains(&call) || self.imports[file].iter().any(is_import) {
                    edges.entry(part_of(file).to_owned()).or_default().insert(part.to_owned());
                }
            }
        }
        edges
    }

    /// Lists the parts that `Core` holds, each as its folder and its struct.
    fn part_structs(&self) -> Vec<(&str, &str)> {
        let fields = body_of("Core", &self.code["engine/parts.rs"]).unwrap().split(" pub ");
        let parts = fields.filter_map(|field| before(field, " ,").split_once(" : "));
        parts.filter(|(folder, _)| self.code.contains_key(&format!("{folder}/mod.rs"))).collect()
    }
}

fn spaced(tokens: TokenStream) -> String {
    let write = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => format!("{{ {}}} ", spaced(group.stream())),
        TokenTree::Group(group) => format!("( {}) ", spaced(group.stream())),
        TokenTree::Literal(_) => String::new(),
        token => format!("{token} "),
    };
    tokens.into_iter().map(write).collect()
}

fn before<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(start, _)| start)
}

fn part_of(file: &str) -> &str {
    before(file, "/")
}

fn body_of<'a>(name: &str, code: &'a str) -> Option<&'a str> {
    code.split_once(&format!(" struct {name} {{")).map(|(_, rest)| before(rest, "}"))
}

/// Reads the table of parts: each row's part, and those that it writes through.
fn documented_writes() -> Vec<(String, BTreeSet<String>)> {
    let page = read("docs/architecture.md");
    let table = page.lines().skip_while(|line| *line != "| Part | Writes through |").skip(2);
    let names = |cell: &str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<BTreeSet<_>>();
    let rows = table.take_while(|line| !line.is_empty()).map(|row| row.split_once(" | ").unwrap());
    rows.flat_map(|(parts, uses)| names(parts).into_iter().map(move |part| (part, names(uses)))).collect()
}

#[test]
fn the_engine_and_the_core_each_have_their_methods_in_one_file() {
    let source = Source::read();
    assert_eq!(source.files_that_implement("Engine"), ["engine/mod.rs"]);
    assert_eq!(source.files_that_implement("Core"), ["engine/parts.rs"]);
}

#[test]
fn the_parts_write_through_each_other_just_as_the_page_says() {
    let pairs = |edges: Edges| -> BTreeSet<_> {
        let of_part = |(part, uses): (String, BTreeSet<_>)| {
            uses.iter().map(|used| format!("{part} -> {used}")).chain([part.clone()]).collect::<Vec<_>>()
        };
        edges.into_iter().flat_map(of_part).collect()
    };
    let (real, documented) = (pairs(Source::read().writes()), pairs(documented_writes().into_iter().collect()));
    let (unlisted, gone) = (Vec::from_iter(real.difference(&documented)), Vec::from_iter(documented.difference(&real)));
    assert!(real == documented, "the table of parts lacks {unlisted:?}, and the code lacks {gone:?}");
}

#[test]
fn a_part_writes_only_through_those_below_it_in_the_table() {
    let mut below = BTreeSet::new();
    for (part, uses) in documented_writes().into_iter().rev() {
        assert!(uses.is_subset(&below), "{part} writes through {:?}", Vec::from_iter(uses.difference(&below)));
        below.insert(part);
    }
    assert!(below.contains("recorder"), "the page has no table of parts");
}

#[test]
fn the_rules_the_views_and_the_state_only_read_the_core() {
    let source = Source::read();
    let writers: Vec<_> = source.writers().filter(|(file, _)| READ_ONLY.contains(&part_of(file))).collect();
    assert_eq!(writers, []);
}

/// A method, a glob or a new name for a part would hide a write from [`Source::writes`].
#[test]
fn every_write_through_another_part_names_that_part() {
    let source = Source::read();
    let methods: Vec<_> = source.writers().filter(|(_, signature)| signature.contains(" self ")).collect();
    assert_eq!(methods, []);
    let disguises = |part| [format!(" {part} as "), format!(" {part} : : * "), format!(" {part} : : {{ self as ")];
    for disguise in source.writes().into_keys().flat_map(disguises) {
        let files: Vec<_> = source.code.keys().filter(|file| source.code[*file].contains(&disguise)).collect();
        assert!(files.is_empty(), "{files:?} has `{disguise}`");
    }
}

#[test]
fn a_parts_state_is_private_to_its_folder() {
    let source = Source::read();
    let parts = source.part_structs();
    assert!(parts.contains(&("recorder", "Recorder")), "{parts:?}");
    for (part, name) in parts {
        // In a `mod.rs`, even `pub(super)` reaches the whole crate.
        let fields = body_of(name, &source.code[&format!("{part}/mod.rs")]);
        let fields = fields.unwrap_or_else(|| panic!("{part}/mod.rs does not define {name}"));
        assert!(!fields.contains(" pub "), "{name} has a public field");

        let field = format!(" core . {part} ");
        let outsiders = source.code.iter().filter(|(file, code)| part_of(file) != part && code.contains(&field));
        assert_eq!(Vec::from_iter(outsiders.map(|(file, _)| file)), [""; 0], "these files name `core.{part}`");
    }
}

#[test]
fn every_file_that_the_page_points_to_exists() {
    let page = read("docs/architecture.md");
    let paths: Vec<_> = page.split('`').filter(|word| word.contains('/') && word.ends_with(".rs")).collect();
    assert!(paths.contains(&"rules/need.rs"));
    for path in paths {
        let places = [path.to_owned(), format!("{SOURCE}/{}", path.trim_start_matches("core/"))];
        assert!(places.iter().any(|place| source_root().join(place).is_file()), "there is no {path}");
    }
}
