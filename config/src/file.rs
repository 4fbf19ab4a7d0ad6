//! Text files as people's editors save them.

use std::{
    fs::File,
    io::{ErrorKind, Read},
    path::Path,
};

use woodward_proto::{Problem, decode_text};

const MAX_BYTES: u64 = 1024 * 1024;

/// Returns the text of a file, with `\n` line ends, or none if there is no such file. Problems call the file `name`.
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
    decode_text(name, &bytes).map(Some)
}
