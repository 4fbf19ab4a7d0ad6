//! What `append` promises, with a disk that works and one that does not.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, ErrorKind},
    sync::{Arc, Mutex},
};

use woodward_proto::{Event, Record, Usage};
use woodward_store::{JournalFile, Store, StoreError};

use crate::support::{Log, all, assert_holds, record, records};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Call {
    Write,
    Sync,
    Truncate,
}

#[derive(Default)]
struct Script {
    calls: Vec<Call>,
    /// These calls fail, once each and in this order.
    failures: VecDeque<Call>,
}

#[derive(Clone, Default)]
struct Disk(Arc<Mutex<Script>>);

impl Disk {
    fn open(log: &Log) -> (Self, Store) {
        let disk = Self::default();
        let (store, _) = Store::open_with(&log.dir, |file| Watched { file, disk: disk.clone() }).unwrap();
        (disk, store)
    }

    fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.0.lock().unwrap().calls)
    }

    fn fail(&self, calls: &[Call]) {
        self.0.lock().unwrap().failures.extend(calls);
    }

    fn note(&self, call: Call) -> io::Result<()> {
        let mut script = self.0.lock().unwrap();
        script.calls.push(call);
        script.failures.pop_front_if(|next| *next == call).map_or(Ok(()), |_| Err(ErrorKind::StorageFull.into()))
    }
}

struct Watched {
    file: File,
    disk: Disk,
}

impl JournalFile for Watched {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let outcome = self.disk.note(Call::Write);
        self.file.write(offset, if outcome.is_ok() { bytes } else { &bytes[..bytes.len() / 2] })?;
        outcome
    }

    fn sync(&mut self) -> io::Result<()> {
        self.disk.note(Call::Sync).and_then(|()| self.file.sync())
    }

    fn truncate(&mut self, length: u64) -> io::Result<()> {
        self.disk.note(Call::Truncate).and_then(|()| self.file.truncate(length))
    }
}

#[test]
fn each_group_is_written_and_then_synced_once_before_append_returns() {
    let log = Log::absent();
    let (disk, mut store) = Disk::open(&log);
    for group in [1..=1, 2..=500] {
        store.append(&records(group)).unwrap();
        assert_eq!(disk.take_calls(), [Call::Write, Call::Sync]);
    }
    store.append(&[]).unwrap();
    assert_eq!(disk.take_calls(), []);
}

/// `fdatasync` refuses a pipe with EINVAL. `sync_file_range`, which is not durable, says ESPIPE.
#[cfg(target_os = "linux")]
#[test]
fn the_real_sync_asks_the_kernel_for_durability() {
    let (_reader, writer) = io::pipe().unwrap();
    let mut pipe = File::from(std::os::fd::OwnedFd::from(writer));
    assert_eq!(pipe.sync().unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn a_group_that_a_killed_process_left_is_synced_before_it_is_served() {
    let log = Log::of_journal(&Log::with(4, 2).read("journal"));
    let (disk, store) = Disk::open(&log);
    assert_eq!(disk.take_calls(), [Call::Sync]);
    assert_holds(&store, 4);
}

#[test]
fn a_full_disk_fails_the_append_loses_nothing_and_can_be_recovered_from() {
    for failing in [Call::Write, Call::Sync] {
        let log = Log::with(3, 3);
        let before = log.read("journal");
        let (disk, mut store) = Disk::open(&log);
        disk.fail(&[failing]);
        let error = store.append(&records(4..=9)).unwrap_err();
        assert!(matches!(error, StoreError::AppendFailed { .. }), "{error}");
        assert!(error.hint().unwrap().contains("free some disk space"));
        assert_eq!(log.read("journal"), before);
        assert_holds(&store, 3);

        store.append(&records(4..=5)).unwrap();
        drop(store);
        assert_holds(&log.open(), 5);
    }
}

#[test]
fn a_write_that_cannot_be_undone_is_cleared_before_the_next() {
    let log = Log::with(3, 3);
    let (disk, mut store) = Disk::open(&log);
    disk.fail(&[Call::Sync, Call::Truncate]);
    assert!(matches!(store.append(&records(4..=9)), Err(StoreError::AppendInDoubt { .. })));
    store.append(&records(4..=4)).unwrap();
    drop(store);
    assert_holds(&log.open(), 4);
}

#[test]
fn one_bad_record_refuses_its_whole_group() {
    let log = Log::with(2, 2);
    let mut store = log.open();
    let usage = Usage { cost_usd: f64::INFINITY, ..Usage::default() };
    for bad in [record(3), record(5), Record { event: Event::UsageRecorded { usage, is_presumed: false }, ..record(4) }]
    {
        assert!(matches!(store.append(&[record(3), bad]), Err(StoreError::InvalidRecord { .. })));
    }
    assert_holds(&store, 2);
    assert_eq!(log.verify().unwrap(), 2);
}

#[test]
fn readers_and_verify_see_only_whole_groups_while_the_log_grows() {
    let log = Log::absent();
    let mut store = log.open();
    let reader = store.reader();
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| records(1..=300).chunks(5).for_each(|group| store.append(group).unwrap()));
        while !writer.is_finished() {
            let seen = all(reader.after(0));
            assert_eq!(seen, records(1..=seen.len() as u64));
            assert_eq!((seen.len() % 5, log.verify().unwrap() % 5), (0, 0));
        }
    });
    assert_holds(&store, 300);
}

#[test]
fn there_is_one_writer_at_a_time_and_a_reader_keeps_nobody_out() {
    let log = Log::with(3, 3);
    let store = log.open();
    let reader = store.reader();
    assert!(matches!(log.refusal(), StoreError::InUse { .. }));
    drop(store);
    assert_holds(&log.open(), 3);
    assert_eq!(all(reader.after(1)), records(2..=3));
}
