//! Creates, recovers and appends to the journal.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
};

use woodward_proto::{Record, Seq};

use super::{Group, JournalScanner, format};
use crate::{
    Result, StoreError,
    chain::{self, RecordRun},
    checkpoint::{self, JournalPosition},
    error::IoContext,
    folder::Folder,
};

/// Everything that changes an existing journal. Tests wrap the file to watch these calls, or to make them fail.
pub trait JournalFile: Send + Sync {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// Returns once all earlier calls would survive a power cut.
    fn sync(&mut self) -> io::Result<()>;
    fn truncate(&mut self, length: u64) -> io::Result<()>;
}

impl JournalFile for File {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }
}

pub struct Journal {
    folder: Folder,
    file: Box<dyn JournalFile>,
    head: JournalPosition,
    /// A failed append left bytes behind `head`.
    has_torn_tail: bool,
}

impl Journal {
    /// Checks what follows `committed`, and cuts off a torn tail.
    pub fn recover(
        folder: &Folder,
        committed: JournalPosition,
        mut file: Box<dyn JournalFile>,
        notices: &mut Vec<String>,
    ) -> Result<Self> {
        let mut scanner = JournalScanner::open_existing(folder, committed)?;
        // If that record is not there, the scan starts from the beginning and finds out why.
        scanner.skip_to(committed)?;
        while scanner.next_group()?.is_some() {}
        let head = scanner.position();

        let tail = scanner.into_tail()?;
        if !tail.is_empty() {
            let kept = keep_tail(folder, head.seq, &tail)?;
            file.truncate(head.offset).cannot("shorten", &folder.journal())?;
            notices.push(format!(
                "The journal ended in an unfinished write, as a crash leaves it. The {} bytes after record {} were cut \
                 off and kept in {}.",
                tail.len(),
                head.seq,
                kept.display()
            ));
        }
        if !tail.is_empty() || head != checkpoint::read(folder) {
            // A process that was killed before its sync leaves a whole group that is not yet safe to act on.
            file.sync().cannot("sync", &folder.journal())?;
            checkpoint::write(folder, head);
        }
        Ok(Self { folder: folder.clone(), file, head, has_torn_tail: false })
    }

    pub fn head(&self) -> JournalPosition {
        self.head
    }

    pub fn append(&mut self, records: &[Record]) -> Result<Group> {
        let mut run = RecordRun { first: self.head.seq + 1, lines: Vec::new() };
        let mut end = self.head;
        for record in records {
            let invalid = |reason| StoreError::InvalidRecord { seq: record.seq, reason };
            end.seq += 1;
            if record.seq != end.seq {
                return Err(invalid(format!("the next record must be {}", end.seq)));
            }
            end.hash = chain::write_line(&mut run.lines, &end.hash, record)
                .map_err(|cause| invalid(format!("it could not be read back: {cause}")))?;
        }
        let frame = format::frame(run.first, &run.lines);
        end.offset += frame.len() as u64;

        if let Err(cause) = self.commit(&frame) {
            let dir = self.folder.dir();
            self.has_torn_tail = self.roll_back().is_err();
            return Err(match self.has_torn_tail {
                true => StoreError::AppendInDoubt { dir, cause },
                false => StoreError::AppendFailed { dir, cause },
            });
        }
        self.head = end;
        checkpoint::write(&self.folder, end);
        Ok(Group { run, end })
    }

    fn commit(&mut self, frame: &[u8]) -> io::Result<()> {
        if self.has_torn_tail {
            self.roll_back()?;
            self.has_torn_tail = false;
        }
        self.file.write(self.head.offset, frame)?;
        self.file.sync()
    }

    fn roll_back(&mut self) -> io::Result<()> {
        self.file.truncate(self.head.offset)?;
        self.file.sync()
    }
}

fn keep_tail(folder: &Folder, after: Seq, tail: &[u8]) -> Result<PathBuf> {
    let path = folder.dir().join(format!("torn-{after}-{:08x}", crc32fast::hash(tail)));
    File::create(&path)
        .and_then(|mut file| file.write_all(tail).and_then(|()| file.sync_all()))
        .cannot("write", &path)?;
    folder.sync()?;
    Ok(path)
}

/// A new journal, which appears whole or not at all.
pub struct NewJournal {
    folder: Folder,
    path: PathBuf,
    file: File,
}

impl NewJournal {
    pub fn begin(folder: &Folder) -> Result<Self> {
        let path = folder.journal().with_extension("new");
        let mut draft = Self { folder: folder.clone(), file: File::create(&path).cannot("create", &path)?, path };
        draft.file.write_all(&format::header()).cannot("write", &draft.path)?;
        Ok(draft)
    }

    pub fn add(&mut self, run: &RecordRun) -> Result<()> {
        self.file.write_all(&format::frame(run.first, &run.lines)).cannot("write", &self.path)
    }

    /// Puts the journal in place, and returns its length.
    pub fn publish(self) -> Result<u64> {
        self.file.sync_all().cannot("sync", &self.path)?;
        let length = self.file.metadata().cannot("read", &self.path)?.len();
        fs::rename(&self.path, self.folder.journal()).cannot("rename", &self.path)?;
        self.folder.sync_with_parents()?;
        Ok(length)
    }
}

impl Drop for NewJournal {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
