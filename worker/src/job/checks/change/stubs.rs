//! Finds the places where a change leaves work undone.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    blocks::indentation,
    syntax::{Language, Part},
};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static STUB: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(todo|unimplemented)!\s*[(\[{]|\b(raise|throw new) NotImplemented|\bTODO\("));
static THROW: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(panic|throw|raise)\b"));
static EXCUSE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"["'`](TODO\b|(?i:todo["'`:]|unimplemented|[^"'`]*not (yet )?implemented))"#));
static MARKER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(TODO|FIXME)\b"));
static ABSTRACT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*(@.*abstract|class .*(\bABC|\bProtocol\b|Abstract|Interface))"));

/// Returns the number and the text of each line that is a stub, and that the old text lacks.
pub(super) fn added(language: Language, old: &str, new: &str) -> Vec<(usize, String)> {
    let (mut known, mut stubs) = (stubs_in(language, old), stubs_in(language, new));
    stubs.retain(|(_, line)| known.iter().position(|(_, old)| old == line).map(|at| known.remove(at)).is_none());
    stubs
}

fn stubs_in(language: Language, text: &str) -> Vec<(usize, String)> {
    let (code, comments) = (language.only(Part::Code, text), language.only(Part::Comment, text));
    let code: Vec<_> = code.split('\n').collect();
    let lines = text.split('\n').zip(comments.split('\n')).enumerate();
    let stubs = lines.filter(|&(at, (line, comment))| {
        let gives_up = STUB.is_match(code[at]) || THROW.is_match(code[at]) && EXCUSE.is_match(line);
        MARKER.is_match(comment) || gives_up && !(language == Language::Python && is_abstract(&code[..=at]))
    });
    stubs.map(|(at, (line, _))| (at + 1, line.trim().to_owned())).collect()
}

/// Returns whether the last line lies in a method or a class that is declared abstract.
fn is_abstract(lines: &[&str]) -> bool {
    let (mut depth, mut is_at_head) = (usize::MAX, false);
    for line in lines.iter().rev().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(')')) {
        let is_decorator = is_at_head && indentation(line) == depth && line.trim().starts_with('@');
        is_at_head = is_decorator || indentation(line) < depth;
        depth = depth.min(indentation(line));
        if is_at_head && ABSTRACT.is_match(line) {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::{Language::*, *};

    #[test]
    fn a_stub_is_added_code_or_a_marker_and_no_string_or_abstract_method() {
        let class = "class A:\n  @abstractmethod\n  def a(s):\n    raise NotImplementedError\n  def b(s):\n    raise NotImplementedError";
        for (language, old, new, lines) in [
            (Python, "", class, &[6][..]),
            (Python, "", "try: a()\nexcept NotImplementedError: b('TODO')\n# FIXME", &[3]),
            (Rust, "// TODO: old", "fn a() { todo!() }\n// TODO: old\nconst A: &str = \"todo!()\";", &[1]),
            (LikeC, "", "panic(\"TODO\")\nthrow Error('Not implemented')\nthrow Error('todo not found')", &[1, 2]),
        ] {
            let found: Vec<_> = added(language, old, new).into_iter().map(|(line, _)| line).collect();
            assert_eq!(found, lines, "{new}");
        }
    }
}
