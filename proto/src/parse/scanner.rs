//! Finds the events in a stream of output.

use std::mem::take;

use serde_json::{Map, Value};

use super::{
    EventError,
    block::EventBlock,
    claim::{self, claim_from_json},
    line, name,
    object::Object,
    output, oversized,
    score::{self, Scores},
};
use crate::{Claim, Evidence, MAX_EVENT_BYTES, Payload, Reflection};

/// This leaves room for colours, so that a line which is cut here is too large for an event in any case.
const MAX_LINE_BYTES: usize = 2 * MAX_EVENT_BYTES;

#[derive(Debug, Clone, PartialEq)]
pub enum Found {
    Event(Box<Claim>),
    /// Something that was meant as an event, and why it cannot be read.
    Unreadable(EventError),
}

/// Takes output in pieces of any size, and never holds more than one line and three events of bounded size.
#[derive(Debug, Clone, Default)]
pub struct Scanner {
    line: Vec<u8>,
    follows_return: bool,
    is_in_fence: bool,
    block: Option<EventBlock>,
    object: Option<Object>,
    /// A block that has ended, and may be a review. That runs to the next event, or to the end of the message.
    review: Option<EventBlock>,
    /// The scores in the agent's own words since its last report.
    scores: Scores,
    /// A report with evidence but no reflection, which may yet follow as a table.
    held: Option<Box<Claim>>,
    found: Vec<Found>,
}

impl Scanner {
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns the events that these bytes bring to an end.
    pub fn push(&mut self, bytes: impl AsRef<[u8]>) -> Vec<Found> {
        let bytes = bytes.as_ref();
        if self.line.len() == MAX_LINE_BYTES && !bytes.contains(&b'\n') && !bytes.contains(&b'\r') {
            return Vec::new();
        }
        for &byte in bytes {
            match byte {
                b'\n' if self.follows_return => {}
                b'\n' | b'\r' => self.end_line(),
                _ if self.line.len() < MAX_LINE_BYTES => self.line.push(byte),
                _ => {}
            }
            self.follows_return = byte == b'\r';
        }
        take(&mut self.found)
    }

    /// Ends the output, or one message of it. Scores are remembered for a report in a later message.
    pub fn flush(&mut self) -> Vec<Found> {
        if !self.line.is_empty() {
            self.end_line();
        }
        self.close();
        self.end_review();
        self.release();
        self.is_in_fence = false;
        take(&mut self.found)
    }

    /// Returns the event that `flush` would give now: an agent may print its report and then neither write on nor exit.
    pub fn pending(&self) -> Option<Claim> {
        self.clone().flush().into_iter().rev().find_map(|found| match found {
            Found::Event(claim) => Some(*claim),
            Found::Unreadable(_) => None,
        })
    }

    /// Returns whether the last whole line belongs to an event that has not ended yet.
    pub fn is_inside_event(&self) -> bool {
        self.block.is_some()
            || self.review.as_ref().is_some_and(EventBlock::has_verdict)
            || self.object.as_ref().is_some_and(Object::names_event)
    }

    /// Returns the scores in the agent's own words, for a report that arrives another way, such as a tool call.
    pub fn reflection(&self) -> Reflection {
        self.scores.reflection
    }

    #[cfg(test)]
    pub(super) fn held_bytes(&self) -> usize {
        self.line.len()
            + self.block.as_ref().map_or(0, EventBlock::held_bytes)
            + self.review.as_ref().map_or(0, EventBlock::held_bytes)
            + self.object.as_ref().map_or(0, Object::held_bytes)
    }

    fn end_line(&mut self) {
        let text = line::clean(&take(&mut self.line));
        let next_block = EventBlock::open(&text, self.is_in_fence);
        let next_object = || Object::open(&text);
        let is_taken = next_block.is_none()
            && match (&mut self.block, &mut self.object) {
                _ if Object::is_whole_event(&text) => false,
                (Some(block), _) => block.take(&text),
                (None, Some(object)) => object.take(&text),
                (None, None) => false,
            };
        if !is_taken {
            self.close();
            self.is_in_fence ^= line::fence(&text).is_some();
            self.object = next_block.is_none().then(next_object).flatten();
            self.block = next_block;
        }
        let is_elsewhere = self.block.is_some() || self.object.as_ref().is_some_and(Object::names_event);
        if let Some(review) = self.review.as_mut().filter(|_| !is_elsewhere) {
            review.trail(&text);
        }
        match &self.object {
            Some(object) if object.is_closed() => self.close(),
            Some(_) => {}
            None => self.scores.read(&text),
        }
    }

    fn close(&mut self) {
        if let Some(review) = self.block.take_if(|block| block.may_be_review() && !block.is_example()) {
            self.end_review();
            self.release();
            self.review = Some(review);
        }
        let block = self.block.take().map(|block| block.finish().ok_or_else(oversized));
        let object = self.object.take().and_then(Object::finish).filter(|object| object.as_ref().map_or(true, is_ours));
        if let Some(fields) = block.or(object).filter(|fields| !fields.as_ref().is_ok_and(claim::is_example)) {
            self.end_review();
            self.read(fields);
        }
    }

    fn end_review(&mut self) {
        if let Some(review) = self.review.take() {
            self.read(review.finish().ok_or_else(oversized));
        }
    }

    fn read(&mut self, fields: Result<Map<String, Value>, String>) {
        self.release();
        match fields.map_err(EventError::from).and_then(|fields| claim_from_json(&fields.into())) {
            Ok(claim) => {
                let mut claim = Box::new(claim);
                if self.awaits_scores(&mut claim) {
                    self.held = Some(claim);
                } else {
                    self.give(claim);
                }
            }
            Err(error) => self.found.push(Found::Unreadable(error)),
        }
    }

    /// Adds the scores seen so far to an implementer's report, and says whether any is still missing.
    fn awaits_scores(&self, claim: &mut Claim) -> bool {
        match &mut claim.event.payload {
            Payload::TaskCompleted(report) if report.verdict.is_none() && report.evidence != Evidence::default() => {
                !score::complete(&mut report.reflection, &self.scores.reflection)
            }
            _ => false,
        }
    }

    fn release(&mut self) {
        if let Some(mut claim) = self.held.take() {
            self.awaits_scores(&mut claim);
            self.give(claim);
        }
    }

    fn give(&mut self, claim: Box<Claim>) {
        if claim.event.payload.is_final() {
            self.scores = Scores::default();
        }
        self.found.push(Found::Event(claim));
    }
}

/// Returns whether the object is an agent's event. A record with a `seq` is Woodward's own log, which an agent may
/// print while it looks around.
fn is_ours(object: &Map<String, Value>) -> bool {
    let is_named = |written| name::is_meant_for_us(written, claim::names_ticket(object));
    !object.contains_key("seq") && claim::event_name(object).map_or(output::status(object).is_some(), is_named)
}
