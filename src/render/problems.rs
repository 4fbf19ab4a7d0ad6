//! Errors, warnings, and faults in the user's files with the line at fault.

use std::{collections::HashMap, io::Read, path::Path};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use woodward_proto::{Problem, clip, decode_text};

use super::text::{self, Tone};

/// A line of JSON may be a whole backlog.
const MAX_LINE_BYTES: usize = 200;
const MAX_SOURCE_BYTES: u64 = 16 << 20;

pub fn error(cause: &str, hint: Option<&str>) -> String {
    let hint = hint.map(|hint| labelled("hint", Tone::Active, hint));
    labelled("error", Tone::Bad, cause) + &hint.unwrap_or_default()
}

pub fn warning(message: &str) -> String {
    labelled("warning", Tone::Warning, message)
}

fn labelled(label: &str, tone: Tone, message: &str) -> String {
    format!("{}: {}", tone.paint(label), text::block(message, 2).trim_start())
}

pub fn all(problems: &[Problem]) -> String {
    let mut sources = HashMap::new();
    let render = |problem: &Problem| {
        let lines = sources.entry(problem.file.clone()).or_insert_with(|| read_lines(&problem.file));
        // A file that is missing or empty has no line to name.
        let problem =
            &Problem { line: if lines.is_empty() && problem.line == 1 { 0 } else { problem.line }, ..problem.clone() };
        one(problem, problem.line.checked_sub(1).and_then(|index| lines.get(index)).map(String::as_str))
    };
    problems.iter().map(render).collect()
}

/// Reads the file's lines. A file is named from the current folder or from the repository's root, which lies above it.
fn read_lines(file: &str) -> Vec<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let mut bytes = Vec::new();
    if let Some(path) = here.ancestors().map(|folder| folder.join(Path::new(file))).find(|path| path.is_file()) {
        let _ = std::fs::File::open(path).and_then(|file| file.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes));
    }
    // A file that is not text is only quoted, with a mark for each bad byte.
    let text = decode_text(file, &bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned());
    text.lines().map(|line| clip(line, MAX_LINE_BYTES)).collect()
}

fn one(problem: &Problem, source_line: Option<&str>) -> String {
    let level = if problem.is_error() { Level::ERROR } else { Level::WARNING };
    let file = text::line(&problem.file);
    let mut group = Group::with_title(level.primary_title(text::plain(&problem.message)));
    group = match source_line.map(text::plain).filter(|source| !source.trim().is_empty()) {
        Some(source) => {
            let span = source.len() - source.trim_start().len()..source.trim_end().len();
            let snippet = Snippet::source(source).path(file).line_start(problem.line);
            group.element(snippet.annotation(AnnotationKind::Primary.span(span)))
        }
        None if problem.line > 0 => group.element(Origin::path(file).line(problem.line)),
        None => group.element(Origin::path(file)),
    };
    if let Some(hint) = &problem.hint {
        group = group.element(Level::HELP.with_name("hint").message(text::plain(hint)));
    }
    Renderer::styled().render(&[group]) + "\n\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_shows_its_place_its_line_and_its_hint() {
        let problem = Problem::error("plan.md", 7, "B-9 is unknown").with_hint("did you mean B-1?");
        let shown = text::plain(&one(&problem, Some("**Depends On:** \x1b[2JB-9")));
        for expected in ["error: B-9 is unknown", "plan.md:7", "7 | **Depends On:** B-9", "hint: did you mean B-1?"] {
            assert!(shown.contains(expected), "{shown}");
        }
        assert!(text::plain(&one(&problem, None)).contains("plan.md:7"));
    }
}
