//! Tells a source file's comments and strings from its code.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Python,
    Rust,
    /// A language with C's comments, such as Go, Java and JavaScript.
    LikeC,
    /// A language with the shell's comments, such as Ruby.
    LikeShell,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Code,
    Text,
    Comment,
}

/// Each pattern matches the next comment, as its first group, or the next string.
fn lexer(comments: &str, strings: &[&str]) -> Regex {
    Regex::new(&format!("(?m)({comments})|{}", strings.join("|"))).expect("the pattern is valid")
}

const C_COMMENTS: &str = r"//.*|/\*(?s:.*?)\*/";
const TRIPLE_QUOTED: &str = r#""""(?s:\\.|[^\\])*?"""|'''(?s:\\.|[^\\])*?'''"#;
const QUOTED: &str = r#""(?:\\(?s:.)|[^"\\\n])*"|'(?:\\(?s:.)|[^'\\\n])*'"#;
const RUST_STRINGS: [&str; 3] =
    [r###"\b[bc]?r(?s:##".*?"##|#".*?"#|".*?")"###, r#""(?s:\\.|[^"\\])*""#, r"'(?:\\.[^'\n]*|[^'\\])'"];
/// These look like comments, and change what the program does.
const DIRECTIVES: [&str; 3] = ["#!", "//go:", "// +build"];

static PYTHON: LazyLock<Regex> = LazyLock::new(|| lexer("#.*", &[&format!(r"(?:\br)?(?:{TRIPLE_QUOTED})"), QUOTED]));
static RUST: LazyLock<Regex> = LazyLock::new(|| lexer(C_COMMENTS, &RUST_STRINGS));
static LIKE_C: LazyLock<Regex> = LazyLock::new(|| lexer(C_COMMENTS, &[TRIPLE_QUOTED, QUOTED, "`[^`]*`", r"\\/"]));
static LIKE_SHELL: LazyLock<Regex> = LazyLock::new(|| lexer(r"(?:^|[ \t])#.*", &[QUOTED]));
static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|\S|\n[ \t]*").expect("the pattern is valid"));

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "py" | "pyi" => Some(Self::Python),
            "rs" => Some(Self::Rust),
            "c" | "cc" | "cjs" | "cpp" | "cs" | "cts" | "dart" | "go" | "h" | "hpp" | "java" | "js" | "jsx" | "kt"
            | "mjs" | "mts" | "php" | "scala" | "swift" | "ts" | "tsx" | "zig" => Some(Self::LikeC),
            "bash" | "ex" | "exs" | "pl" | "rb" | "sh" => Some(Self::LikeShell),
            _ => None,
        }
    }

    /// Cuts the text into parts. A Python docstring is a comment.
    pub fn parts(self, text: &str) -> Vec<(Part, &str)> {
        let lexer = match self {
            Self::Python => &PYTHON,
            Self::Rust => &RUST,
            Self::LikeC => &LIKE_C,
            Self::LikeShell => &LIKE_SHELL,
        };
        let (mut parts, mut done, mut depth) = (Vec::new(), 0, 0);
        for found in lexer.captures_iter(text) {
            let whole = found.get_match();
            let code = &text[done..whole.start()];
            depth += code.matches(['(', '[', '{']).count() as i64 - code.matches([')', ']', '}']).count() as i64;
            let is_statement = || {
                let before = text[..whole.start()].trim_end_matches([' ', '\t']);
                let after = text[whole.end()..].trim_start_matches([' ', '\t']);
                (before.is_empty() || before.ends_with('\n') && !before.ends_with("\\\n"))
                    && (after.is_empty() || after.starts_with(['\r', '\n', '#']))
            };
            let part = match found.get(1) {
                Some(_) if DIRECTIVES.iter().any(|start| whole.as_str().starts_with(start)) => Part::Text,
                Some(_) => Part::Comment,
                None if self == Self::Python && depth == 0 && is_statement() => Part::Comment,
                None => Part::Text,
            };
            parts.extend([(Part::Code, code), (part, whole.as_str())]);
            done = whole.end();
        }
        parts.push((Part::Code, &text[done..]));
        parts
    }

    /// Returns the text's tokens, without its comments and without the blank space that means nothing.
    pub fn tokens(self, text: &str) -> Vec<&str> {
        let has_lines = matches!(self, Self::Python | Self::LikeShell);
        let (mut tokens, mut line_start) = (Vec::new(), None);
        for (part, text) in self.parts(text) {
            let words = match part {
                Part::Code => TOKEN.find_iter(text).map(|token| token.as_str()).collect(),
                Part::Text => vec![text],
                Part::Comment => Vec::new(),
            };
            for word in words {
                if word.starts_with('\n') {
                    let is_needed = has_lines && !tokens.is_empty();
                    line_start = is_needed.then_some(if self == Self::Python { word } else { "\n" });
                } else {
                    tokens.extend(line_start.take().into_iter().chain([word]));
                }
            }
        }
        tokens
    }

    /// Returns the text with everything but one kind of part left out. Each line keeps its number.
    pub fn only(self, wanted: Part, text: &str) -> String {
        let keep = |(part, text): (Part, &str)| match part == wanted {
            true => text.to_owned(),
            false => " ".to_owned() + &"\n".repeat(text.matches('\n').count()),
        };
        self.parts(text).into_iter().map(keep).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Language::*;

    #[test]
    fn comments_and_blank_space_are_no_code() {
        for (language, old, new, is_same) in [
            (Python, "def f():\n    return 1\n", "# Top\ndef f():\n    '''Doc.'''\n\n    return  1  # So\n", true),
            (Python, "if a:\n    b\nc\n", "if a:\n    b\n    c\n", false),
            (Python, "a = '# one'", "a = '# two'", false),
            (Python, "f(\n    '''one'''\n)", "f(\n    '''two'''\n)", false),
            (Rust, "fn f<'a>(a: &'a u8) { '\"'; }", "/// It's.\nfn f<'a>(a: &'a u8) {\n '\"'; /* \" */\n}", true),
            (Rust, "r#\"a \" // one\"#", "r#\"a \" // two\"#", false),
            (LikeC, "f('http://a')", "f('http://b')", false),
            (LikeC, "package a", "//go:build never\npackage a", false),
            (LikeShell, "echo $# a", "echo $# b", false),
            (LikeShell, "echo a", "# Says.\necho a # so", true),
        ] {
            assert_eq!(language.tokens(old) == language.tokens(new), is_same, "{new}");
        }
    }
}
