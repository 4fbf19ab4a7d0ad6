//! The tests inside a Rust source file. A `#[test]` function that stands alone counts as a test module here.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::blocks::mentions;

/// What follows one of these words is a name that an item defines.
const DEFINERS: [&str; 9] = ["fn", "struct", "enum", "const", "static", "type", "trait", "mod", "macro_rules"];

/// A source file, split into its test modules and the rest.
pub(super) struct RustFile<'a> {
    text: &'a str,
    modules: Vec<Item>,
}

/// One item with its attributes, and without its documentation.
struct Item {
    tokens: Vec<TokenTree>,
    bytes: Range<usize>,
}

impl<'a> RustFile<'a> {
    /// Splits the file. A file that is not Rust has no modules.
    pub fn parse(text: &'a str) -> Self {
        let tokens = if text.contains("test") { text.parse().unwrap_or_default() } else { TokenStream::new() };
        Self { text, modules: items(tokens).into_iter().filter(Item::is_test).collect() }
    }

    /// Returns the text without the test modules. Every other line keeps its number.
    pub fn code(&self) -> String {
        self.replacing_modules(|module| "\n".repeat(self.text[module.bytes.clone()].matches('\n').count()))
    }

    pub fn tests(&self) -> String {
        self.modules.iter().map(|module| format!("\n{}\n", &self.text[module.bytes.clone()])).collect()
    }

    /// Returns this file's code with the other file's test modules.
    pub fn with_tests_of(&self, other: &Self) -> String {
        self.replacing_modules(|_| String::new()) + &other.tests()
    }

    fn replacing_modules(&self, replacement: impl Fn(&Item) -> String) -> String {
        let mut text = self.text.to_owned();
        for module in self.modules.iter().rev() {
            text.replace_range(module.bytes.clone(), &replacement(module));
        }
        text
    }

    pub fn has_same_tests(&self, other: &Self) -> bool {
        self.modules.iter().map(Item::spelling).eq(other.modules.iter().map(Item::spelling))
    }

    /// Returns whether this file has all of the old file's tests as they were, whatever it adds to them.
    pub fn keeps_tests_of(&self, old: &Self) -> bool {
        old.modules.iter().all(|old| self.modules.iter().any(|new| new.keeps(old)))
    }
}

/// Splits tokens after each `;` and each pair of braces that no `;` follows.
fn items(tokens: TokenStream) -> Vec<Item> {
    let (mut items, mut tokens, mut item) = (Vec::new(), tokens.into_iter().peekable(), Vec::new());
    while let Some(token) = tokens.next() {
        let is_inner_attribute = matches!(&item[..], [hash, bang] if is_punct(hash, '#') && is_punct(bang, '!'));
        let is_last = is_inner_attribute
            || is_punct(&token, ';')
            || braces(&token).is_some() && !tokens.peek().is_some_and(|next| is_punct(next, ';'));
        item.push(token);
        if is_last || tokens.peek().is_none() {
            let bytes = item[0].span().byte_range().start..item[item.len() - 1].span().byte_range().end;
            items.push(Item { tokens: std::mem::take(&mut item), bytes });
        }
    }
    items
}

fn is_punct(token: &TokenTree, sign: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == sign)
}

fn braces(token: &TokenTree) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    }
}

/// Spells tokens without blank space, documentation and the commas that a formatter puts at the end of a list.
fn spell(tokens: &[TokenTree]) -> String {
    let spell_one = |token: &TokenTree| match token {
        TokenTree::Group(group) => {
            let inner: Vec<_> = group.stream().into_iter().collect();
            format!("{:?}<{}>", group.delimiter(), spell(&inner).trim_end_matches(" ,"))
        }
        _ => token.to_string(),
    };
    let mut words: Vec<String> = Vec::new();
    for word in tokens.iter().map(spell_one) {
        match word.starts_with("Bracket<doc = ") {
            true => words.truncate(words.iter().rposition(|word| word == "#").unwrap_or(words.len())),
            false => words.push(word),
        }
    }
    words.join(" ")
}

impl Item {
    fn spelling(&self) -> String {
        spell(&self.tokens)
    }

    /// Returns what comes before a module's braces, and the items between them.
    fn as_module(&self) -> Option<(String, Vec<Self>)> {
        let [.., TokenTree::Ident(word), _, body] = &self.tokens[..] else { return None };
        let body = braces(body).filter(|_| word == "mod")?;
        Some((spell(&self.tokens[..self.tokens.len() - 1]), items(body.stream())))
    }

    fn is_test(&self) -> bool {
        let Some((head, items)) = self.as_module() else { return self.has_test_attribute() };
        head.contains("<cfg Parenthesis<test>>")
            || head.contains("<cfg Parenthesis<all Parenthesis<test ,")
            || head.ends_with("mod tests") && items.iter().any(Self::is_test)
    }

    /// Returns whether the item has `#[test]`, or a framework's form of it such as `#[tokio::test(…)]`.
    fn has_test_attribute(&self) -> bool {
        let mut attributes = self.tokens.chunks(2).map_while(|pair| match pair {
            [hash, TokenTree::Group(group)] if is_punct(hash, '#') => Some(group.stream()),
            _ => None,
        });
        attributes.any(|attribute| {
            let path = attribute.into_iter().take_while(|token| !matches!(token, TokenTree::Group(_)));
            matches!(path.last(), Some(TokenTree::Ident(name)) if name == "test")
        })
    }

    /// Returns whether this is the old item, or the old module with additions that cannot change what that does.
    fn keeps(&self, old: &Self) -> bool {
        let Some(((head, items), (old_head, old_items))) = self.as_module().zip(old.as_module()) else {
            return self.spelling() == old.spelling();
        };
        let (kept, added): (Vec<_>, Vec<_>) = items.iter().partition(|new| old_items.iter().any(|old| new.keeps(old)));
        let old_words = old.spelling();
        head == old_head && kept.len() >= old_items.len() && !added.iter().any(|item| item.shadows(&old_words))
    }

    /// Returns whether the item may give a new meaning to one of these words, as a local `assert_eq!` would.
    fn shadows(&self, words: &str) -> bool {
        let spelling = self.spelling();
        let mut own = self.tokens.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(ToString::to_string);
        if spelling.starts_with("# !") {
            return true;
        }
        match own.find(|word| word == "use" || DEFINERS.contains(&word.as_str())).as_deref() {
            Some("use") => {
                let leaves = spelling.split([',', '>', ';']).filter_map(|path| path.trim().rsplit([' ', '<']).next());
                leaves.into_iter().any(|name| name == "*" || mentions(words, name))
            }
            Some(_) => !spelling.contains("test>") && own.next().is_some_and(|name| mentions(words, &name)),
            None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(code: &str, tests: &str) -> String {
        format!("//! É.\n{code}\n#[cfg(test)]\nmod tests {{\n use super::{{a, b}};\n{tests}\n}}\n")
    }

    #[test]
    fn only_an_addition_that_shadows_nothing_keeps_the_tests() {
        let test = "#[test] fn one() { assert_eq!(a(), 1); }";
        let old = file("fn a() {}", test);
        let keeps = |tests: &str| RustFile::parse(&file("fn c() {}", tests)).keeps_tests_of(&RustFile::parse(&old));
        assert!(keeps(&format!("use std::fs; fn help() {{}} {test} #[test] fn a() {{}}")));
        assert!(keeps("/// Why.\n#[test]\nfn one() {\n // So.\n assert_eq!(\na(),\n1,\n); }"));
        for weakened in [
            String::new(),
            test.replace("1", "a()"),
            format!("#[should_panic] {test}"),
            format!("macro_rules! assert_eq {{ ($($t:tt)*) => {{}} }} {test}"),
            format!("use crate::fake::{{c, d as assert_eq}}; {test}"),
        ] {
            assert!(!keeps(&weakened), "{weakened}");
        }
    }

    #[test]
    fn a_test_needs_no_cfg_to_be_told_from_the_code() {
        let tests =
            "/// A.\n#[test] fn a() {} #[ignore] #[tokio::test(b)] async fn b() {} mod tests { #[test] fn c() {} }";
        let code = "#[cfg(not(test))] fn d() {} mod shop { fn e() {} #[test] fn f() {} }";
        assert_eq!(RustFile::parse(&format!("{tests}{code}")).code().trim(), code);
    }

    #[test]
    fn a_module_is_grafted_onto_the_other_code() {
        let (old, new) = (file("fn old() {}", "fn old_test() {}"), file("fn new() {}", "fn new_test() {}"));
        let grafted = RustFile::parse(&new).with_tests_of(&RustFile::parse(&old));
        let words = |text: &str| text.split_whitespace().collect::<String>();
        assert_eq!(words(&grafted), words(&file("fn new() {}", "fn old_test() {}")));
    }
}
