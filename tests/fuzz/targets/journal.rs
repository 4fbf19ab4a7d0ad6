//! The journal and its export: whatever verifies can be exported and imported, to the same last hash.
#![no_main]

use std::fs;

use woodward_store::{export, import, verify};

const HEADER_BYTES: usize = 20;
const FRAME_MAGIC: &[u8] = b"\xFFgrp";
const SEALED_BYTES: usize = 24;

/// Mutation alone would never get a frame's head past its checksum.
fn reseal(journal: &mut [u8]) {
    for start in HEADER_BYTES..journal.len().saturating_sub(SEALED_BYTES + 4) {
        if journal[start..].starts_with(FRAME_MAGIC) {
            let checksum = crc32fast::hash(&journal[start..][..SEALED_BYTES]);
            journal[start + SEALED_BYTES..][..4].copy_from_slice(&checksum.to_be_bytes());
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let root = tempfile::tempdir().unwrap();
    let _ = import(root.path().join("direct"), bytes);

    let mut resealed = bytes.to_vec();
    reseal(&mut resealed);
    for (name, journal) in [("plain", bytes), ("resealed", &resealed)] {
        fs::write(root.path().join("journal"), journal).unwrap();
        let Ok(verified) = verify(root.path(), |_| {}) else { continue };
        let mut lines = Vec::new();
        assert_eq!(export(root.path(), &mut lines).unwrap(), verified.records);
        import(root.path().join(name), &lines[..]).unwrap();
        assert_eq!(verify(root.path().join(name), |_| {}).unwrap(), verified);
    }
});
