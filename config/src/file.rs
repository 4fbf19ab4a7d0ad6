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
    // A byte-order mark overrides the encoding that is asked for. Nothing is guessed, since these files hold commands.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    if let Some(offset) = text.find(|c| c == '\0' || (is_malformed && c == char::REPLACEMENT_CHARACTER)) {
        let line = 1 + text[..offset].matches('\n').count();
        return Err(Problem::error(name, line, "the file is not UTF-8 text").with_hint("save it as UTF-8"));
    }
    Ok(Some(text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}').to_owned()))
}
