//! The bytes of the journal. Numbers have their most significant byte first.

use woodward_proto::Seq;

use crate::{
    Result, StoreError,
    folder::Folder,
    seal::{SEAL_BYTES, seal, take, unseal},
};

const VERSION: u32 = 1;
const MAGIC: &[u8] = b"woodward-log";
/// Every later format must keep the header's layout, so that this version can refuse it by name.
pub const HEADER_BYTES: usize = MAGIC.len() + size_of::<u32>() + SEAL_BYTES;

/// No UTF-8 text holds the byte 0xFF, so no record can pass for a frame.
const FRAME_MAGIC: &[u8] = b"\xFFgrp";
pub const FRAME_HEAD_BYTES: usize = FRAME_MAGIC.len() + 2 * size_of::<u64>() + size_of::<u32>() + SEAL_BYTES;

pub fn header() -> Vec<u8> {
    seal(&[], &[MAGIC, &VERSION.to_be_bytes()])
}

pub fn check_header(folder: &Folder, header: &[u8]) -> Result<()> {
    let version = || take(&mut unseal(&[], header)?.strip_prefix(MAGIC)?).map(u32::from_be_bytes);
    match version() {
        Some(VERSION) => Ok(()),
        Some(found) if found > VERSION => Err(StoreError::NewerFormat { dir: folder.dir(), found, supported: VERSION }),
        _ => Err(StoreError::DamagedHeader { dir: folder.dir() }),
    }
}

pub fn frame(first: Seq, lines: &[u8]) -> Vec<u8> {
    let (length, checksum) = (lines.len() as u64, crc32fast::hash(lines));
    let mut frame = seal(&[], &[FRAME_MAGIC, &first.to_be_bytes(), &length.to_be_bytes(), &checksum.to_be_bytes()]);
    frame.extend_from_slice(lines);
    frame
}

/// The head has its own checksum, so that a damaged length cannot make the rest of the journal look like a torn tail.
pub struct FrameHead {
    pub first: Seq,
    pub length: u64,
    pub checksum: u32,
}

impl FrameHead {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        if !bytes.starts_with(FRAME_MAGIC) {
            return None;
        }
        let fields = &mut unseal(&[], bytes)?.strip_prefix(FRAME_MAGIC)?;
        Some(Self {
            first: Seq::from_be_bytes(take(fields)?),
            length: u64::from_be_bytes(take(fields)?),
            checksum: u32::from_be_bytes(take(fields)?),
        })
    }
}
