//! Reads the names and values of a file such as `.env`, in whichever of the usual formats.

use std::{fs, path::Path};

use serde_json::Value;
use woodward_proto::{clip, decode_text};

/// A larger file holds data, not settings.
const MAX_FILE_BYTES: u64 = 64 << 10;
const MAX_NAME_BYTES: usize = 60;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// The name is none for a token in a file of its own, or a line of a private key.
    pub name: Option<String>,
    pub value: String,
}

/// Reads the file's settings. A file that is missing, large or not text has none.
pub fn settings_of(file: &Path) -> Vec<Setting> {
    let is_small = fs::metadata(file).is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
    let text = is_small.then(|| decode_text("", &fs::read(file).ok()?).ok()).flatten();
    text.map(|text| settings_in(&text)).unwrap_or_default()
}

pub fn settings_in(text: &str) -> Vec<Setting> {
    match serde_json::from_str(text) {
        Ok(json @ Value::Object(_)) => in_json("", &json),
        _ => text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '['])).flat_map(in_line).collect(),
    }
}

fn in_json(name: &str, json: &Value) -> Vec<Setting> {
    match json {
        Value::String(text) => text.lines().flat_map(|line| named(name, line)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| in_json(name, item)).collect(),
        Value::Object(fields) => fields.iter().flat_map(|(name, field)| in_json(name, field)).collect(),
        _ => Vec::new(),
    }
}

fn in_line(line: &str) -> Vec<Setting> {
    // A bare colon may be a part of the name, as in `.npmrc`, or of an address.
    let unpadded = line.trim_end_matches('=');
    let separator = [unpadded.find('='), unpadded.find(": ")].into_iter().flatten().min();
    match separator.or_else(|| unpadded.find(':').filter(|_| !line.contains("://"))) {
        Some(at) => named(&line[..at], unquoted(line[at + 1..].trim())),
        // A name with no value is no token.
        None if line.contains(' ') || (line.len() < 40 && line.ends_with('=')) => Vec::new(),
        None => vec![Setting { name: None, value: line.trim_matches(['"', '\'']).to_owned() }],
    }
}

fn unquoted(written: &str) -> &str {
    match written.chars().next() {
        Some(quote @ ('"' | '\'')) => written[1..].rsplit_once(quote).map_or(&written[1..], |(inner, _)| inner),
        _ => written.split(" #").next().unwrap_or(written).trim_end(),
    }
}

/// Makes the settings for one name and its value. A private key that is written on one line gives a setting for each of
/// its own.
fn named(name: &str, value: &str) -> Vec<Setting> {
    let mut words = name.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c));
    let name = words.rfind(|word| !word.is_empty()).map(|word| clip(word, MAX_NAME_BYTES));
    let lines = if value.starts_with("-----") { value.split("\\n").collect() } else { vec![value] };
    let lines = lines.into_iter().filter(|line| !line.is_empty() && !line.starts_with("-----"));
    lines.map(|line| Setting { name: name.clone(), value: line.to_owned() }).collect()
}
