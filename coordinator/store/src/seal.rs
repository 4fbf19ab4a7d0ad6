//! A checksum behind a value. The sum also covers a label that is not stored, so a value in the wrong place fails too.

pub const SEAL_BYTES: usize = 4;

pub fn seal(label: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    let mut sealed = Vec::with_capacity(parts.iter().map(|part| part.len()).sum::<usize>() + SEAL_BYTES);
    parts.iter().for_each(|part| sealed.extend_from_slice(part));
    sealed.extend(checksum(label, &sealed));
    sealed
}

pub fn unseal<'a>(label: &[u8], sealed: &'a [u8]) -> Option<&'a [u8]> {
    let (value, found) = sealed.split_last_chunk()?;
    (*found == checksum(label, value)).then_some(value)
}

/// Takes a field of fixed size off the front.
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (field, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*field)
}

fn checksum(label: &[u8], value: &[u8]) -> [u8; SEAL_BYTES] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(label);
    hasher.update(value);
    hasher.finalize().to_be_bytes()
}
