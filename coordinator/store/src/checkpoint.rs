//! How far the journal is known to reach.
//!
//! The checkpoint is written after each sync and never synced itself. It may lag or be lost, but is never ahead: so
//! opening can start there, and a journal that ends before it has lost records, however clean its end looks.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
};

use woodward_proto::Seq;

use crate::{
    chain::{GENESIS, Hash},
    folder::Folder,
    journal::HEADER_BYTES,
    seal::{seal, take, unseal},
};

const LABEL: &[u8] = b"checkpoint";

/// The end of a group in the journal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JournalPosition {
    pub seq: Seq,
    pub hash: Hash,
    pub offset: u64,
}

impl JournalPosition {
    pub const START: Self = Self { seq: 0, hash: GENESIS, offset: HEADER_BYTES as u64 };

    pub fn to_bytes(self) -> Vec<u8> {
        [&self.seq.to_be_bytes()[..], &self.hash, &self.offset.to_be_bytes()].concat()
    }

    pub fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self {
            seq: Seq::from_be_bytes(take(bytes)?),
            hash: take(bytes)?,
            offset: u64::from_be_bytes(take(bytes)?),
        })
    }
}

pub fn read(folder: &Folder) -> JournalPosition {
    let found = || JournalPosition::take(&mut unseal(LABEL, &fs::read(folder.checkpoint()).ok()?)?);
    found().unwrap_or(JournalPosition::START)
}

/// Writes in place, which needs no new space on a full disk. A failure is harmless, as a checkpoint may lag.
pub fn write(folder: &Folder, position: JournalPosition) {
    let sealed = seal(LABEL, &[&position.to_bytes()]);
    let overwrite = |file: File| {
        file.write_all_at(&sealed, 0)?;
        if file.metadata()?.len() > sealed.len() as u64 { file.set_len(sealed.len() as u64) } else { Ok(()) }
    };
    let file = File::options().write(true).create(true).truncate(false).open(folder.checkpoint());
    if let Err(cause) = file.and_then(overwrite) {
        tracing::debug!(%cause, "cannot write the log's checkpoint");
    }
}
