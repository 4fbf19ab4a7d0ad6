//! A torn tail is cut off. Any other harm to the journal is named, and nothing is dropped.

use std::fs;

use woodward_proto::{Event, Record};
use woodward_store::StoreError;

use crate::support::{Log, assert_holds, find, record, records};

const HEADER_BYTES: usize = 20;
const FRAME_HEAD_BYTES: usize = 28;

/// A journal of the groups 1-2 and 3-4, and where the second begins.
fn two_groups() -> (Vec<u8>, usize) {
    (Log::with(4, 2).read("journal"), Log::with(2, 2).read("journal").len())
}

fn zeroed(journal: &[u8], range: std::ops::Range<usize>) -> Vec<u8> {
    let mut bytes = journal.to_vec();
    bytes[range].fill(0);
    bytes
}

#[test]
fn a_last_write_that_stops_at_any_byte_counts_as_not_made() {
    let (journal, second) = two_groups();
    let log = Log::of_journal(&journal);
    for end in second..journal.len() {
        for torn in [journal[..end].to_vec(), zeroed(&journal, end..journal.len())] {
            log.write("journal", &torn);
            assert_eq!(log.verify().map_err(|error| error.to_string()), Ok(2), "at byte {end}");
        }
    }
}

#[test]
fn opening_cuts_off_a_torn_tail_keeps_a_copy_and_goes_on() {
    let (journal, second) = two_groups();
    for torn in [journal[..journal.len() - 9].to_vec(), zeroed(&journal, second..second + 64)] {
        let log = Log::with(2, 2);
        log.write("journal", &torn);
        let mut store = log.open_with_notice("after record 2 were cut off");
        assert_holds(&store, 2);
        let mut names = fs::read_dir(&log.dir).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        assert_eq!(log.read(&names.find(|name| name.starts_with("torn-2-")).unwrap()), torn[second..]);

        store.append(&records(3..=4)).unwrap();
        assert_eq!(log.read("journal"), journal);
    }
}

#[test]
fn verify_names_the_record_of_any_changed_byte() {
    let log = Log::with(6, 2);
    let journal = log.read("journal");
    let mut start = HEADER_BYTES;
    for seq in 1..=6 {
        let line = find(&journal, &format!("{{\"seq\":{seq},"));
        assert_eq!(line - start, if seq % 2 == 1 { FRAME_HEAD_BYTES } else { 0 });
        let end = line + find(&journal[line..], "\n") + 1;
        for at in start..end {
            for bit in [0x01, 0x20] {
                let mut changed = journal.clone();
                changed[at] ^= bit;
                log.write("journal", &changed);
                match log.verify() {
                    Err(StoreError::Damaged { seq: named, .. }) if named == seq => {}
                    other => panic!("byte {at}, of record {seq}: {other:?}"),
                }
            }
        }
        start = end;
    }
}

#[test]
fn damage_in_the_middle_is_no_torn_tail_even_with_only_the_journal_left() {
    let journal = Log::with(6, 2).read("journal");
    let (fourth, second) = (find(&journal, "note 4"), two_groups().1);
    let without_second = [&journal[..second], &journal[two_groups().0.len()..]].concat();
    for (damaged, first_bad) in
        [(zeroed(&journal, fourth..fourth + 8), 4), (zeroed(&journal, second..fourth), 3), (without_second, 3)]
    {
        let error = Log::of_journal(&damaged).refusal();
        assert!(matches!(error, StoreError::Damaged { seq, .. } if seq == first_bad), "{error}");
    }
}

#[test]
fn an_acknowledged_last_group_is_never_taken_for_a_torn_tail() {
    let (journal, second) = two_groups();
    let log = Log::with(4, 2);
    for end in [second, journal.len() - 1] {
        log.write("journal", &journal[..end]);
        assert!(matches!(log.refusal(), StoreError::ShortJournal { found: 2, committed: 4, .. }));
    }
    log.write("journal", &zeroed(&journal, second..journal.len()));
    assert!(matches!(log.refusal(), StoreError::Damaged { seq: 3, .. }));
}

#[test]
fn a_journal_with_every_hash_made_anew_is_noticed_and_can_be_accepted() {
    let forged = Log::absent();
    forged.open().append(&[Record { event: Event::Paused, ..record(1) }, record(2)]).unwrap();
    let log = Log::with(2, 2);
    log.write("journal", &forged.read("journal"));
    assert!(matches!(log.verify(), Err(StoreError::Rewritten { seq: 2, .. })));
    assert!(matches!(log.refusal(), StoreError::Rewritten { seq: 2, .. }));

    log.delete_index();
    fs::remove_file(log.dir.join("checkpoint")).unwrap();
    assert_eq!(log.open_with_notice("rebuilt").last_seq(), 2);
}

#[test]
fn a_deleted_or_emptied_journal_does_not_become_a_new_log() {
    let log = Log::with(2, 2);
    log.write("journal", &[]);
    assert!(matches!(log.refusal(), StoreError::DamagedHeader { .. }));
    fs::remove_file(log.dir.join("journal")).unwrap();
    assert!(matches!(log.refusal(), StoreError::MissingJournal { .. }));
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let mut header = b"woodward-log\0\0\0\x02".to_vec();
    header.extend(crc32fast::hash(&header).to_be_bytes());
    let log = Log::of_journal(&header);
    assert!(matches!(log.refusal(), StoreError::NewerFormat { found: 2, supported: 1, .. }));
    assert_eq!(fs::read_dir(&log.dir).unwrap().count(), 1);
}

#[test]
fn a_journal_of_format_1_opens_and_grows() {
    let log = Log::of_journal(include_bytes!("format-1.journal"));
    let mut store = log.open_with_notice("rebuilt");
    store.append(&records(7..=8)).unwrap();
    assert_holds(&store, 8);
    assert_eq!(log.verify().unwrap(), 8);
}

#[test]
fn no_mangled_journal_yields_a_record_that_was_not_written() {
    let (log, mut rng) = (Log::with(12, 3), fastrand::Rng::with_seed(1));
    let sound = log.read("journal");
    let log = Log::of_journal(&sound);
    for case in 0..400 {
        let mut journal = sound.clone();
        for _ in 0..rng.usize(1..4) {
            let [gone, copied] = [&journal, &sound].map(|bytes| {
                let start = rng.usize(..=bytes.len());
                start..bytes.len().min(start + rng.usize(..600))
            });
            let filling = match rng.u8(..3) {
                0 => sound[copied].to_vec(),
                1 => vec![0; gone.len()],
                _ => copied.map(|_| rng.u8(..)).collect(),
            };
            journal.splice(gone, filling);
        }
        log.write("journal", &journal);
        let mut read = Vec::new();
        let verified = woodward_store::verify(&log.dir, |record| read.push(record.clone()));
        assert_eq!(read, records(1..=read.len() as u64), "case {case}");
        assert!(read.len() % 3 == 0, "case {case} gave part of a group");
        assert!(verified.err().is_none_or(|error| error.hint().is_some()), "case {case}");
    }
}
