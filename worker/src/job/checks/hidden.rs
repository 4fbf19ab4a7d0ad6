//! Runs the checks once more, with the hidden tests. Of that run, only the names of the tests that failed leave the
//! transcript: a runner's output quotes a test's source.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use woodward_git::Version;
use woodward_proto::{Ending, Flake, FlakeOrigin, TestCase, TestFindings};

use super::{
    audit::passes_as,
    names::{shortened, without_parameters},
    slot::CheckSlot,
    suite::Suite,
};
use crate::inventory::Verdict;

const WITHHELD: &str =
    "It passes without the hidden tests, and fails with them. Their source and output are not shown.";

pub(super) async fn run(
    slot: &mut CheckSlot<'_>,
    suite: &Suite,
    own: &Version,
    findings: &mut TestFindings,
) -> Result<Ending, Ending> {
    let unnamed =
        || Ending::broken("this host's woodward.toml does not set `tests.hidden`; set it there too".to_owned());
    let folder = slot.attempt.assignment.site.hidden_tests.clone().ok_or_else(unnamed)?;
    let files = files_in(&folder).map_err(|error| {
        Ending::broken(format!("cannot read the hidden tests: {error}; mend `tests.hidden` in woodward.toml"))
    })?;
    slot.attempt.note("Running the checks with the hidden tests.");
    if !slot.hold(own).await? {
        return Err(Ending::broken(
            "setup failed on a tree on which it had just passed; see the transcript".to_owned(),
        ));
    }
    let start = slot.checkpoint().await?;
    slot.lay_over(folder, files).await?;
    let repeated = suite.repeat(slot, "hidden tests").await;
    slot.remove_overlay(&start).await?;

    for (check, series) in repeated? {
        if !passes_as(check, &series.last) {
            findings.failures = shortened(bare(series.last.tests_with(Verdict::Failed)));
            return Ok(Ending::CheckFailed {
                command: check.command.clone(),
                output: WITHHELD.into(),
                is_verify: false,
            });
        }
        let flaky = shortened(bare(series.failed_earlier.iter())).into_iter();
        findings.flakes.extend(flaky.map(|test| Flake { name: test.name, origin: FlakeOrigin::Unknown }));
    }
    Ok(Ending::Finished)
}

/// Returns the tests without their messages and parameters, which may tell the expected values.
fn bare<'a>(tests: impl Iterator<Item = &'a TestCase>) -> Vec<TestCase> {
    let bare = |test: &TestCase| TestCase { name: without_parameters(&test.name).to_owned(), ..TestCase::default() };
    let mut tests: Vec<_> = tests.map(bare).collect();
    tests.dedup();
    tests
}

fn files_in(folder: &Path) -> walkdir::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry?;
        files
            .extend(entry.path().strip_prefix(folder).ok().filter(|_| entry.file_type().is_file()).map(Path::to_owned));
    }
    Ok(files)
}
