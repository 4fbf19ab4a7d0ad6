//! Reads what an agent says in its own words, as against its tools' output: for events, and for names of tickets.

use std::{collections::HashSet, rc::Rc};

use woodward_proto::{
    MAX_EVENT_BYTES, Payload, Signal, id_like_words,
    parse::{Found, Scanner},
};

use super::{echo::Echo, inbox::EventInbox};
use crate::lines::LineSplitter;

/// Ordinary talk holds far fewer words that look like ids. An agent that prints data can hold any number.
const MAX_MENTIONS: usize = 4000;

pub(crate) struct EventReader {
    lines: LineSplitter,
    reader: LineReader,
}

struct LineReader {
    inbox: Rc<EventInbox>,
    echo: Echo,
    scanner: Scanner,
    mentioned: HashSet<String>,
    unsent: Vec<String>,
}

impl EventReader {
    pub fn new(inbox: &Rc<EventInbox>, prompt: &str) -> Self {
        let reader = LineReader {
            inbox: inbox.clone(),
            echo: Echo::of(prompt),
            scanner: Scanner::new(),
            mentioned: HashSet::new(),
            unsent: Vec::new(),
        };
        Self { lines: LineSplitter::new(2 * MAX_EVENT_BYTES), reader }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.lines.push(bytes, |line| self.reader.read(line));
        self.reader.send_mentions();
    }

    /// Ends the output, or one message of it.
    pub fn flush(&mut self) {
        self.push(b"\n");
        let found = self.reader.scanner.flush();
        self.reader.deliver(found);
    }

    /// Ends the output of an agent that was ended in the middle of it. A review that is still open may lack findings.
    pub fn break_off(&mut self) {
        self.push(b"\n");
        let mut found = self.reader.scanner.flush();
        found.retain(|found| {
            let Found::Event(claim) = found else { return true };
            !matches!(&claim.event.payload, Payload::TaskCompleted(report) if report.verdict.is_some())
        });
        self.reader.deliver(found);
    }

    /// Returns whether the output ends in a report that only lacks a sign of its end.
    pub fn has_pending_report(&self) -> bool {
        let rest = self.lines.unfinished();
        let mut scanner = self.reader.scanner.clone();
        if rest.len() <= MAX_EVENT_BYTES {
            scanner.push(rest);
        }
        scanner.pending().is_some_and(|claim| claim.event.payload.is_final())
    }
}

impl LineReader {
    fn read(&mut self, line: &[u8]) {
        if self.echo.takes(line) {
            return;
        }
        let mut found = self.scanner.push(line);
        found.extend(self.scanner.push(b"\n"));
        if self.inbox.packet.single_ticket_words && !self.scanner.is_inside_event() {
            self.note_mentions(&String::from_utf8_lossy(line), &found);
        }
        self.deliver(found);
    }

    /// Collects the words that look like ids and stand outside events. The coordinator reads an event's own text, and
    /// knows which events may name other tickets.
    fn note_mentions(&mut self, line: &str, ended_here: &[Found]) {
        let mut in_events = String::new();
        for found in ended_here {
            let Found::Event(claim) = found else { return };
            in_events += &serde_json::to_string(claim).unwrap_or_default();
        }
        // The set spares most words a search of the whole event.
        let own: HashSet<_> = id_like_words(&in_events).collect();
        let foreign = id_like_words(line).filter(|word| !own.contains(word)).take(MAX_MENTIONS);
        for word in foreign.filter(|word| !in_events.contains(word)) {
            if self.mentioned.len() < MAX_MENTIONS && self.mentioned.insert(word.to_owned()) {
                self.unsent.push(word.to_owned());
            }
        }
    }

    fn send_mentions(&mut self) {
        if !self.unsent.is_empty() {
            self.inbox.attempt.send(Signal::Mentioned(std::mem::take(&mut self.unsent)));
        }
    }

    fn deliver(&mut self, found: Vec<Found>) {
        for found in found {
            self.send_mentions();
            match found {
                Found::Event(claim) => self.inbox.take(*claim),
                Found::Unreadable(error) => drop(self.inbox.refuse(error)),
            }
        }
    }
}
