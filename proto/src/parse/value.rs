//! A field's value in the shape that is wanted, whatever shape it came in.

use serde_json::Value;

use super::line;

pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join("\n"),
        Value::Object(map) => {
            map.iter().map(|(key, value)| format!("{key}: {}", text(value))).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

/// Returns whether the value is still the prompt's example, such as `<path>, <path>`.
pub(super) fn is_placeholder(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let outside = || text.split('<').map(|part| part.split_once('>').map_or(part, |(_, after)| after));
            let is_bracketed = text.trim_start().starts_with('<') && text.trim_end().ends_with('>');
            (is_bracketed && !outside().any(|part| part.contains(char::is_alphanumeric)))
                || text.starts_with("correctness <score>")
        }
        Value::Array(items) => !items.is_empty() && items.iter().all(is_placeholder),
        Value::Object(map) => !map.is_empty() && map.values().all(is_placeholder),
        _ => false,
    }
}

pub(super) fn says_nothing(text: &str) -> bool {
    let words = text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    ["", "none", "n/a", "nothing", "no findings", "no issues", "no issues found"].contains(&words.as_str())
}

/// Returns paths or ids, separated by commas or lines, without the remarks that models add to each.
pub(super) fn names(value: &Value) -> Vec<String> {
    let mut names = match value {
        Value::Array(items) => items.iter().map(|item| text(item.get("path").unwrap_or(item))).collect(),
        other => {
            let text = text(other);
            serde_json::from_str(&text).unwrap_or_else(|_| text.lines().flat_map(names_in_line).collect::<Vec<_>>())
        }
    };
    names.retain(|name| !says_nothing(name));
    names
}

fn names_in_line(line: &str) -> Vec<String> {
    let line = line::item(line).unwrap_or(line).trim();
    if line::fence(line).is_some() {
        return Vec::new();
    }
    let mut names = Vec::new();
    let mut rest = line.strip_prefix('[').and_then(|list| list.strip_suffix(']')).unwrap_or(line);
    while !rest.is_empty() {
        let (name, after) = first_name(rest);
        names.push(name.to_owned());
        let mut after = after.trim_start();
        if after.starts_with('(') {
            after = after.split_once(')').map_or("", |(_, after)| after).trim_start();
        }
        // Anything but a separator starts a remark, which runs to the end of the line.
        let next = after.strip_prefix([',', ';']).or_else(|| after.starts_with("and ").then_some(after));
        let next = next.unwrap_or_default().trim_start();
        rest = next.strip_prefix("and ").unwrap_or(next).trim_start();
    }
    names
}

fn first_name(text: &str) -> (&str, &str) {
    for quote in ["**`", "`", "**", "\"", "'"] {
        let close = if quote == "**`" { "`**" } else { quote };
        // `**/x` is a pattern, not the start of bold type.
        if let Some(parts) =
            text.strip_prefix(quote).filter(|rest| !rest.starts_with('/')).and_then(|rest| rest.split_once(close))
        {
            return parts;
        }
    }
    if let Some((name, link)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        && let Some((_, after)) = link.strip_prefix('(').and_then(|link| link.split_once(')'))
    {
        return (name.trim_matches('`'), after);
    }
    let ends_name =
        |rest: &str| [",", ";", " (", " - ", " — ", " – ", ": ", " and "].iter().any(|end| rest.starts_with(end));
    let end = text.char_indices().map(|(at, _)| at).find(|&at| ends_name(&text[at..])).unwrap_or(text.len());
    (text[..end].trim().trim_end_matches('.'), &text[end..])
}

/// Returns a list's items. With bullets, an item runs to the next bullet; without, each line is one.
pub(super) fn items(text: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    let mut is_in_bullet = false;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match (line::item(line), items.last_mut()) {
            (Some(item), _) => {
                is_in_bullet = true;
                items.push(item.to_owned());
            }
            (None, Some(last)) if is_in_bullet => last.extend(["\n", line]),
            (None, _) => items.push(line.to_owned()),
        }
    }
    items
}

/// Returns the first number in the text, and what follows it.
pub(super) fn number(text: &str) -> Option<(f64, &str)> {
    let start = text.find(|c: char| c.is_ascii_digit())?;
    let rest = &text[start..];
    let digits = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?.trim_end_matches('.');
    let number = digits.parse::<f64>().ok().filter(|number| number.is_finite())?;
    Some((if text[..start].ends_with('-') { -number } else { number }, &rest[digits.len()..]))
}
