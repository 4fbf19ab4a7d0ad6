//! The copy of the log in sled, and its repair.

mod database;
mod tables;

use std::{fs, io::ErrorKind};

pub use database::IndexFault;
pub use tables::Tables;

use crate::{
    Result, StoreError,
    checkpoint::JournalPosition,
    folder::Folder,
    journal::{Group, JournalScanner},
};

/// A process that was killed leaves this file. The index then lags as a matter of course, which needs no notice.
const IN_USE: &str = "in-use";

/// The index holds every record up to `head`, or nothing at all: then reads go to the journal.
pub struct Index {
    folder: Folder,
    head: JournalPosition,
    tables: Option<Tables>,
    notices: Vec<String>,
}

/// Why the tables could not be filled.
enum FillError {
    Journal(StoreError),
    Index(IndexFault),
}

impl Index {
    /// Opens what is on disk, without a check against the journal.
    pub fn find(folder: &Folder) -> Result<Tables, IndexFault> {
        if folder.index().exists() { Tables::open(&folder.index()) } else { Err(IndexFault::new("it is missing")) }
    }

    /// Brings what was found up to `head`. Only damage to the journal is an error.
    pub fn recover(folder: &Folder, head: JournalPosition, found: Result<Tables, IndexFault>) -> Result<Self> {
        let mut index = Self { folder: folder.clone(), head, tables: None, notices: Vec::new() };
        let reached = found.as_ref().map_or(0, |tables| tables.position().seq);
        match index.fill(found) {
            Ok(()) if reached == head.seq || folder.index().join(IN_USE).exists() => {}
            Ok(()) => index.notices.push(format!(
                "The log's index ended at record {reached} of {}, and the rest was rebuilt from the journal. Nothing is \
                 lost.",
                head.seq
            )),
            Err(FillError::Journal(error)) => return Err(error),
            Err(FillError::Index(fault)) => index.rebuild(&fault)?,
        }
        let _ = fs::write(folder.index().join(IN_USE), []);
        Ok(index)
    }

    pub fn head(&self) -> JournalPosition {
        self.head
    }

    pub fn take_notices(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notices)
    }

    /// Adds a group. The group is committed already, so nothing that goes wrong here may fail the append.
    pub fn add(&mut self, group: Group) {
        self.head = group.end;
        if let Some(Err(fault)) = self.tables.as_mut().map(|tables| tables.add(group)) {
            self.repair(&fault);
        }
    }

    /// Reads, and after a fault rebuilds and reads again. `None` means that only the journal can answer.
    pub fn read<T>(&mut self, read: impl Fn(&mut Tables) -> Result<T, IndexFault>) -> Option<T> {
        match read(self.tables.as_mut()?) {
            Ok(found) => return Some(found),
            Err(fault) => self.repair(&fault),
        }
        let second_try = read(self.tables.as_mut()?);
        second_try.map_err(|fault| self.give_up(&fault)).ok()
    }

    pub fn close(&mut self) {
        let _ = fs::remove_file(self.folder.index().join(IN_USE));
        if let Some(Err(fault)) = self.tables.take().map(Tables::close) {
            tracing::debug!(%fault, "the log's index was not closed cleanly");
        }
    }

    /// Rebuilds the index in mid-run, when nobody may be looking at the notices.
    fn repair(&mut self, fault: &IndexFault) {
        let known = self.notices.len();
        if let Err(error) = self.rebuild(fault) {
            self.give_up(&IndexFault::new(error));
        }
        self.notices[known..].iter().for_each(|notice| tracing::warn!("{notice}"));
    }

    fn rebuild(&mut self, fault: &IndexFault) -> Result<()> {
        self.tables = None;
        let fresh = self.remove().and_then(|()| Tables::create(&self.folder.index()));
        match self.fill(fresh) {
            Ok(()) if self.head.seq == 0 => {}
            Ok(()) => self.notices.push(format!(
                "The log's index was rebuilt from the journal, up to record {}, because {fault}. Nothing is lost.",
                self.head.seq
            )),
            Err(FillError::Journal(error)) => return Err(error),
            Err(FillError::Index(fault)) => self.give_up(&fault),
        }
        Ok(())
    }

    fn give_up(&mut self, fault: &IndexFault) {
        self.tables = None;
        // The usual cause is a full disk, and the journal has the better claim to the space.
        let _ = self.remove();
        self.notices.push(format!(
            "The log's index cannot be rebuilt: {fault}. Until the next start, reads come from the journal, more slowly."
        ));
    }

    fn remove(&self) -> Result<(), IndexFault> {
        let path = self.folder.index();
        match if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) } {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(IndexFault::new(cause)),
            _ => Ok(()),
        }
    }

    fn fill(&mut self, tables: Result<Tables, IndexFault>) -> Result<(), FillError> {
        let mut tables = tables.map_err(FillError::Index)?;
        let mut scanner = JournalScanner::open_existing(&self.folder, self.head).map_err(FillError::Journal)?;
        if !scanner.skip_to(tables.position()).map_err(FillError::Journal)? {
            return Err(FillError::Index(IndexFault::new("it does not match the journal")));
        }
        // Past the head there may be an append in progress.
        while scanner.position().seq < self.head.seq
            && let Some(group) = scanner.next_group().map_err(FillError::Journal)?
        {
            tables.add(group).map_err(FillError::Index)?;
        }
        self.tables = Some(tables);
        Ok(())
    }
}
