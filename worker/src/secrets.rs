//! Keeps the values in copied files such as `.env`, and the providers' keys, out of the log and the transcripts. It
//! catches accidents, as when a failing test prints its settings; an agent that encodes a value gets it past.

use std::{borrow::Cow, cell::OnceCell, cmp::Reverse, fs, path::Path};

use regex::bytes::{Regex, RegexBuilder};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

const MASK: &str = "[redacted]";
/// A larger file holds data, not settings.
const MAX_FILE_BYTES: u64 = 64 << 10;
const MAX_VALUES: usize = 2000;
/// Masking `true` or `3000` everywhere would make the text unreadable, so short values count only under a telling name.
const SHORTEST: usize = 8;
const SHORTEST_UNDER_TELLING_NAME: usize = 4;
const TELLING_NAMES: [&str; 6] = ["KEY", "SECRET", "TOKEN", "PASS", "PWD", "CREDENTIAL"];
const PROVIDER_KEYS: [&str; 5] =
    ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CODEX_API_KEY", "OPENAI_API_KEY"];

/// Fields that the rules read as names. With `MODE=production`, `production.py` must still be a file.
const NAME_FIELDS: &[&str] = &[
    "affected_components",
    "affected_tickets",
    "artifacts",
    "attached",
    "base",
    "cancel",
    "command",
    "confidence",
    "dependencies",
    "event",
    "file_paths",
    "id",
    "kind",
    "owner",
    "paths",
    "priority",
    "suggested_reviewer",
    "target_agent",
    "ticket_id",
    "until",
    "verdict",
    "violation_id",
];

#[derive(Default)]
pub(crate) struct Secrets {
    /// Longest first, so that a value inside another does not split it.
    values: Vec<String>,
    /// Finds any of them in output, which need not be UTF-8.
    pattern: OnceCell<Option<Regex>>,
}

impl Secrets {
    pub fn learn_file(&mut self, path: &Path) {
        let is_small = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
        if is_small
            && let Ok(bytes) = fs::read(path)
            && let Ok(text) = woodward_proto::decode_text("", &bytes)
        {
            self.learn_text(&text);
        }
    }

    /// `overrides` are the variables that the settings give the agent.
    pub fn learn_variables<'a>(&mut self, overrides: impl Iterator<Item = (&'a String, &'a String)>) {
        PROVIDER_KEYS.iter().filter_map(|name| std::env::var(name).ok()).for_each(|key| self.add(&key, SHORTEST));
        overrides.filter(|(name, _)| is_telling(name)).for_each(|(_, value)| self.add(value, SHORTEST));
    }

    fn learn_text(&mut self, text: &str) {
        if let Ok(json @ Value::Object(_)) = serde_json::from_str(text) {
            return self.learn_json("", &json);
        }
        for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', '['])) {
            match line.trim_end_matches('=').split_once(['=', ':']) {
                Some((name, _)) => self.learn_setting(name, line[name.len() + 1..].trim()),
                // A token in a file of its own, or a line of a private key. A name with no value is neither.
                None if line.contains(' ') || (line.len() < 40 && line.ends_with(['=', ':'])) => {}
                None => self.add(line.trim_matches(['"', '\'']), SHORTEST),
            }
        }
    }

    fn learn_json(&mut self, name: &str, json: &Value) {
        match json {
            Value::String(text) => text.lines().for_each(|line| self.learn_setting(name, line)),
            Value::Array(items) => items.iter().for_each(|item| self.learn_json(name, item)),
            Value::Object(fields) => fields.iter().for_each(|(name, field)| self.learn_json(name, field)),
            _ => {}
        }
    }

    fn learn_setting(&mut self, name: &str, written: &str) {
        let value = match written.chars().next() {
            Some(quote @ ('"' | '\'')) => written[1..].rsplit_once(quote).map_or(&written[1..], |(inner, _)| inner),
            _ => written.split(" #").next().unwrap_or(written).trim_end(),
        };
        if !matches!(value, "true" | "false" | "null" | "none") {
            self.add(value, if is_telling(name) { SHORTEST_UNDER_TELLING_NAME } else { SHORTEST });
        }
        let login = value.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        if let Some((_, password)) = login.and_then(|(login, _)| login.split_once(':')) {
            self.add(password, SHORTEST_UNDER_TELLING_NAME);
        }
    }

    fn add(&mut self, value: &str, shortest: usize) {
        if value.len() >= shortest && self.values.len() < MAX_VALUES && !self.values.iter().any(|known| known == value)
        {
            let place = self.values.partition_point(|known| Reverse(known.len()) < Reverse(value.len()));
            self.values.insert(place, value.to_owned());
            self.pattern.take();
        }
    }

    /// Redacts output that comes in pieces. An end that may be the start of a value waits in `rest` for the next.
    pub fn redact_piece<'a>(&self, rest: &mut Vec<u8>, piece: &'a [u8]) -> Cow<'a, [u8]> {
        let pattern = self.pattern.get_or_init(|| {
            let values: Vec<_> = self.values.iter().map(|value| regex::escape(value)).collect();
            RegexBuilder::new(&values.join("|")).size_limit(usize::MAX).build().ok().filter(|_| !values.is_empty())
        });
        let Some(pattern) = pattern else { return piece.into() };
        rest.extend_from_slice(piece);
        let mut safe = pattern.replace_all(rest, MASK.as_bytes()).into_owned();
        let begun = |value: &String| (1..value.len()).rev().find(|length| safe.ends_with(&value.as_bytes()[..*length]));
        let waiting = self.values.iter().filter_map(begun).max().unwrap_or(0);
        *rest = safe.split_off(safe.len() - waiting);
        safe.into()
    }

    pub fn redact(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for value in &self.values {
            if text.contains(value) {
                text = text.replace(value, MASK);
            }
        }
        text
    }

    /// Redacts every free text in a signal or an ending.
    pub fn redact_all<T: Serialize + DeserializeOwned>(&self, message: T) -> T {
        if self.values.is_empty() {
            return message;
        }
        let Ok(mut json) = serde_json::to_value(&message) else { return message };
        self.redact_json(&mut json);
        serde_json::from_value(json).unwrap_or(message)
    }

    fn redact_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Value::Object(fields) => fields
                .iter_mut()
                .filter(|(name, field)| field.is_object() || !NAME_FIELDS.contains(&name.as_str()))
                .for_each(|(_, field)| self.redact_json(field)),
            _ => {}
        }
    }
}

fn is_telling(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    TELLING_NAMES.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use woodward_proto::Signal;

    use super::*;

    fn learnt(text: &str) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.learn_text(text);
        secrets
    }

    #[test]
    fn values_are_found_in_the_usual_formats() {
        for (file, text, expected) in [
            ("export A='sk live 12345' # ours", "got sk live 12345!", "got [redacted]!"),
            ("A=c2VjcmV0cw== # ours", "c2VjcmV0cw==", "[redacted]"),
            ("DB_PASS=hunter2\nPORT=3000\nUSE_KEY=true", "hunter2 3000 true", "[redacted] 3000 true"),
            ("URL=postgres://me:s3cr3t@db/app", "login s3cr3t failed", "login [redacted] failed"),
            ("A=12345678\nB=12345678-and-more", "12345678-and-more", "[redacted]"),
            ("api:\n  token: abcd-1234", "api abcd-1234", "api [redacted]"),
            (r#"{"a": {"b": ["long-enough"]}}"#, "long-enough", "[redacted]"),
            ("ghp_onlyatoken\n", "ghp_onlyatoken", "[redacted]"),
            ("# A=commented-out\nEMPTY_VALUE=", "commented-out EMPTY_VALUE=", "commented-out EMPTY_VALUE="),
        ] {
            assert_eq!(learnt(file).redact(text), expected, "{file}");
        }
    }

    #[test]
    fn a_value_is_found_wherever_the_output_is_cut() {
        let secrets = learnt("A=sk-$1.é.345\nB=sk-other-key");
        let output = ["sk-\n sk-$1.é.345 ".as_bytes(), b"\xff sk-other-key sk-o"].concat();
        for size in 1..=output.len() {
            let mut rest = Vec::new();
            let shown: Vec<_> = output.chunks(size).map(|piece| secrets.redact_piece(&mut rest, piece)).collect();
            assert_eq!((&shown.concat()[..], &rest[..]), (&b"sk-\n [redacted] \xff [redacted] "[..], &b"sk-o"[..]));
        }
    }

    #[test]
    fn an_event_keeps_its_names_and_loses_its_secrets() {
        let event = |word: &str| -> Signal {
            let evidence = json!({"artifacts": ["production.py"], "test_results": word, "confidence": "HIGH"});
            serde_json::from_value(json!({"event": {"event": "TASK_COMPLETED", "details": word, "evidence": evidence}}))
                .unwrap()
        };
        let secrets = learnt("MODE=production\nSTATE=COMPLETED\nKEY=HIGH");
        assert_eq!(secrets.redact_all(event("production")), event(MASK));
        let probed = |word: &str| Signal::Probed { command: "npm run test:production".into(), output: word.into() };
        assert_eq!(secrets.redact_all(probed("production")), probed(MASK));
        let picture = Signal::Attached(vec!["1-production.png".into()]);
        assert_eq!(secrets.redact_all(picture.clone()), picture);
    }
}
