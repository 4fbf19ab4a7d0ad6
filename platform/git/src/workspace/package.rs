//! Every ticket may add a dependency to `package.json`, but the same file says what `npm test` means.

use std::collections::BTreeMap;

use serde::Deserialize;
use woodward_proto::decode_text;

#[derive(Deserialize)]
struct Manifest {
    scripts: BTreeMap<String, String>,
}

/// Returns the file's scripts, or none if the file is not text, so that nothing can be said of it.
fn scripts(bytes: Option<&[u8]>) -> Option<BTreeMap<String, String>> {
    let text = decode_text("package.json", bytes.unwrap_or_default()).ok()?;
    Some(serde_json::from_str::<Manifest>(&text).map(|manifest| manifest.scripts).unwrap_or_default())
}

/// Returns the scripts that were changed or removed, and those that call them. After an unreadable file, that may be
/// any.
pub(super) fn edited_scripts(old: Option<&[u8]>, new: Option<&[u8]>) -> Vec<String> {
    let new = scripts(new).unwrap_or_default();
    let Some(mut others) = scripts(old) else { return new.into_keys().collect() };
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
