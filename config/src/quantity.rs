//! Durations and sizes.

use std::time::Duration;

use woodward_proto::clip;

/// This keeps every deadline within the range of a timestamp.
const MAX_DURATION: Duration = Duration::from_hours(10 * 366 * 24);

/// Reads `30s`, `500ms`, `1h30m`, `1.5 hours` or `7d`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let shown = clip(text, 60);
    let span = jiff::fmt::friendly::SpanParser::new().parse_span(text.trim().to_lowercase());
    let duration = span
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()))
        .and_then(Duration::try_from)
        .map_err(|_| format!("{shown:?} is not a duration such as \"30s\", \"500ms\" or \"1h30m\""))?;
    if duration > MAX_DURATION {
        return Err(format!("{shown:?} is longer than ten years"));
    }
    Ok(duration)
}

/// Reads `500MB`, `1.5 GB` or `2GiB` as a number of bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let unit: Option<u64> = match &lower[number.len()..] {
        "" | "b" => Some(1),
        "k" | "kb" => Some(1_000),
        "m" | "mb" => Some(1_000_000),
        "g" | "gb" => Some(1_000_000_000),
        "t" | "tb" => Some(1_000_000_000_000),
        "kib" => Some(1 << 10),
        "mib" => Some(1 << 20),
        "gib" => Some(1 << 30),
        "tib" => Some(1 << 40),
        _ => None,
    };
    match (number.trim().parse::<f64>(), unit) {
        (Ok(number), Some(unit)) if number.is_finite() && number >= 0.0 => Ok((number * unit as f64) as u64),
        _ => Err(format!("{:?} is not a size such as \"500MB\" or \"2GiB\"", clip(text, 60))),
    }
}
