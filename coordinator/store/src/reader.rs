//! Reads the log, from any thread.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use woodward_proto::{Record, Seq, TicketId};

use crate::{
    Result,
    chain::{self, GENESIS, Hash, RecordRun},
    checkpoint::JournalPosition,
    folder::Folder,
    index::Index,
    journal::JournalScanner,
};

/// A reader holds no lock of sled's. A reader that outlives its [`crate::Store`] reads the journal instead.
#[derive(Clone)]
pub struct LogReader {
    folder: Folder,
    index: Arc<Mutex<Index>>,
}

impl LogReader {
    pub(crate) fn new(folder: &Folder, index: Index) -> Self {
        Self { folder: folder.clone(), index: Arc::new(Mutex::new(index)) }
    }

    pub fn last_seq(&self) -> Seq {
        self.index().head().seq
    }

    /// Gives the records after `seq`, up to the last that is committed now.
    pub fn after(&self, seq: Seq) -> Records {
        Records { lines: self.lines(seq, LineSource::AllRuns), ticket: None }
    }

    pub fn of_ticket(&self, ticket: &TicketId, after: Seq) -> Records {
        Records { lines: self.lines(after, LineSource::Ticket(ticket.clone())), ticket: Some(ticket.clone()) }
    }

    /// Gives the record's hash, or `None` if the log does not reach `seq`.
    pub(crate) fn hash_at(&self, seq: Seq) -> Result<Option<Hash>> {
        let head = self.index().head();
        match seq {
            0 => Ok(Some(GENESIS)),
            _ if seq == head.seq => Ok(Some(head.hash)),
            _ => Ok(self.lines(seq - 1, LineSource::AllRuns).next()?.and_then(|(_, line)| chain::stated_hash(line))),
        }
    }

    pub(crate) fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lines(&self, after: Seq, source: LineSource) -> LineCursor {
        let head = self.index().head();
        LineCursor { reader: self.clone(), source, head, passed: after, runs: VecDeque::new(), offset: 0 }
    }
}

/// Records in order. The iterator ends after an error.
pub struct Records {
    lines: LineCursor,
    ticket: Option<TicketId>,
}

impl Iterator for Records {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.lines.next().transpose()?.and_then(|(seq, line)| chain::parse(seq, line)) {
                Ok(record) if self.ticket.is_some() && record.ticket_id != self.ticket => {}
                Ok(record) => return Some(Ok(record)),
                Err(error) => {
                    self.lines.passed = Seq::MAX;
                    return Some(Err(error));
                }
            }
        }
    }
}

enum LineSource {
    AllRuns,
    /// The runs that hold this ticket's records, among others.
    Ticket(TicketId),
    Journal(Box<JournalScanner>),
}

struct LineCursor {
    reader: LogReader,
    source: LineSource,
    head: JournalPosition,
    /// Nothing up to this record is wanted any more.
    passed: Seq,
    runs: VecDeque<RecordRun>,
    /// Where the next line of the front run begins. That run's `first` is kept as the seq of that line.
    offset: usize,
}

impl LineCursor {
    fn next(&mut self) -> Result<Option<(Seq, &[u8])>> {
        while self.passed < self.head.seq {
            let Some(run) = self.runs.front_mut() else {
                self.fetch()?;
                continue;
            };
            let Some(length) = chain::lines(&run.lines[self.offset..]).next().map(<[u8]>::len) else {
                self.runs.pop_front();
                self.offset = 0;
                continue;
            };
            let (seq, start) = (run.first, self.offset);
            run.first += 1;
            self.offset += length;
            if seq > self.passed {
                self.passed = seq;
                return Ok((seq <= self.head.seq).then(|| (seq, &self.runs[0].lines[start..start + length])));
            }
        }
        Ok(None)
    }

    /// Gets more runs, or moves on to the journal.
    fn fetch(&mut self) -> Result<()> {
        let wanted = self.passed + 1;
        let runs = match &mut self.source {
            LineSource::AllRuns => self.reader.index().read(|tables| tables.runs_from(wanted)),
            LineSource::Ticket(ticket) => self.reader.index().read(|tables| tables.runs_of(ticket, wanted)),
            LineSource::Journal(scanner) => Some(scanner.next_group()?.map(|group| group.run).into_iter().collect()),
        };
        match runs {
            Some(runs) if runs.is_empty() => self.passed = self.head.seq,
            Some(runs) => self.runs = runs.into(),
            None => {
                self.source =
                    LineSource::Journal(Box::new(JournalScanner::open_existing(&self.reader.folder, self.head)?))
            }
        }
        Ok(())
    }
}
