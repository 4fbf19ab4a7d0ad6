//! Every ticket may add a dependency to `package.json`, but the same file says what `npm test` means.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Deserialize)]
struct Manifest {
    scripts: BTreeMap<String, String>,
}

fn scripts(text: Option<&[u8]>) -> BTreeMap<String, String> {
    let text = text.unwrap_or_default();
    let manifest = serde_json::from_slice::<Manifest>(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text));
    manifest.map(|manifest| manifest.scripts).unwrap_or_default()
}

/// The scripts that were changed or removed, and those that call them.
pub(super) fn edited_scripts(old: Option<&[u8]>, new: Option<&[u8]>) -> Vec<String> {
    let (mut others, new) = (scripts(old), scripts(new));
    let mut edited: Vec<String> = Vec::new();
    loop {
        let is_affected = |name: &String, body: &mut String| {
            let mut words = body.split(|c: char| c.is_whitespace() || "&|;()\"'".contains(c));
            let calls_edited = words.any(|word| edited.iter().any(|script| script == word));
            let is_hooked = |script: &String| [format!("pre{name}"), format!("post{name}")].contains(script);
            new.get(name) != Some(&*body) || calls_edited || edited.iter().any(is_hooked)
        };
        let affected: Vec<String> = others.extract_if(.., is_affected).map(|(name, _)| name).collect();
        if affected.is_empty() {
            return edited;
        }
        edited.extend(affected);
    }
}
