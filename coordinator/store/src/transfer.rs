//! Whole-log operations that need only the journal.

use std::{
    fs,
    io::{BufRead, Write},
    path::Path,
};

use woodward_proto::{Json, Record};

use crate::{
    Result, StoreError,
    chain::{self, Hash, RecordRun},
    checkpoint::{self, JournalPosition},
    folder::Folder,
    journal::{JournalScanner, NewJournal},
};

/// An export does not say where groups ended, so imported records are framed by size.
const IMPORT_FRAME_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verified {
    pub records: u64,
    /// The last record's hash, in hex, which vouches for the whole log.
    pub head_hash: String,
}

/// Checks every checksum and hash, and hands each record to `each`. This is safe beside a running coordinator.
pub fn verify(dir: impl AsRef<Path>, mut each: impl FnMut(&Record)) -> Result<Verified> {
    let head = scan(dir.as_ref(), |run| {
        run.numbered().try_for_each(|(seq, line)| chain::parse(seq, line).map(|record| each(&record)))
    })?;
    Ok(Verified { records: head.seq, head_hash: hex::encode(head.hash) })
}

/// Writes the log as JSON Lines, and returns the number of records. This is safe beside a running coordinator.
///
/// If the journal is damaged, the groups before the damage are written and can be imported.
pub fn export(dir: impl AsRef<Path>, out: &mut impl Write) -> Result<u64> {
    let output = |cause| StoreError::Output { cause };
    let scanned = scan(dir.as_ref(), |run| out.write_all(&run.lines).map_err(output));
    let flushed = out.flush().map_err(output);
    scanned.and_then(|head| flushed.map(|()| head.seq))
}

/// Makes a store from an export, and returns the number of records. After an error, `dir` is as it was.
pub fn import(dir: impl AsRef<Path>, input: impl BufRead) -> Result<u64> {
    let dir = dir.as_ref();
    let existed = dir.exists();
    let folder = Folder::new(dir);
    let _lock = folder.claim()?;
    let imported = ensure_empty(&folder).and_then(|()| write_journal(&folder, input));
    if imported.is_err() && !existed {
        let _ = fs::remove_dir(dir);
    }
    imported
}

fn scan(dir: &Path, mut visit: impl FnMut(&RecordRun) -> Result<()>) -> Result<JournalPosition> {
    let folder = Folder::new(dir);
    // The checkpoint is read first, so that it is not ahead of a journal that is growing.
    let Some(mut scanner) = JournalScanner::open(&folder, checkpoint::read(&folder))? else {
        return Ok(JournalPosition::START);
    };
    while let Some(group) = scanner.next_group()? {
        visit(&group.run)?;
    }
    Ok(scanner.position())
}

/// Fails unless the store is empty. A store that was created and never written to counts, and a damaged store does not.
fn ensure_empty(folder: &Folder) -> Result<()> {
    let is_empty = match JournalScanner::open(folder, JournalPosition::START) {
        Ok(None) => true,
        Ok(Some(scanner)) => {
            checkpoint::read(folder).seq == 0
                && fs::metadata(folder.journal()).is_ok_and(|journal| journal.len() == scanner.position().offset)
        }
        Err(error @ StoreError::Io { .. }) => return Err(error),
        Err(_) => false,
    };
    if is_empty { Ok(()) } else { Err(StoreError::NotEmpty { dir: folder.dir() }) }
}

fn write_journal(folder: &Folder, input: impl BufRead) -> Result<u64> {
    let mut draft = NewJournal::begin(folder)?;
    let mut head = JournalPosition::START;
    let mut run = RecordRun { first: 1, lines: Vec::new() };
    for (number, line) in (1..).zip(input.split(b'\n')) {
        let at_fault = |reason| StoreError::ImportLine { line: number, reason };
        let line = line.map_err(|cause| at_fault(cause.to_string()))?;
        if line.trim_ascii().is_empty() {
            continue;
        }
        let line = [line.trim_ascii(), b"\n"].concat();
        head.hash = check_line(&head, &line).map_err(at_fault)?;
        head.seq += 1;
        run.lines.extend(line);
        if run.lines.len() >= IMPORT_FRAME_BYTES {
            draft.add(&run)?;
            run = RecordRun { first: head.seq + 1, lines: Vec::new() };
        }
    }
    if !run.lines.is_empty() {
        draft.add(&run)?;
    }
    head.offset = draft.publish()?;
    checkpoint::write(folder, head);
    Ok(head.seq)
}

fn check_line(previous: &JournalPosition, line: &[u8]) -> Result<Hash, String> {
    let record = Record::from_json(line).map_err(|cause| {
        // The parser counts lines within this one line, which would contradict ours.
        let cause = cause.to_string();
        format!("it is not a record ({})", cause.rsplit_once(" at line ").map_or(cause.as_str(), |(what, _)| what))
    })?;
    let expected = previous.seq + 1;
    if record.seq != expected {
        return Err(format!("it holds record {}, where record {expected} belongs", record.seq));
    }
    chain::follow(&previous.hash, line).map_err(|reason| format!("record {expected} was altered: {reason}"))
}
