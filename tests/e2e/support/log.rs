//! The log as `woodward log --json` prints it, and patterns for its records.

use std::fmt;

use serde_json::{Map, Value};

pub struct Log(pub Vec<Value>);

/// The fields that a record must have.
#[derive(Clone)]
pub struct Pattern(Map<String, Value>);

pub fn event(name: &str) -> Pattern {
    Pattern(Map::new()).with("event", name)
}

impl Pattern {
    pub fn of(self, ticket: &str) -> Self {
        self.with("ticket_id", ticket)
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0.insert(field.to_owned(), value.into());
        self
    }

    fn matches(&self, record: &Value) -> bool {
        self.0.iter().all(|(field, value)| record[field] == *value)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::Object(self.0.clone()).fmt(f)
    }
}

impl Log {
    #[track_caller]
    pub fn parse(lines: &str) -> Self {
        Self(lines.lines().map(|line| serde_json::from_str(line).expect(line)).collect())
    }

    pub fn all(&self, pattern: Pattern) -> Vec<&Value> {
        self.0.iter().filter(|record| pattern.matches(record)).collect()
    }

    pub fn count(&self, pattern: Pattern) -> usize {
        self.all(pattern).len()
    }

    #[track_caller]
    pub fn first(&self, pattern: Pattern) -> &Value {
        self.all(pattern.clone()).first().unwrap_or_else(|| panic!("no record matches {pattern}"))
    }

    #[track_caller]
    pub fn only(&self, pattern: Pattern) -> &Value {
        let found = self.all(pattern.clone());
        assert_eq!(found.len(), 1, "the records that match {pattern}");
        found[0]
    }

    #[track_caller]
    pub fn assert_none(&self, pattern: Pattern) {
        assert_eq!(self.count(pattern.clone()), 0, "the records that match {pattern}");
    }

    /// Each pattern's first record comes after that of the pattern before it.
    #[track_caller]
    pub fn assert_order(&self, patterns: impl IntoIterator<Item = Pattern>) {
        let mut last = 0;
        for pattern in patterns {
            let seq = self.first(pattern.clone())["seq"].as_u64().unwrap();
            assert!(seq > last, "{pattern} came at {seq}, before record {last}");
            last = seq;
        }
    }

    /// Every state that the ticket entered.
    pub fn states(&self, ticket: &str) -> Vec<&str> {
        self.all(event("STATE_CHANGED").of(ticket)).into_iter().map(|record| super::text(&record["to"])).collect()
    }
}
