//! The built-in ComplianceWorker, which writes a ticket's entry in the memory bank.

use std::{fs, io, path::Path};

use woodward_git::memory::{Entry, with_entry};
use woodward_proto::{AgentEvent, Claim, Ending, MEMORY_BANK, Payload, Signal, Timestamp};

use crate::attempt::Attempt;

const VIOLATION: &str = "DRIFT-003";

pub(crate) fn repair(
    attempt: &Attempt,
    worktree: &Path,
    summary: &str,
    decisions: &str,
    artifacts: &[String],
) -> Ending {
    let ticket = &attempt.assignment.ticket_id;
    let timestamp = format!("{:.0}", Timestamp::now());
    let entry = Entry {
        ticket: ticket.clone(),
        summary: summary.to_owned(),
        artifacts: artifacts.to_vec(),
        decisions: decisions.to_owned(),
        timestamp: timestamp.clone(),
    };
    let written = edit(worktree, MEMORY_BANK, |text| with_entry(&text, &entry));
    let violation_id = VIOLATION.to_owned();
    let payload = match written {
        Ok(()) => {
            let repair_action = format!("Wrote the entry for {ticket} in {MEMORY_BANK}.");
            attempt.note(&repair_action);
            Payload::RepairCompleted { violation_id, repair_action }
        }
        Err(error) => {
            let failure_reason = format!("cannot write {MEMORY_BANK}: {error}");
            attempt.note(&failure_reason);
            Payload::RepairFailed { violation_id, failure_reason }
        }
    };
    let event = AgentEvent { timestamp: Some(timestamp), ..payload.into() };
    attempt.send(Signal::Event(Box::new(Claim { ticket_id: Some(ticket.to_string()), event })));
    Ending::Finished
}

/// An agent may have left a link on the way to the file. None is running now, so a look beforehand is enough.
pub(crate) fn edit(worktree: &Path, file: &str, change: impl FnOnce(String) -> String) -> io::Result<()> {
    let mut steps = Path::new(file).ancestors().filter(|step| !step.as_os_str().is_empty());
    if let Some(link) = steps.find(|step| worktree.join(step).is_symlink()) {
        return Err(io::Error::other(format!(
            "{} is a symbolic link; put the real thing in its place",
            link.display()
        )));
    }
    let path = worktree.join(file);
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        read => read?,
    };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    // A full disk must not leave half of the file for the snapshot to keep.
    let draft = path.with_extension(format!("{}.draft", std::process::id()));
    let mut file = fs::File::create_new(&draft)?;
    io::Write::write_all(&mut file, change(text).as_bytes()).and_then(|()| fs::rename(&draft, &path)).inspect_err(
        |_| {
            let _ = fs::remove_file(&draft);
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bank_is_made_and_added_to() {
        let worktree = tempfile::tempdir().unwrap();
        edit(worktree.path(), MEMORY_BANK, |text| text + "one ").unwrap();
        edit(worktree.path(), MEMORY_BANK, |text| text + "two").unwrap();
        assert_eq!(fs::read_to_string(worktree.path().join(MEMORY_BANK)).unwrap(), "one two");
    }

    #[test]
    fn nothing_is_written_through_a_link() {
        for link in [".github", ".github/memory-bank", MEMORY_BANK] {
            let (worktree, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
            let path = worktree.path().join(link);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(outside.path(), path).unwrap();
            let error = edit(worktree.path(), MEMORY_BANK, |_| "entry".to_owned()).unwrap_err();
            assert!(error.to_string().starts_with(&format!("{link} is a symbolic link")), "{error}");
            assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
        }
    }
}
