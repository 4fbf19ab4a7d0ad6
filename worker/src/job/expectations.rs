//! Sets a ticket's expectations against the files of a checked-out commit.

use std::{fs, path::Path};

use woodward_proto::{EXPECTATIONS_CHECK, Ending, Expectation, MAX_OUTPUT_BYTES, clip, decode_text, missing_sections};

use crate::attempt::AttemptContext;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// Checks the expectations and names every fault at once, since each rework costs an agent's run.
pub(crate) fn check(attempt: &AttemptContext, worktree: &Path, expects: &[Expectation]) -> Ending {
    let faults = expects
        .iter()
        .flat_map(|expected| faults(worktree, expected).into_iter().map(|fault| format!("{} {fault}.", expected.path)));
    let output = faults.collect::<Vec<_>>().join("\n");
    if output.is_empty() {
        return Ending::Finished;
    }
    attempt.note(&output);
    let output = clip(&output, MAX_OUTPUT_BYTES - '…'.len_utf8());
    Ending::CheckFailed { command: EXPECTATIONS_CHECK.into(), output, is_verify: true }
}

fn faults(worktree: &Path, expected: &Expectation) -> Vec<String> {
    let is_inside = |path: &_| worktree.canonicalize().is_ok_and(|root| Path::starts_with(path, root));
    let Some(path) = worktree.join(expected.path.as_str()).canonicalize().ok().filter(|path| is_inside(path)) else {
        return vec!["does not exist, or git ignores it".into()];
    };
    if *expected == Expectation::exists(expected.path.clone()) {
        return Vec::new();
    }
    let is_readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
    match is_readable.then(|| fs::read(&path).ok()).flatten() {
        Some(bytes) => match decode_text(expected.path.as_str(), &bytes) {
            Ok(text) => faults_of_text(&text, expected),
            Err(problem) => vec![format!("is not text at line {}: save it as UTF-8", problem.line)],
        },
        None => vec![format!("is no readable file of at most {} MiB", MAX_FILE_BYTES >> 20)],
    }
}

fn faults_of_text(text: &str, expected: &Expectation) -> Vec<String> {
    let (lines, characters, lowered) = (text.lines().count(), text.chars().count(), text.to_lowercase());
    let absent = expected.contains.iter().filter(|wanted| !contains(text, wanted));
    let mut faults: Vec<_> = absent.map(|wanted| format!("does not contain `{wanted}`")).collect();
    faults.extend(missing_sections(text, &expected.sections).iter().map(|name| format!("lacks the section `{name}`")));
    let said = expected.forbidden.iter().filter(|words| lowered.contains(&words.to_lowercase()));
    faults.extend(said.map(|words| format!("says `{words}`, which is forbidden")));
    let (least, most) = (expected.min_lines.filter(|n| lines < *n), expected.max_lines.filter(|n| lines > *n));
    faults.extend(least.map(|least| format!("has {lines} lines, and needs at least {least}")));
    faults.extend(most.map(|most| format!("has {lines} lines, and may have at most {most}")));
    let most = expected.max_characters.filter(|most| characters > *most);
    faults.extend(most.map(|most| format!("has {characters} characters, and may have at most {most}")));
    faults
}

/// Returns whether the text holds what is wanted. Plans write both plain text and patterns here. Only text with a sure
/// sign of a pattern is tried as one: `[1.0.0]` would match any digit 1.
fn contains(text: &str, wanted: &str) -> bool {
    let is_pattern = [".*", ".+", "|", "\\"].iter().any(|sign| wanted.contains(sign));
    let pattern = || regex::Regex::new(wanted).ok().filter(|pattern| !pattern.is_match(""));
    text.contains(wanted) || (is_pattern && pattern().is_some_and(|pattern| pattern.is_match(text)))
}

#[cfg(test)]
mod tests {
    use woodward_proto::PathPattern;

    use super::*;

    #[test]
    fn text_is_literal_unless_it_is_plainly_a_pattern() {
        let text = "import { version } from 'x'; // 1.2\ngroups?: string[]";
        for (wanted, is_found) in [
            ("groups?: string[]", true),
            ("import.*version", true),
            ("nothing|version", true),
            ("[1.0.0]", false),
            ("a || b", false),
        ] {
            assert_eq!(contains(text, wanted), is_found, "{wanted}");
        }
    }

    #[test]
    fn a_pattern_can_exhaust_neither_memory_nor_time() {
        // The first would match, but is too large to compile. The second stalls a matcher that backtracks.
        assert!(!contains("b", "b|((a{1000}){1000}){1000}"));
        assert!(!contains(&"a".repeat(100_000), "^(a+|aa)+b"));
    }

    #[test]
    fn a_link_out_of_the_worktree_is_no_artifact() {
        let (worktree, outside) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
        std::os::unix::fs::symlink(outside.path(), worktree.path().join("out")).unwrap();
        fs::create_dir(worktree.path().join("folder")).unwrap();
        let faults = |path| faults(worktree.path(), &Expectation::exists(PathPattern::parse(path).unwrap())).len();
        assert_eq!((faults("out"), faults("folder/")), (1, 0));
    }
}
