//! Reads a TOML document key by key. Unlike serde it goes on after a fault, so the user sees all of them at once.

use std::{cell::RefCell, time::Duration};

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};
use woodward_proto::{PathPattern, Problem, clip, nearest};

use crate::{parse_duration, parse_size};

/// Tells the generator of the JSON Schemas, which is a test, what the reader expects of a key.
macro_rules! expects {
    ($name:expr, $note:ident $($value:tt)?) => {
        #[cfg(test)]
        crate::tests::schema::note(&$name, crate::tests::schema::Note::$note $((serde_json::json!($value)))?);
    };
    ($name:expr, $value:tt) => {
        expects!($name, Value $value)
    };
}

/// A file, and the problems found in it so far.
pub(crate) struct TomlSource<'a> {
    file: &'a str,
    text: &'a str,
    line_ends: Vec<usize>,
    problems: RefCell<Vec<Problem>>,
}

impl<'a> TomlSource<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { file, text, line_ends, problems: RefCell::default() }
    }

    /// Parses the file. Bad syntax is reported alone: what follows it would only mislead.
    pub fn parse(&self) -> Result<DeTable<'a>, Problem> {
        DeTable::parse(self.text).map(Spanned::into_inner).map_err(|error| {
            let line = self.line(error.span().map_or(0, |span| span.start));
            let written = self.text.lines().nth(line - 1).unwrap_or_default();
            let hint = if error.message().contains("duplicate") {
                "keep only one of the two"
            } else if written.starts_with("```") {
                "remove the Markdown fence around the text"
            } else if written.contains(['“', '”', '‘', '’']) {
                "replace the curly quotes with straight ones"
            } else if written.contains(['\u{a0}', '\u{202f}', '\u{200b}', '\u{feff}', '\u{3000}']) {
                "the line has a no-break space or another invisible character: type it again with plain spaces"
            } else if written.contains('\\') {
                "put text with backslashes in single quotes"
            } else {
                "write key = \"text\", key = [\"a\", \"b\"] or [section]"
            };
            Problem::error(self.file, line, format!("this is not valid TOML: {}", error.message())).with_hint(hint)
        })
    }

    fn line(&self, offset: usize) -> usize {
        1 + self.line_ends.partition_point(|&end| end < offset)
    }

    pub fn report(&self, problem: Problem) {
        self.problems.borrow_mut().push(problem);
    }

    pub fn problem_count(&self) -> usize {
        self.problems.borrow().len()
    }

    pub fn take_problems(&self) -> Vec<Problem> {
        let mut problems = self.problems.take();
        problems.sort_by_key(|problem| (problem.file != self.file, problem.file.clone(), problem.line));
        problems
    }
}

/// A table that learns its known keys from those that it is asked for.
pub(crate) struct TomlTable<'a> {
    source: &'a TomlSource<'a>,
    entries: &'a DeTable<'a>,
    /// The table's name, such as `agents.QA.`. At the top it is empty.
    prefix: String,
    line: usize,
    known: Vec<&'static str>,
}

impl<'a> TomlTable<'a> {
    pub fn top(source: &'a TomlSource<'a>, entries: &'a DeTable<'a>) -> Self {
        Self { source, entries, prefix: String::new(), line: 1, known: Vec::new() }
    }

    pub fn get(&mut self, key: &'static str) -> Option<TomlField<'a>> {
        expects!(format!("{}{key}", self.prefix), Asked);
        self.known.push(key);
        self.fields().find(|field| field.key == key)
    }

    /// Reads the key's value, if it has one. A bad value is reported, and gives none too.
    pub fn read<T>(&mut self, key: &'static str, read: impl FnOnce(&TomlField<'a>) -> Option<T>) -> Option<T> {
        read(&self.get(key)?)
    }

    /// Works as [`TomlTable::read`] does, for a key that must be there.
    pub fn need<T>(
        &mut self,
        key: &'static str,
        example: &str,
        read: impl FnOnce(&TomlField<'a>) -> Option<T>,
    ) -> Option<T> {
        expects!(format!("{}{key}", self.prefix), Required);
        let field = self.get(key);
        if field.is_none() {
            let problem = Problem::error(self.source.file, self.line, format!("`{}{key}` is missing", self.prefix));
            self.source.report(problem.with_hint(format!("add {example}")));
        }
        read(&field?)
    }

    pub fn fields(&self) -> impl Iterator<Item = TomlField<'a>> {
        self.entries.iter().map(|(key, value)| TomlField {
            source: self.source,
            key: key.get_ref(),
            name: format!("{}{}", self.prefix, clip(key.get_ref(), 60)),
            line: self.source.line(key.span().start),
            value: value.get_ref(),
        })
    }

    pub fn known(&self) -> &[&'static str] {
        &self.known
    }

    /// Reports every key that nobody asked for. `homes` are other places where a key may belong.
    pub fn finish(self, homes: &[KeyHome]) {
        for field in self.fields().filter(|field| !self.known.contains(&field.key)) {
            let near = nearest(field.key, self.known.iter().copied()).unwrap_or_default();
            let hint = match homes.iter().find(|(_, keys)| keys.contains(&field.key)) {
                Some((place, _)) => format!("`{}` belongs {place}", field.key),
                None => format!("the keys here are {}", self.known.join(", ")),
            };
            field.error(format!("unknown key `{}`; the nearest known key is `{near}`", field.name), hint);
        }
    }
}

/// A place in the file, in words, and the keys that belong there.
pub(crate) type KeyHome<'a> = (&'a str, &'a [&'a str]);

/// One value. Each way to read it reports a wrong value and gives none.
pub(crate) struct TomlField<'a> {
    source: &'a TomlSource<'a>,
    pub key: &'a str,
    /// The whole dotted name.
    pub name: String,
    line: usize,
    value: &'a DeValue<'a>,
}

impl<'a> TomlField<'a> {
    pub fn error(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.source.report(Problem::error(self.source.file, self.line, message).with_hint(hint));
    }

    pub fn warn(&self, message: impl Into<String>, hint: impl Into<String>) {
        self.source.report(Problem::warning(self.source.file, self.line, message).with_hint(hint));
    }

    pub fn line(&self) -> usize {
        self.line
    }

    /// Passes the value on, or says what was wanted in its place.
    fn require<T>(&self, value: Option<T>, wanted: &str, example: &str) -> Option<T> {
        if value.is_none() {
            self.error(format!("`{}` must be {wanted}", self.name), format!("write {} = {example}", self.key));
        }
        value
    }

    /// Passes the value on, or reports why it could not be read.
    pub fn accept<T>(&self, result: Result<T, impl std::fmt::Display>, hint: &str) -> Option<T> {
        result.map_err(|reason| self.error(format!("`{}`: {reason}", self.name), hint)).ok()
    }

    pub fn is_text(&self) -> bool {
        self.value.is_str()
    }

    pub fn table(&self) -> Option<TomlTable<'a>> {
        expects!(self.name, Table);
        let Some(entries) = self.value.as_table() else {
            let hint = format!("write [{}] on a line of its own, with its keys below it", self.name);
            self.error(format!("`{}` must be a section", self.name), hint);
            return None;
        };
        Some(TomlTable {
            source: self.source,
            entries,
            prefix: format!("{}.", self.name),
            line: self.line,
            known: Vec::new(),
        })
    }

    /// Reads each table of a list, and gives none if any is unreadable. One table alone counts as a list of one.
    pub fn tables<T>(&self, read: impl Fn(&Self) -> Option<T>) -> Option<Vec<T>> {
        expects!(self.name, Many);
        let Some(items) = self.value.as_array() else { return Some(vec![read(self)?]) };
        self.each(items, read)
    }

    fn each<T>(&self, items: &'a [Spanned<DeValue<'a>>], read: impl Fn(&Self) -> Option<T>) -> Option<Vec<T>> {
        let items = items.iter().map(|item| Self {
            line: self.source.line(item.span().start),
            value: item.get_ref(),
            name: self.name.clone(),
            ..*self
        });
        // Every item is read before any failure counts, so that each is reported.
        let results: Vec<_> = items.map(|item| read(&item)).collect();
        results.into_iter().collect()
    }

    pub fn flag(&self) -> Option<bool> {
        expects!(self.name, {"type": "boolean"});
        self.require(self.value.as_bool(), "true or false, without quotes", "true")
    }

    pub fn up_to(&self, most: u32) -> Option<u32> {
        self.require(self.whole_up_to(most), &format!("a whole number from 0 to {most}"), "3")
    }

    /// Works as [`TomlField::up_to`] does, but reports nothing.
    pub fn whole_up_to(&self, most: u32) -> Option<u32> {
        expects!(self.name, {"type": "integer", "minimum": 0, "maximum": most});
        self.integer().and_then(|number| u32::try_from(number).ok()).filter(|&number| number <= most)
    }

    /// Reads text that may be empty. No command or variable can hold a NUL.
    pub fn any_text(&self) -> Option<String> {
        expects!(self.name, {"type": "string"});
        let text = self.value.as_str().filter(|text| !text.contains('\0'));
        self.require(text.map(str::to_owned), "text in quotes", "\"…\"")
    }

    pub fn text(&self) -> Option<String> {
        let text = self.any_text()?;
        if text.trim().is_empty() {
            self.error(format!("`{}` is empty", self.name), "give it a value, or remove it");
            return None;
        }
        Some(text)
    }

    /// Returns the items of a list. One text alone counts as a list of one.
    pub fn list<T>(&self, read: impl Fn(&Self) -> Option<T>) -> Option<Vec<T>> {
        expects!(self.name, Many);
        if self.is_text() {
            return Some(vec![read(self)?]);
        }
        let items = self.value.as_array().filter(|items| items.iter().all(|item| item.get_ref().is_str()));
        self.each(self.require(items, "a list of texts in quotes", "[\"…\", \"…\"]")?, read)
    }

    pub fn texts(&self) -> Option<Vec<String>> {
        self.list(Self::text)
    }

    pub fn pattern(&self) -> Option<PathPattern> {
        let pattern = PathPattern::parse(&self.text()?.trim().replace('\\', "/"));
        self.accept(pattern, "name a file or a folder of the repository, such as \"tests/\"")
    }

    pub fn patterns(&self) -> Option<Vec<PathPattern>> {
        self.list(Self::pattern)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        expects!(self.name, {"enum": choices.iter().map(|(name, _)| name).collect::<Vec<_>>()});
        let text = self.value.as_str().unwrap_or_default().trim();
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        let names: Vec<_> = choices.iter().map(|(name, _)| format!("{name:?}")).collect();
        let near = nearest(text, names.iter().map(String::as_str)).unwrap_or_default();
        self.require(chosen.map(|(_, value)| *value), &format!("one of {}", names.join(", ")), near)
    }

    fn integer(&self) -> Option<u64> {
        let integer = self.value.as_integer()?;
        u64::from_str_radix(integer.as_str(), integer.radix()).ok()
    }

    pub fn count(&self) -> Option<usize> {
        expects!(self.name, {"type": "integer", "minimum": 1});
        let count = self.integer().and_then(|count| usize::try_from(count).ok()).filter(|&count| count > 0);
        self.require(count, "a whole number, 1 or more", "4")
    }

    pub fn tokens(&self) -> Option<u64> {
        expects!(self.name, {"type": "integer", "minimum": 0});
        self.require(self.integer(), "a whole number, 0 or more", "2_000_000")
    }

    pub fn dollars(&self) -> Option<f64> {
        expects!(self.name, {"type": "number", "minimum": 0});
        let float = self.value.as_float().and_then(|float| float.as_str().parse().ok());
        let amount = float.or(self.integer().map(|integer| integer as f64));
        self.require(amount.filter(|amount| (0.0..=1e12).contains(amount)), "a number of dollars, 0 or more", "5.0")
    }

    /// Reads a duration that may be zero.
    pub fn delay(&self) -> Option<Duration> {
        expects!(self.name, {"type": "string", "description": "A duration, such as 30s or 1h30m"});
        let text = self.require(self.value.as_str(), "a duration in quotes, with its unit", "\"30m\"")?;
        self.accept(parse_duration(text), "the units are ms, s, m, h and d")
    }

    pub fn duration(&self) -> Option<Duration> {
        let duration = self.delay()?;
        self.require((duration >= Duration::from_millis(1)).then_some(duration), "at least 1ms", "\"30m\"")
    }

    pub fn size(&self) -> Option<u64> {
        expects!(self.name, {"type": ["integer", "string"], "description": "Bytes, or a size such as 500MB"});
        self.integer().or_else(|| {
            let text = self.require(self.value.as_str(), "a size in quotes", "\"500MB\"")?;
            self.accept(parse_size(text), "the units are B, KB, MB, GB, TB, KiB, MiB, GiB and TiB")
        })
    }
}
