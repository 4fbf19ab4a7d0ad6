//! One finding of a review, and how grave it is, in the many ways that reviewers say so.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{line, review, value};
use crate::{Finding, Level};

const SEVERITY: &str = "critical|blockers?|non-?blocking|blocking|high|major|structural|important|medium|moderate|\
                        minor|low|nit(?:pick)?s?|p[0-3]|must[ -]fix";
/// Words that may follow a severity in a label.
const NOUNS: &str = "(?:[ /-](?:severity|priority|logical|issues?|findings?|problems?|concerns?|bugs?|notes?))*";

fn pattern(source: &str) -> Regex {
    let source = source.replace("SEVERITY", &format!("({SEVERITY})")).replace("NOUNS", NOUNS);
    Regex::new(&format!("(?i){source}")).expect("the pattern is valid")
}

fn severity_by(pattern: &Regex, text: &str) -> Option<String> {
    let bare = text.replace(['*', '`', '_'], "");
    let word = pattern.captures(&bare)?.iter().skip(1).flatten().next()?.as_str().to_lowercase();
    let known = match word.as_str() {
        "blockers" | "blocking" | "must fix" | "must-fix" => "blocker",
        "p0" | "p1" => "high",
        "p2" | "important" | "moderate" => "medium",
        "p3" | "non-blocking" | "nonblocking" => "minor",
        nit if nit.starts_with("nit") => "nit",
        other => other,
    };
    Some(known.to_owned())
}

/// Returns the severity of a title that says nothing else, such as `🔴 Critical issues (2)`.
pub(super) fn titled(title: &str) -> Option<String> {
    static TITLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\W\d]*SEVERITYNOUNS\s*(?:\([^)]*\))?\W*$"));
    severity_by(&TITLE, title)
}

/// Returns the severity that a line begins with, as in `[high] …`, `High: …` or `cart.py:3 (high) …`.
pub(super) fn tagged(text: &str) -> Option<String> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^[\W\d]*?(?:(?:\S+[.:/]\S+\s+)?[\[(]SEVERITYNOUNS[\])]|SEVERITYNOUNS\s*(?:\([^)]*\)\s*)?(?:[:—–]|- ))",
        )
    });
    severity_by(&TAG, text)
}

/// Returns whether the text only says that there is nothing to report.
pub(super) fn is_all_clear(text: &str) -> bool {
    static CLEAR: LazyLock<Regex> = LazyLock::new(|| {
        let nothing = r"0|none|nothing|n/a|no (?:[\w-]+ ){0,3}(?:issues|findings|problems|concerns|blockers)";
        let end = r"(?: (?:were |was )?(?:found|identified|noted|remain|remaining|to report))?\s*(?:$|[.!)—–]|- )";
        pattern(&format!(r"^\W*(?:(?:{nothing}){end}|all [\w -]+ (?:resolved|fixed|addressed)\W*$)"))
    });
    let text = text.replace(['*', '_'], "");
    let said = line::labelled(&text).filter(|found| titled(found.label).is_some()).map_or(&*text, |found| found.value);
    value::says_nothing(said) || (!said.contains('\n') && CLEAR.is_match(said))
}

pub(super) fn level(severity: &str) -> Level {
    Finding { text: String::new(), severity: Some(severity.to_owned()) }.level()
}

/// Returns the gravest severity that the text gives itself, or else that of the section in which it stands.
pub(super) fn of_text(text: String, section: Option<&str>) -> Finding {
    static STATED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bseverity\s*[:=]\W*SEVERITY\b"));
    let own = text.lines().flat_map(|line| [tagged(line), severity_by(&STATED, line)]).flatten();
    let gravest = own.min_by_key(|severity| level(severity) as u8);
    Finding { severity: gravest.or(section.map(str::to_owned)), text }
}

pub(super) fn findings(value: &Value) -> Vec<Finding> {
    let mut findings = match value {
        Value::Array(items) => items.iter().map(finding).collect(),
        Value::Object(map) if map.keys().any(|key| titled(&key.replace('_', " ")).is_some()) => {
            map.iter().flat_map(|(key, listed)| under(key, listed)).collect()
        }
        Value::Object(_) => vec![finding(value)],
        other => review::findings_in(&value::text(other)),
    };
    findings.retain(|finding| !value::says_nothing(&finding.text));
    findings
}

/// Returns the findings under a key such as `critical`.
pub(super) fn under(key: &str, listed: &Value) -> Vec<Finding> {
    let section = titled(&key.replace('_', " "));
    let listed = findings(listed).into_iter().filter(|found| found.text.contains(char::is_alphabetic));
    let listed = listed.filter(|found| found.text != "false" && !is_all_clear(&found.text));
    listed.map(|found| Finding { severity: found.severity.or(section.clone()), ..found }).collect()
}

fn finding(value: &Value) -> Finding {
    let Value::Object(map) = value else { return of_text(value::text(value), None) };
    let mut rest = map.clone();
    let severity = rest.remove("severity").map(|severity| value::text(&severity).to_lowercase());
    let said = rest.remove("text").or_else(|| rest.remove("description")).map(|text| value::text(&text));
    let text = format!("{} {}", said.unwrap_or_default(), value::text(&rest.into())).trim().to_owned();
    match severity.filter(|severity| !severity.is_empty()) {
        Some(severity) => Finding { text, severity: titled(&severity).or(Some(severity)) },
        None => of_text(text, None),
    }
}
