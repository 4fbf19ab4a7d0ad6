//! Reads which of a crate's own items each of its files names.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// For each file, such as `a/b.rs`, the full paths that the file names, such as `crate::a::c::Item`.
pub type Imports = BTreeMap<String, BTreeSet<String>>;

/// Reads every Rust file under a crate's source folder.
///
/// A path counts if it begins with `crate`, `super`, `self` or a module that the file declares, whether in a `use`, in
/// code or in a macro. A glob counts as the path before its `*`. Comments and `pub(in ...)` do not count.
pub fn imports(source: &Path) -> Imports {
    let (mut found, mut waiting) = (Imports::new(), vec![source.to_owned()]);
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let file = path.strip_prefix(source).unwrap().to_str().unwrap();
            found.insert(file.to_owned(), paths_in(file, &fs::read_to_string(&path).unwrap()));
        }
    }
    found
}

fn paths_in(file: &str, code: &str) -> BTreeSet<String> {
    let names = file.trim_end_matches(".rs").split('/').filter(|name| !["lib", "main", "mod"].contains(name));
    let module: Vec<_> = ["crate"].into_iter().chain(names).map(str::to_owned).collect();
    let (tokens, mut paths) = (Vec::from_iter(code.parse::<TokenStream>().unwrap()), BTreeSet::new());
    let declarations = tokens.windows(2).filter(|pair| is(pair.first(), "mod"));
    let children: Vec<_> = declarations.map(|pair| pair[1].to_string()).collect();
    scan(&tokens, &module, &children, &mut paths);
    paths
}

/// Finds the start of each path among the tokens of `module`, which declares `children`.
fn scan(mut tokens: &[TokenTree], module: &[String], children: &[String], paths: &mut BTreeSet<String>) {
    while let Some(first) = tokens.first() {
        let is_own = |name: &str| ["crate", "super", "self"].contains(&name) || children.iter().any(|own| own == name);
        tokens = match (first, &tokens[1..]) {
            (TokenTree::Ident(word), [name, TokenTree::Group(body), rest @ ..]) if word == "mod" => {
                scan(&Vec::from_iter(body.stream()), &[module, &[name.to_string()]].concat(), &[], paths);
                rest
            }
            (TokenTree::Ident(word), [TokenTree::Group(_), rest @ ..]) if word == "pub" => rest,
            (TokenTree::Ident(word), rest) if continues(rest) => {
                let mut foreign = BTreeSet::new();
                expand(tokens, module.to_vec(), if is_own(&word.to_string()) { paths } else { &mut foreign })
            }
            (TokenTree::Group(group), rest) => {
                scan(&Vec::from_iter(group.stream()), module, children, paths);
                rest
            }
            (_, rest) => rest,
        };
    }
}

/// Adds the path or the `use` group at the start of `tokens`, and gives the tokens that follow.
fn expand<'a>(tokens: &'a [TokenTree], mut path: Vec<String>, paths: &mut BTreeSet<String>) -> &'a [TokenTree] {
    let rest = match tokens {
        [TokenTree::Group(group), rest @ ..] if group.delimiter() == Delimiter::Brace => {
            let members = Vec::from_iter(group.stream());
            for member in members.split(|token| is(Some(token), ",")).filter(|member| !member.is_empty()) {
                expand(member, path.clone(), paths);
            }
            return rest;
        }
        [TokenTree::Ident(name), rest @ ..] => {
            match name.to_string().as_str() {
                "crate" => path.truncate(1),
                "super" => drop(path.pop()),
                "self" => {}
                name => path.push(name.to_owned()),
            }
            if continues(rest) {
                return expand(&rest[2..], path, paths);
            }
            rest
        }
        rest => rest,
    };
    paths.insert(path.join("::"));
    rest
}

fn continues(tokens: &[TokenTree]) -> bool {
    is(tokens.first(), ":") && is(tokens.get(1), ":")
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|token| !matches!(token, TokenTree::Group(_)) && token.to_string() == text)
}

#[test]
fn the_reader_finds_each_kind_of_path() {
    let folder = tempfile::tempdir().unwrap();
    let code = r#"
        //! [`crate::in_comment`]
        mod child;
        use std::{child::Foreign, fs};
        use crate::{a::{self, B as C}, d::*};
        use super::sibling::E;
        pub(in crate::visible) fn f() { select! { crate::in_macro::g::<child::H>("crate::in_text") } }
        mod tests { use super::own; }
    "#;
    fs::create_dir_all(folder.path().join("x/y")).unwrap();
    fs::write(folder.path().join("x/y/mod.rs"), code).unwrap();
    let paths = ["a", "a::B", "d", "x::sibling::E", "in_macro::g", "x::y::child::H", "x::y::own"];
    let paths = paths.map(|path| format!("crate::{path}")).into();
    assert_eq!(imports(folder.path()), Imports::from([("x/y/mod.rs".to_owned(), paths)]));
}
