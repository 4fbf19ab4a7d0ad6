//! A record as a line: its own JSON, with `hash` as a last field. The journal, sled and an export hold the same bytes.

use std::io::BufRead;

use sha2::{Digest, Sha256};
use woodward_proto::{Json, Record, Seq};

use crate::{Result, StoreError};

/// SHA-256 of the previous record's hash, then this record's JSON.
pub type Hash = [u8; 32];

/// What the first record is chained to.
pub const GENESIS: Hash = [0; 32];

const BEFORE_HASH: &[u8] = br#","hash":""#;
const AFTER_HASH: &[u8] = b"\"}\n";
/// What takes the place of the JSON's closing brace.
pub const ENDING_BYTES: usize = BEFORE_HASH.len() + 2 * size_of::<Hash>() + AFTER_HASH.len();

/// Adds the record's line to `out`.
pub fn write_line(out: &mut Vec<u8>, previous: &Hash, record: &Record) -> serde_json::Result<Hash> {
    let start = out.len();
    record.write_json(out)?;
    out.pop();
    let hash = link(previous, &out[start..]);
    out.extend_from_slice(BEFORE_HASH);
    out.extend_from_slice(hex::encode(hash).as_bytes());
    out.extend_from_slice(AFTER_HASH);
    // Some values can be written but not read, such as an infinite cost. Such a value would block every later replay.
    Record::from_json(&out[start..])?;
    Ok(hash)
}

/// Gives the hash that a line, or its ending alone, claims to have.
pub fn stated_hash(line: &[u8]) -> Option<Hash> {
    let digits = line.last_chunk::<ENDING_BYTES>()?.strip_prefix(BEFORE_HASH)?.strip_suffix(AFTER_HASH)?;
    let mut hash = GENESIS;
    hex::decode_to_slice(digits, &mut hash).ok()?;
    // A digit whose case has changed is an altered byte like any other.
    (!digits.iter().any(u8::is_ascii_uppercase)).then_some(hash)
}

/// Gives the line's hash, if the line rightly follows `previous`.
pub fn follow(previous: &Hash, line: &[u8]) -> Result<Hash, &'static str> {
    let stated = stated_hash(line).ok_or("it does not end with its hash")?;
    if stated != link(previous, &line[..line.len() - ENDING_BYTES]) {
        return Err("its hash does not match its content and the record before it");
    }
    Ok(stated)
}

pub fn parse(seq: Seq, line: &[u8]) -> Result<Record> {
    let reason = match Record::from_json(line) {
        Ok(record) if record.seq == seq => return Ok(record),
        Ok(record) => format!("it calls itself record {}", record.seq),
        Err(cause) => cause.to_string(),
    };
    Err(StoreError::UnknownRecord { seq, reason })
}

/// Gives each line with its newline, and last whatever follows the last newline.
pub fn lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = rest;
        let length = rest.skip_until(b'\n').ok().filter(|length| *length > 0)?;
        Some(&start[..length])
    })
}

fn link(previous: &Hash, unclosed_json: &[u8]) -> Hash {
    Sha256::new().chain_update(previous).chain_update(unclosed_json).chain_update(b"}").finalize().into()
}

/// The lines of consecutive records.
pub struct RecordRun {
    pub first: Seq,
    pub lines: Vec<u8>,
}

impl RecordRun {
    pub fn numbered(&self) -> impl Iterator<Item = (Seq, &[u8])> {
        (self.first..).zip(lines(&self.lines))
    }
}
