//! Reads a [`Record`]. Every commit and every replay does, and the derived reader is slow: it copies each record once
//! more, and reaches an agent's event only through an error that spells out the names of all the others.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{
        DeserializeSeed, Error, MapAccess, Visitor,
        value::{BorrowedStrDeserializer, MapAccessDeserializer, StringDeserializer},
    },
};

use crate::{Event, Receipt, Record, Seq, TicketId, Timestamp, WorkerId, parse::agent_event_names};

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RecordVisitor)
    }
}

struct RecordVisitor;

impl<'de> Visitor<'de> for RecordVisitor {
    type Value = Record;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Record, A::Error> {
        let mut fields = EventFields { map, header: Header::default(), first_key: None, name: None, has_ended: false };
        fields.first_key = fields.next_event_key()?;
        if fields.first_key.as_ref().is_some_and(|key| key.0 == "event") {
            fields.name = Some(fields.map.next_value()?);
        }
        let is_agents = fields.name.as_ref().is_some_and(|name| agent_event_names().any(|known| known == name.0));
        let rest = MapAccessDeserializer::new(&mut fields);
        let event = if is_agents { Event::Agent(Box::deserialize(rest)?) } else { Event::deserialize(rest)? };
        let Header { seq, time, ticket_id, worker_id, receipt } = fields.header;
        let seq = seq.ok_or_else(|| Error::missing_field("seq"))?;
        let time = time.ok_or_else(|| Error::missing_field("time"))?;
        Ok(Record { seq, time, ticket_id, worker_id, receipt, event })
    }
}

#[derive(Default)]
struct Header {
    seq: Option<Seq>,
    time: Option<Timestamp>,
    ticket_id: Option<TicketId>,
    worker_id: Option<WorkerId>,
    receipt: Option<Receipt>,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Word<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Word<'de> {
    fn give_to<S: DeserializeSeed<'de>, E: Error>(self, seed: S) -> Result<S::Value, E> {
        match self.0 {
            Cow::Borrowed(word) => seed.deserialize(BorrowedStrDeserializer::new(word)),
            Cow::Owned(word) => seed.deserialize(StringDeserializer::new(word)),
        }
    }
}

/// A record's fields less its header, which is set aside wherever it stands.
struct EventFields<'de, A> {
    map: A,
    header: Header,
    /// These two were read ahead, and are still to be given.
    first_key: Option<Word<'de>>,
    name: Option<Word<'de>>,
    has_ended: bool,
}

impl<'de, A: MapAccess<'de>> EventFields<'de, A> {
    fn next_event_key(&mut self) -> Result<Option<Word<'de>>, A::Error> {
        while !self.has_ended
            && let Some(key) = self.map.next_key::<Word>()?
        {
            match &*key.0 {
                "seq" => self.header.seq = self.map.next_value()?,
                "time" => self.header.time = self.map.next_value()?,
                "ticket_id" => self.header.ticket_id = self.map.next_value()?,
                "worker_id" => self.header.worker_id = self.map.next_value()?,
                "receipt" => self.header.receipt = self.map.next_value()?,
                _ => return Ok(Some(key)),
            }
        }
        self.has_ended = true;
        Ok(None)
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for EventFields<'de, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, A::Error> {
        let key = match self.first_key.take() {
            Some(key) => Some(key),
            None => self.next_event_key()?,
        };
        key.map(|key| key.give_to(seed)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        match self.name.take() {
            Some(name) => name.give_to(seed),
            None => self.map.next_value_seed(seed),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_str, from_value};

    use super::*;

    const HEADER: &str = r#""seq":7,"time":"2030-01-01T00:00:00Z","ticket_id":"A-1","receipt":{"signal":2}"#;

    #[test]
    fn the_order_of_fields_makes_no_difference() {
        for body in [r#""event":"EVENT_REJECTED","reason":"a \"b\"""#, r#""event":"TASK_FAILED","details":"x""#] {
            let line = format!("{{{HEADER},{body}}}");
            let (record, sorted): (Record, Value) = (from_str(&line).unwrap(), from_str(&line).unwrap());
            assert_eq!(record.event, from_str::<Event>(&format!("{{{body}}}")).unwrap());
            assert_eq!((record.seq, &record.receipt), (7, &Some(Receipt::Signal(2))));
            assert_eq!(from_str::<Record>(&format!("{{{body},{HEADER}}}")).unwrap(), record);
            assert_eq!(from_value::<Record>(sorted).unwrap(), record);
        }
    }

    #[test]
    fn an_agents_event_reads_as_it_would_the_long_way() {
        for name in agent_event_names() {
            let record = from_str::<Record>(&format!(r#"{{{HEADER},"event":"{name}"}}"#));
            let event = from_str::<Event>(&format!(r#"{{"event":"{name}"}}"#));
            assert_eq!(record.ok().map(|record| record.event), event.ok(), "{name}");
        }
    }

    #[test]
    fn a_record_needs_its_number_its_time_and_a_known_event() {
        let unknown = format!(r#"{{{HEADER},"event":"NEWER"}}"#);
        let lacking = [r#"{"seq":1,"event":"PAUSED"}"#, r#"{"time":"2030-01-01T00:00:00Z","event":"PAUSED"}"#];
        for line in [&unknown, &format!("{{{HEADER}}}"), lacking[0], lacking[1]] {
            assert!(from_str::<Record>(line).is_err(), "{line}");
        }
    }
}
