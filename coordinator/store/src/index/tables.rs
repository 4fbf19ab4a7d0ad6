//! What sled holds, laid out so that a missing entry is noticed as surely as a wrong one.
//!
//! | Key | Value | A gap shows because |
//! |---|---|---|
//! | `r`, last seq | first seq, lines | each run starts where the last one ended |
//! | `t`, ticket, 0, a run's last seq | nothing | the ticket's count differs |
//! | `n`, ticket | the number of its `t` keys | the total differs |
//! | `summary` | the position in the journal, the total of all counts | it is always there |

use std::{
    collections::BTreeMap,
    ops::ControlFlow::{Break, Continue},
    path::Path,
};

use serde::Deserialize;
use woodward_proto::{Seq, TicketId};

use super::database::{Database, IndexFault};
use crate::{chain::RecordRun, checkpoint::JournalPosition, journal::Group, seal::take};

const SUMMARY: &[u8] = b"summary";
/// Records share a value up to about this size, because sled's time to open and to write grows with its keys.
const RUN_BYTES: usize = 4 << 10;
/// How much waits in memory until a read asks for it, and how much one read returns.
const BATCH_BYTES: usize = 128 << 10;
const TICKET_RUNS_PER_READ: usize = 512;
/// The most that sled has to scan when it opens after a crash, and after a clean end.
const UNSETTLED_WHILE_OPEN: usize = 16 << 20;
const UNSETTLED_WHEN_CLOSED: usize = 512 << 10;

pub struct Tables {
    database: Database,
    /// The position includes what is still in `waiting`.
    position: JournalPosition,
    total_links: u64,
    are_counts_audited: bool,
    waiting: Vec<Group>,
    waiting_bytes: usize,
    unsettled_bytes: usize,
}

impl Tables {
    pub fn create(path: &Path) -> Result<Self, IndexFault> {
        let tables = Self::new(Database::open(path)?, JournalPosition::START, 0);
        tables.database.write(vec![tables.summary()])?;
        Ok(tables)
    }

    pub fn open(path: &Path) -> Result<Self, IndexFault> {
        let database = Database::open(path)?;
        let summary = database.get(SUMMARY)?.unwrap_or_default();
        let mut fields = summary.as_slice();
        let position = JournalPosition::take(&mut fields).ok_or_else(|| IndexFault::new("it holds nothing"))?;
        Ok(Self::new(database, position, number(fields)?))
    }

    fn new(database: Database, position: JournalPosition, total_links: u64) -> Self {
        let waiting = Vec::new();
        Self {
            database,
            position,
            total_links,
            are_counts_audited: false,
            waiting,
            waiting_bytes: 0,
            unsettled_bytes: 0,
        }
    }

    pub fn position(&self) -> JournalPosition {
        self.position
    }

    pub fn add(&mut self, group: Group) -> Result<(), IndexFault> {
        self.position = group.end;
        self.waiting_bytes += group.run.lines.len();
        self.waiting.push(group);
        if self.waiting_bytes >= BATCH_BYTES { self.write_waiting() } else { Ok(()) }
    }

    pub fn close(mut self) -> Result<(), IndexFault> {
        self.write_waiting()?;
        self.settle_above(UNSETTLED_WHEN_CLOSED)
    }

    /// Gives some consecutive runs, of which the first holds record `seq`.
    pub fn runs_from(&mut self, seq: Seq) -> Result<Vec<RecordRun>, IndexFault> {
        self.write_waiting()?;
        let (mut runs, mut bytes, mut next) = (Vec::new(), 0, seq);
        self.database.scan(run_key(seq)..=run_key(Seq::MAX), |key, value| {
            let run = decode_run(value)?;
            if run.first > next {
                return Err(missing(next));
            }
            next = number(&key[1..])?.saturating_add(1);
            bytes += run.lines.len();
            runs.push(run);
            Ok(if bytes < BATCH_BYTES { Continue(()) } else { Break(()) })
        })?;
        if runs.is_empty() { Err(missing(seq)) } else { Ok(runs) }
    }

    /// Gives the next few runs that hold a record of the ticket and reach record `seq`. With no more, the list is
    /// empty.
    pub fn runs_of(&mut self, ticket: &TicketId, seq: Seq) -> Result<Vec<RecordRun>, IndexFault> {
        self.write_waiting()?;
        self.audit_counts()?;
        let mut ends = Vec::new();
        self.database.scan(link_key(ticket, 0)..=link_key(ticket, Seq::MAX), |key, _| {
            ends.push(key.last_chunk().copied().map_or(0, Seq::from_be_bytes));
            Ok(Continue(()))
        })?;
        if ends.len() as u64 != self.count_of(ticket)? {
            return Err(IndexFault::new(format_args!("it lacks records of {ticket}")));
        }
        let run_ending_at = |last| decode_run(&self.database.get(&run_key(last))?.ok_or_else(|| missing(last))?);
        ends.into_iter().filter(|last| *last >= seq).take(TICKET_RUNS_PER_READ).map(run_ending_at).collect()
    }

    /// Checks the counts. Otherwise a ticket that sled has lost altogether would look like a ticket with no records.
    fn audit_counts(&mut self) -> Result<(), IndexFault> {
        if !self.are_counts_audited {
            let mut total = 0;
            self.database.scan(b"n".to_vec()..=b"n\xFF".to_vec(), |_, count| {
                total += number(count)?;
                Ok(Continue(()))
            })?;
            if total != self.total_links {
                return Err(IndexFault::new("it lacks some tickets"));
            }
            self.are_counts_audited = true;
        }
        Ok(())
    }

    fn count_of(&self, ticket: &TicketId) -> Result<u64, IndexFault> {
        self.database.get(&count_key(ticket))?.map_or(Ok(0), |count| number(&count))
    }

    fn write_waiting(&mut self) -> Result<(), IndexFault> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let groups = std::mem::take(&mut self.waiting);
        let mut entries = Vec::new();
        let mut links: BTreeMap<TicketId, Vec<Seq>> = BTreeMap::new();
        let (mut value, mut tickets) = (Vec::new(), Vec::new());
        for (seq, line) in groups.iter().flat_map(|group| group.run.numbered()) {
            if value.is_empty() {
                value.extend(seq.to_be_bytes());
            }
            value.extend_from_slice(line);
            tickets.extend(ticket_of(line).map_err(IndexFault::new)?);
            if value.len() >= RUN_BYTES || seq == self.position.seq {
                entries.push((run_key(seq), std::mem::take(&mut value)));
                tickets.drain(..).for_each(|ticket| links.entry(ticket).or_default().push(seq));
            }
        }
        for (ticket, mut ends) in links {
            ends.dedup();
            self.total_links += ends.len() as u64;
            entries.push((count_key(&ticket), (self.count_of(&ticket)? + ends.len() as u64).to_be_bytes().to_vec()));
            entries.extend(ends.into_iter().map(|last| (link_key(&ticket, last), Vec::new())));
        }
        entries.push(self.summary());
        self.database.write(entries)?;
        self.unsettled_bytes += std::mem::take(&mut self.waiting_bytes);
        self.settle_above(UNSETTLED_WHILE_OPEN)
    }

    fn settle_above(&mut self, bytes: usize) -> Result<(), IndexFault> {
        if self.unsettled_bytes > bytes {
            self.unsettled_bytes = 0;
            self.are_counts_audited = false;
            self.database.reopen()?;
            let (key, summary) = self.summary();
            if self.database.get(&key)? != Some(summary) {
                return Err(IndexFault::new("it lost its latest records"));
            }
        }
        Ok(())
    }

    fn summary(&self) -> (Vec<u8>, Vec<u8>) {
        (SUMMARY.to_vec(), [&self.position.to_bytes()[..], &self.total_links.to_be_bytes()].concat())
    }
}

/// The one field of a record that the index needs.
#[derive(Deserialize)]
struct TicketField {
    ticket_id: Option<TicketId>,
}

/// Finds a line's ticket. The id is written after the seq and the time, so most lines need no reading to their end.
fn ticket_of(line: &[u8]) -> serde_json::Result<Option<TicketId>> {
    let third_field = line.splitn(3, |&byte| byte == b',').nth(2);
    match third_field.and_then(|rest| rest.strip_prefix(br#""ticket_id":"#)) {
        Some(rest) => Deserialize::deserialize(&mut serde_json::Deserializer::from_slice(rest)),
        None => Ok(serde_json::from_slice::<TicketField>(line)?.ticket_id),
    }
}

fn run_key(last: Seq) -> Vec<u8> {
    [&b"r"[..], &last.to_be_bytes()].concat()
}

/// Makes the key from a ticket to a run. An id holds no control character, so the zero byte ends it.
fn link_key(ticket: &TicketId, last: Seq) -> Vec<u8> {
    [b"t", ticket.as_str().as_bytes(), &[0], &last.to_be_bytes()].concat()
}

fn count_key(ticket: &TicketId) -> Vec<u8> {
    [b"n", ticket.as_str().as_bytes()].concat()
}

fn decode_run(value: &[u8]) -> Result<RecordRun, IndexFault> {
    Ok(RecordRun { first: number(value)?, lines: value[size_of::<Seq>()..].to_vec() })
}

fn number(mut bytes: &[u8]) -> Result<u64, IndexFault> {
    take(&mut bytes).map(u64::from_be_bytes).ok_or_else(|| IndexFault::new("a value is too short"))
}

fn missing(seq: Seq) -> IndexFault {
    IndexFault::new(format_args!("it lacks record {seq}"))
}
