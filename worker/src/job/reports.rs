//! Writes a ticket's reports into its worktree.

use std::path::Path;

use woodward_proto::{Ending, ReportFile};

use crate::{attempt::AttemptContext, edit::edit};

const MARK: &str = "<!-- Woodward wrote what follows, from its log and the real diff. -->";

pub(crate) fn write(attempt: &AttemptContext, worktree: &Path, files: &[ReportFile]) -> Ending {
    for file in files {
        if let Err(error) = edit(worktree, file.path.as_str(), |text| with_report(&text, file)) {
            return Ending::broken(format!("cannot write {}: {error}", file.path));
        }
        attempt.note(&format!("Wrote {}.", file.path));
    }
    Ending::Finished
}

/// Puts Woodward's report into the file's text. What an agent wrote stays, and Woodward's part of an earlier round
/// goes.
fn with_report(text: &str, file: &ReportFile) -> String {
    let own = text.split(MARK).next().map(str::trim_end).filter(|own| !own.is_empty());
    format!("{}\n\n{MARK}\n{}", own.unwrap_or(file.opening.trim_end()), file.text)
}
