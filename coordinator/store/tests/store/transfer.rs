//! Export and import.

use sha2::{Digest, Sha256};
use woodward_store::{StoreError, export, import, verify};

use crate::support::{Log, assert_holds, find, records};

fn exported(log: &Log) -> String {
    let mut out = Vec::new();
    export(&log.dir, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn an_import_gives_the_same_log_also_from_a_file_with_other_line_ends() {
    let log = Log::with(900, 50);
    let text = exported(&log);
    for (copy, input) in [(Log::absent(), text.clone()), (Log::with(0, 1), text.trim_end().replace('\n', "\r\n"))] {
        assert_eq!(import(&copy.dir, input.as_bytes()).unwrap(), 900);
        assert_eq!(exported(&copy), text);
        let mut store = copy.open_with_notice("rebuilt");
        store.append(&records(901..=902)).unwrap();
        assert_holds(&store, 902);
    }
}

#[test]
fn the_hash_chain_can_be_checked_from_an_export_alone() {
    let log = Log::with(5, 2);
    let mut hash = [0; 32];
    for line in exported(&log).lines() {
        let (json, stated) = line.rsplit_once(",\"hash\":").unwrap();
        hash = Sha256::digest([&hash, json.as_bytes(), b"}"].concat()).into();
        assert_eq!(stated, format!("\"{}\"}}", hex::encode(hash)));
    }
    let mut seen = Vec::new();
    assert_eq!(verify(&log.dir, |record| seen.push(record.clone())).unwrap().head_hash, hex::encode(hash));
    assert_eq!(seen, records(1..=5));
}

#[test]
fn a_bad_export_names_its_line_and_leaves_nothing_behind() {
    let text = exported(&Log::with(4, 2));
    let third = text.lines().nth(2).unwrap();
    for (bad, reason) in [
        (text.replace("note 3", "note 9"), "record 3 was altered"),
        (text.replace(&format!("{third}\n"), ""), "record 4, where record 3 belongs"),
        (text.replace(third, &third[..30]), "not a record"),
    ] {
        let copy = Log::absent();
        let error = import(&copy.dir, bad.as_bytes()).unwrap_err();
        assert!(matches!(error, StoreError::ImportLine { line: 3, .. }), "{error}");
        assert!(error.to_string().contains(reason), "{error}");
        assert!(!copy.dir.exists());
    }
}

#[test]
fn an_import_never_replaces_a_log() {
    let text = exported(&Log::with(4, 2));
    for log in [Log::with(1, 1), Log::of_journal(b"damaged")] {
        let before = log.read("journal");
        assert!(matches!(import(&log.dir, text.as_bytes()), Err(StoreError::NotEmpty { .. })));
        assert_eq!(log.read("journal"), before);
    }
}

#[test]
fn what_precedes_damage_can_be_exported_and_imported() {
    let log = Log::with(6, 2);
    log.edit("journal", |bytes| {
        let at = find(bytes, "note 5");
        bytes[at] = b'N';
    });
    let mut good = Vec::new();
    assert!(matches!(export(&log.dir, &mut good), Err(StoreError::Damaged { seq: 5, .. })));
    assert_eq!(import(&Log::absent().dir, good.as_slice()).unwrap(), 4);
}

#[test]
fn reading_a_log_that_does_not_exist_creates_nothing() {
    let log = Log::absent();
    assert_eq!((log.verify().unwrap(), exported(&log).as_str()), (0, ""));
    assert!(!log.dir.exists());
}
