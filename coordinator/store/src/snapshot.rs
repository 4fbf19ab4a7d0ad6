//! The state after one record. A snapshot only saves time, so it is never synced, and any doubt about it means "none".

use std::fs;

use woodward_proto::Seq;

use crate::{
    Result,
    chain::Hash,
    error::IoContext,
    folder::Folder,
    seal::{SEAL_BYTES, seal, take, unseal},
};

/// The fewest records between two snapshots.
const LEAST_GAP: Seq = 2000;

/// Says whether a snapshot is due. The gap grows with the log, since the state does too.
pub fn is_snapshot_due(snapshot_at: Seq, last: Seq) -> bool {
    last - snapshot_at >= LEAST_GAP.max(snapshot_at / 10)
}

pub struct StateSnapshot {
    pub seq: Seq,
    pub hash: Hash,
    pub state: Vec<u8>,
}

pub fn save(folder: &Folder, version: u32, seq: Seq, hash: &Hash, state: &[u8]) -> Result<()> {
    let (path, draft) = (folder.snapshot(), folder.snapshot().with_extension("new"));
    let sealed = seal(&version.to_be_bytes(), &[&seq.to_be_bytes(), hash, state]);
    let saved = fs::write(&draft, sealed).and_then(|()| fs::rename(&draft, &path));
    if saved.is_err() {
        let _ = fs::remove_file(&draft);
    }
    saved.cannot("write", &path)
}

pub fn load(folder: &Folder, version: u32) -> Option<StateSnapshot> {
    let mut sealed = fs::read(folder.snapshot()).ok()?;
    let mut fields = unseal(&version.to_be_bytes(), &sealed)?;
    let (seq, hash, length) = (Seq::from_be_bytes(take(&mut fields)?), take(&mut fields)?, fields.len());
    // The state may be tens of megabytes, so it stays in its buffer.
    sealed.truncate(sealed.len() - SEAL_BYTES);
    sealed.drain(..sealed.len() - length);
    Some(StateSnapshot { seq, hash, state: sealed })
}
