//! Bytes to text with `\n` line ends and no invisible characters.

use encoding_rs::{UTF_8, WINDOWS_1252};

use crate::{
    limits::{MAX_FILE_BYTES, MAX_FILE_LINES},
    reader::Reader,
};

const SAVE_AS_UTF_8: &str = "save the file as UTF-8";

pub(crate) fn decode(bytes: &[u8], reader: &mut Reader) -> Option<String> {
    if bytes.len() > MAX_FILE_BYTES {
        reader.error(1, format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20), "split it into several");
        return None;
    }
    // A byte-order mark overrides the encoding that is asked for.
    let (mut text, encoding, is_malformed) = UTF_8.decode(bytes);
    if text.contains('\0') {
        reader.error(
            1,
            "the file is binary, UTF-32, or UTF-16 with no byte-order mark",
            "save it as UTF-8 text, and a spreadsheet as CSV",
        );
        return None;
    }
    if is_malformed {
        let line = 1 + text.chars().take_while(|&c| c != char::REPLACEMENT_CHARACTER).filter(|&c| c == '\n').count();
        if encoding != UTF_8 {
            reader.error(line, format!("this line is not valid {}", encoding.name()), SAVE_AS_UTF_8);
            return None;
        }
        reader.warn(line, "this line is not valid UTF-8, so the file is read as Windows-1252", SAVE_AS_UTF_8);
        text = WINDOWS_1252.decode(bytes).0;
    }
    if text.contains('\x1b') {
        text = console::strip_ansi_codes(&text).into_owned().into();
    }
    let text = text
        .replace("\r\r\n", "\n")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(['\u{a0}', '\u{202f}'], " ")
        .replace(['\u{2010}', '\u{2011}'], "-")
        .replace(['\u{feff}', '\u{200b}', '\u{1a}'], "");
    if text.lines().count() > MAX_FILE_LINES {
        reader.error(1, format!("the file has more than {MAX_FILE_LINES} lines"), "split it into several");
        return None;
    }
    Some(text)
}
