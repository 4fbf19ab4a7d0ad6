//! Text that is safe to show, and the small formats that every view shares.

use std::fmt::{Display, Write};

use console::{Style, measure_text_width};
use jiff::{Timestamp, tz::TimeZone};
use serde::Serialize;
use woodward_proto::terminal::is_obeyed;
pub use woodward_proto::terminal::plain;

#[derive(Debug, Clone, Copy)]
pub enum Tone {
    Strong,
    Faint,
    Good,
    Active,
    Warning,
    Bad,
}

impl Tone {
    pub fn paint(self, text: impl Display) -> String {
        let style = Style::new().force_styling(true);
        let style = match self {
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Good => style.green(),
            Self::Active => style.cyan(),
            Self::Warning => style.yellow(),
            Self::Bad => style.red(),
        };
        style.apply_to(text).to_string()
    }
}

/// Returns the text on one line.
pub fn line(text: impl Display) -> String {
    woodward_proto::one_line(&plain(&text.to_string()))
}

/// Returns the text on one line of at most `width` columns.
pub fn short(text: impl Display, width: usize) -> String {
    console::truncate_str(&line(text), width, "…").into_owned()
}

/// Returns the text with each line indented and ended.
pub fn block(text: &str, indent: usize) -> String {
    let indented = |line| format!("{}\n", format!("{:indent$}{line}", "").trim_end());
    plain(text).trim_end().lines().map(indented).collect()
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(line).collect::<Vec<_>>().join(", ")
}

/// Returns one line of JSON. What a terminal would obey is escaped, so the value is unchanged and the text is safe.
pub fn json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("views and records have only string keys");
    json.chars().fold(String::with_capacity(json.len()), |mut safe, character| {
        let _ = match is_obeyed(character) {
            true => write!(safe, "\\u{:04x}", u32::from(character)),
            false => safe.write_char(character),
        };
        safe
    })
}

/// Returns the text as one word of a shell command that the user may copy.
pub fn shell_word(text: impl Display) -> String {
    let text = plain(&text.to_string());
    shlex::try_quote(&text).map_or_else(|_| text.clone(), Into::into)
}

/// Returns rows of styled cells, in columns.
pub fn table(rows: &[Vec<String>], indent: usize) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| measure_text_width(cell)).max();
    let widths: Vec<usize> = (0..columns).filter_map(width).collect();
    let mut table = String::new();
    for row in rows {
        let mut line = " ".repeat(indent);
        for (cell, width) in row.iter().zip(&widths).filter(|(_, width)| **width > 0) {
            line += cell;
            line += &" ".repeat(width - measure_text_width(cell) + 2);
        }
        table += line.trim_end();
        table.push('\n');
    }
    table
}

pub fn heading(title: impl Display) -> String {
    format!("\n{}\n", Tone::Strong.paint(title))
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn dollars(amount: f64) -> String {
    if amount > 0.0 && amount < 0.005 { format!("${amount:.4}") } else { format!("${:.2}", amount.abs()) }
}

pub fn bytes(number: u64) -> String {
    if number < 1_000_000_000 { format!("{} MB", number / 1_000_000) } else { format!("{:.1} GB", number as f64 / 1e9) }
}

pub fn duration(seconds: f64) -> String {
    match seconds.max(0.0).round() as u64 {
        0..10 => format!("{:.1}s", seconds.max(0.0)),
        whole @ 10..60 => format!("{whole}s"),
        whole @ 60..3600 => format!("{}m {:02}s", whole / 60, whole % 60),
        whole => format!("{}h {:02}m", whole / 3600, whole / 60 % 60),
    }
}

/// Returns the local time of day.
pub fn clock(time: Timestamp) -> String {
    time.to_zoned(TimeZone::system()).strftime("%H:%M:%S").to_string()
}

pub fn date_and_clock(time: Timestamp) -> String {
    time.to_zoned(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_obeys_is_left() {
        for (text, shown) in [
            ("\x1b[1;31mred\x1b[0m", "red"),
            ("a\x1b]0;title\x07b", "ab"),
            ("a\x1b]8;;link\x1b\\b", "ab"),
            ("a\x1b]never closed\nb", "a\nb"),
            ("a\x1b(Bb\x1bcc", "abc"),
            ("a\x1b\x1b[2J[2J", "a[2J"),
            ("a\u{9b}b\x08\x00\u{202e}c", "abc"),
            ("failed\rpassed", "failed passed"),
            ("é\t日本\r\n", "é\t日本\r\n"),
            ("\x1b", ""),
        ] {
            assert_eq!(plain(text), shown, "{text:?}");
        }
    }

    #[test]
    fn json_is_safe_and_keeps_its_value() {
        let value = "\x1b[2J \u{9b} \u{7f} \u{202e} é";
        let text = json(&value);
        assert_eq!(plain(&text), text);
        assert_eq!(serde_json::from_str::<String>(&text).unwrap(), value);
    }

    #[test]
    fn columns_line_up_under_styles_and_wide_letters() {
        let rows =
            [vec![Tone::Good.paint("a"), String::new(), "x".into()], vec!["日本".into(), String::new(), "y".into()]];
        assert_eq!(plain(&table(&rows, 1)), " a     x\n 日本  y\n");
    }

    #[test]
    fn durations_are_short() {
        assert_eq!([0.25, 59.7, 3725.0].map(duration), ["0.2s", "1m 00s", "1h 02m"]);
    }
}
