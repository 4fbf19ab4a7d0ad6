//! Text files as people's editors save them.

use std::{
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
};

use woodward_proto::Problem;

const MAX_BYTES: u64 = 1024 * 1024;

/// The text of a file, with `\n` line ends, or none if there is no such file. Problems call the file `name`.
pub(crate) fn read_text(path: &Path, name: &str) -> Result<Option<String>, Problem> {
    let fault = |message: String, hint: &str| Problem::error(name, 1, message).with_hint(hint);
    let unreadable = |error| fault(format!("cannot read the file: {error}"), "check its path and its permissions");
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => return Ok(None),
        Err(error) => return Err(unreadable(error)),
        // Opening a named pipe would wait for ever.
        Ok(metadata) if !metadata.is_file() => {
            return Err(fault("this is not a regular file".into(), "put a text file in its place"));
        }
        Ok(_) => {}
    }
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(fault("the file is larger than 1 MiB".into(), "shorten it"));
    }
    let text = decode(&bytes)
        .map_err(|line| Problem::error(name, line, "the file is not UTF-8 text").with_hint("save it as UTF-8"))?;
    Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")))
}

/// Fails with the line of the first bad byte.
fn decode(bytes: &[u8]) -> Result<String, usize> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = bytes.as_chunks();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok();
        text.filter(|text| rest.is_empty() && !text.contains('\0')).ok_or(1)
    };
    match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(u16::from_be_bytes),
        _ => str::from_utf8(bytes).map(str::to_owned).map_err(|error| line_at(bytes, error.valid_up_to())),
    }
}

/// The line, from 1, that holds the byte at this offset.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}
