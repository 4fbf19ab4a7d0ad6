//! sled serves the reads, and nothing that happens to it loses a record.

use std::{fs, path::Path};

use woodward_store::Store;

use crate::support::{Log, all, assert_holds, find, records, ticket};

/// Enough for several of the index's batches.
const LAST: u64 = 1500;

/// Harms the index, and expects every record, a notice, and no need of repair afterwards.
#[track_caller]
fn assert_rebuilt_after(harm: impl FnOnce(&Log)) {
    let log = Log::with(LAST, 100);
    harm(&log);
    let (store, mut notices) = Store::open(&log.dir).unwrap();
    assert_holds(&store, LAST);
    notices.extend(store.take_notices());
    assert!(notices.iter().any(|notice| notice.contains("was rebuilt from the journal")), "{notices:?}");
    drop(store);
    assert_served_by_sled(&log);
}

#[track_caller]
fn assert_served_by_sled(log: &Log) {
    let store = log.open();
    log.write("journal", &[]);
    assert_holds(&store, LAST);
    assert_eq!(store.take_notices(), Vec::<String>::new());
}

fn edit_files(log: &Log, mut change: impl FnMut(&mut Vec<u8>)) {
    log.index_files().iter().for_each(|path| log.edit(path.to_str().unwrap(), &mut change));
}

/// Changes entries through sled itself, so that its own checksums hold.
fn edit_entries(log: &Log, change: impl FnOnce(&sled::Db)) {
    let path = log.dir.join("index");
    let db = sled::Config::new().path(&path).flush_every_ms(None).open().unwrap();
    change(&db);
    db.flush().unwrap();
}

fn nth_key(db: &sled::Db, prefix: &str, n: usize) -> sled::IVec {
    db.scan_prefix(prefix).keys().nth(n).unwrap().unwrap()
}

fn copy_index(from: &Log, to: &Path) {
    for file in from.index_files() {
        let copy = to.join(file.strip_prefix(&from.dir).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}

#[test]
fn sled_holds_the_whole_log_and_reads_start_anywhere() {
    let log = Log::with(LAST, 70);
    let store = log.open();
    for after in [1, 69, 70, 777, LAST - 1, LAST, LAST + 1] {
        let mut expected = records(after + 1..=LAST);
        assert_eq!(all(store.reader().after(after)), expected);
        expected.retain(|record| record.ticket_id == Some(ticket("T-10")));
        assert_eq!(all(store.reader().of_ticket(&ticket("T-10"), after)), expected);
    }
    assert_eq!(all(store.reader().of_ticket(&ticket("T"), 0)), []);
    drop(store);
    assert_served_by_sled(&log);
}

#[test]
fn a_deleted_index_is_rebuilt() {
    assert_rebuilt_after(Log::delete_index);
}

#[test]
fn a_truncated_index_is_rebuilt() {
    assert_rebuilt_after(|log| edit_files(log, Vec::clear));
    assert_rebuilt_after(|log| log.edit("index/db", |bytes| bytes.truncate(find(bytes, "note 700:"))));
}

#[test]
fn a_garbled_index_is_rebuilt() {
    let mut random = fastrand::Rng::with_seed(1);
    assert_rebuilt_after(|log| edit_files(log, |bytes| random.fill(bytes)));
    assert_rebuilt_after(|log| log.edit("index/db", |bytes| bytes.iter_mut().step_by(999).for_each(|byte| *byte ^= 1)));
}

#[test]
fn a_lagging_index_catches_up() {
    assert_rebuilt_after(|log| {
        log.delete_index();
        copy_index(&Log::with(300, 100), &log.dir);
    });
}

#[test]
fn an_index_whose_opening_never_finished_is_not_opened_again() {
    assert_rebuilt_after(|log| log.write("index/opening", &[]));
}

#[test]
fn a_wrong_or_missing_entry_is_noticed_when_it_is_read() {
    for (prefix, n) in [("r", 0), ("r", 20), ("tT-1\0", 5), ("nT-1", 0)] {
        assert_rebuilt_after(|log| edit_entries(log, |db| drop(db.remove(nth_key(db, prefix, n)).unwrap())));
    }
    assert_rebuilt_after(|log| {
        edit_entries(log, |db| {
            let other = db.get(nth_key(db, "r", 4)).unwrap().unwrap();
            db.insert(nth_key(db, "r", 5), other).unwrap();
        })
    });
}
