//! Merges a changelog or a memory bank without conflict. Git's own `union` driver writes a line that two entries share
//! only once, which tears one of them apart.

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// After this the comparison of a huge rewrite turns coarser. No line is lost by that.
const COMPARISON_LIMIT: Duration = Duration::from_secs(5);

/// What one side did to the base.
struct Edits<'a> {
    /// The lines that this side put before each line of the base, and after the last.
    inserted: Vec<Vec<&'a [u8]>>,
    deleted: Vec<bool>,
}

impl<'a> Edits<'a> {
    fn between(base: &[&'a [u8]], side: &[&'a [u8]]) -> Self {
        let mut edits = Self { inserted: vec![Vec::new(); base.len() + 1], deleted: vec![false; base.len()] };
        let mut position = 0;
        for step in capture_diff_slices_deadline(Algorithm::Myers, base, side, Some(Instant::now() + COMPARISON_LIMIT))
        {
            let (tag, old, new) = step.as_tag_tuple();
            if tag != DiffTag::Equal {
                edits.inserted[position].extend(&side[new]);
                edits.deleted[position..position + old.len()].fill(true);
            }
            position += old.len();
        }
        edits
    }
}

/// Returns everything that either side added, each addition in one piece, less what either side removed.
pub(crate) fn merge(base: &[u8], ours: &[u8], theirs: &[u8]) -> Vec<u8> {
    let [mut base, ours, theirs] = [base, ours, theirs].map(lines);
    if base.is_empty() {
        base = shared_preamble(&ours, &theirs);
    }
    let (ours, theirs) = (Edits::between(&base, &ours), Edits::between(&base, &theirs));
    let mut merged: Vec<&[u8]> = Vec::new();
    for (position, (first, second)) in ours.inserted.iter().zip(&theirs.inserted).enumerate() {
        merged.extend(first);
        if second != first {
            let ends_in_text = first.last().is_some_and(|line| !line.trim_ascii().is_empty());
            if ends_in_text && second.first().is_some_and(|line| line.starts_with(b"#")) {
                merged.push(if second[0].ends_with(b"\r") { b"\r" } else { b"" });
            }
            merged.extend(second);
        }
        merged.extend(base.get(position).filter(|_| !ours.deleted[position] && !theirs.deleted[position]));
    }
    merged.into_iter().flat_map(|line| [line, b"\n"]).flatten().copied().collect()
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\n").unwrap_or(line)).collect()
}

/// Returns the title and introduction with which both sides began a new file. They belong to no entry, and stand once.
fn shared_preamble<'a>(ours: &[&'a [u8]], theirs: &[&[u8]]) -> Vec<&'a [u8]> {
    if !ours.first().is_some_and(|line| line.starts_with(b"# ")) {
        return Vec::new();
    }
    let begins_entry = |line: &[u8]| {
        let is_unreleased = line.to_ascii_lowercase().windows(10).any(|word| word == b"unreleased");
        !is_unreleased && [&b"##"[..], b"- ", b"* "].iter().any(|mark| line.starts_with(mark))
    };
    ours.iter().zip(theirs).take_while(|(a, b)| a == b && !begins_entry(a)).map(|(line, _)| *line).collect()
}

#[cfg(test)]
mod tests {
    fn merge(base: &str, ours: &str, theirs: &str) -> String {
        String::from_utf8(super::merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes())).unwrap()
    }

    #[test]
    fn additions_and_removals_of_both_sides_hold() {
        for (base, ours, theirs, expected) in [
            ("# Log\n- old", "# Log\n- old\n- a", "# Log\n- old\n- b\n", "# Log\n- old\n- a\n- b\n"),
            ("", "# Log\n\n- a\n", "# Log\n\n- b\n", "# Log\n\n- a\n- b\n"),
            ("", "### Added\n- a\n", "### Added\n- b\n", "### Added\n- a\n\n### Added\n- b\n"),
            ("# Log\nNothing yet\n", "# Log\n- a\n", "# Log\n- b\n", "# Log\n- a\n- b\n"),
            ("x\r\n", "x\r\n- a\r\n", "x\r\n- a\r\n", "x\r\n- a\r\n"),
            ("- old\n", "", "- old\n- b\n", "- b\n"),
        ] {
            assert_eq!(merge(base, ours, theirs), expected);
        }
    }

    #[test]
    fn entries_that_share_lines_stay_whole_wherever_they_are_put() {
        let entry = |name: &str| format!("### Added\n- {name}\n- **Decisions:** none\n- **Timestamp:** today\n\n");
        let file = |names: &[&str]| format!("# Log\n\n{}", names.iter().map(|name| entry(name)).collect::<String>());
        let with = |names: &[&'static str], at: usize, name| [&names[..at], &[name], &names[at..]].concat();
        let base = ["p", "q"];
        for (a, b, c) in (0..3).flat_map(|a| (0..4).flat_map(move |b| (0..3).map(move |c| (a, b, c)))) {
            let merged = merge(&file(&base), &file(&with(&with(&base, a, "a"), b, "b")), &file(&with(&base, c, "c")));
            for name in ["p", "q", "a", "b", "c"] {
                assert_eq!(merged.matches(&entry(name)).count(), 1, "{name} in {merged}");
            }
        }
    }
}
