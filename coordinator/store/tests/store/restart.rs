//! Snapshots, and a start that does not depend on the length of the log.

use woodward_proto::{Event, Record};
use woodward_store::StoreError;

use crate::support::{Log, all, find, record, records};

#[test]
fn a_restart_reads_nothing_before_the_snapshot() {
    let log = Log::with(3000, 100);
    log.open().save_snapshot(1, 2990, b"state").unwrap();
    // Whatever scanned these records would stop at the first of them.
    log.edit("journal", |bytes| {
        let old = find(bytes, "note 1:")..find(bytes, "note 2900:");
        bytes[old].fill(b'x');
    });

    let mut store = log.open();
    assert_eq!(store.load_snapshot(1), Some((2990, b"state".to_vec())));
    store.append(&records(3001..=3002)).unwrap();
    assert_eq!(all(store.reader().after(2990)), records(2991..=3002));
    assert_eq!(store.take_notices(), Vec::<String>::new());
    assert!(matches!(log.verify(), Err(StoreError::Damaged { seq: 1, .. })));
}

#[test]
fn a_snapshot_counts_only_if_it_is_whole_of_this_version_and_of_this_log() {
    let log = Log::with(4, 2);
    let store = log.open();
    assert_eq!(store.load_snapshot(1), None);
    store.save_snapshot(1, 3, b"state").unwrap();
    assert!(matches!(store.save_snapshot(1, 5, b"early"), Err(StoreError::EarlySnapshot { seq: 5, last: 4 })));
    assert_eq!(store.load_snapshot(1), Some((3, b"state".to_vec())));
    assert_eq!(store.load_snapshot(2), None);

    let snapshot = log.read("snapshot");
    for at in 0..snapshot.len() {
        log.write("snapshot", &snapshot[..at]);
        assert_eq!(store.load_snapshot(1), None);
        log.write("snapshot", &snapshot);
        log.edit("snapshot", |bytes| bytes[at] ^= 1);
        assert_eq!(store.load_snapshot(1), None);
    }

    let other = Log::absent();
    let mut store = other.open();
    other.write("snapshot", &snapshot);
    store.append(&[Record { event: Event::Paused, ..record(1) }]).unwrap();
    assert_eq!(store.load_snapshot(1), None);
    store.append(&records(2..=4)).unwrap();
    assert_eq!(store.load_snapshot(1), None);
}

#[test]
fn a_garbled_checkpoint_is_made_anew() {
    let log = Log::with(4, 2);
    let checkpoint = log.read("checkpoint");
    log.write("checkpoint", &[7; 100]);
    assert_eq!(log.open().last_seq(), 4);
    assert_eq!(log.read("checkpoint"), checkpoint);
}
