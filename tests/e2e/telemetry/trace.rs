//! A ticket's trace, put together from what a collector got.

use opentelemetry_proto::tonic::{
    common::v1::{KeyValue, any_value},
    trace::v1::{Span, status::StatusCode},
};

use super::collector::Collector;
use crate::support::{Value, json, wait_for_some};

/// In the order of their starts.
pub struct Trace(pub Vec<Span>);

pub fn attribute(attributes: &[KeyValue], key: &str) -> Value {
    match attributes.iter().find(|pair| pair.key == key).and_then(|pair| pair.value.clone()?.value) {
        Some(any_value::Value::StringValue(text)) => json!(text),
        Some(any_value::Value::IntValue(number)) => json!(number),
        Some(any_value::Value::DoubleValue(number)) => json!(number),
        _ => Value::Null,
    }
}

pub fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn traceparent(span: &Span) -> String {
    format!("00-{}-{}-01", hex(&span.trace_id), hex(&span.span_id))
}

impl Trace {
    /// A span may come twice after a crash, but only as the very same span.
    pub fn so_far(collector: &Collector, ticket: &str) -> Self {
        let exports = collector.received().spans.clone();
        let mut spans: Vec<Span> = Vec::new();
        for span in exports.into_iter().flat_map(|export| export.scope_spans).flat_map(|scope| scope.spans) {
            match spans.iter().find(|known| known.span_id == span.span_id) {
                Some(known) => assert_eq!(*known, span),
                None => spans.push(span),
            }
        }
        spans.retain(|span| attribute(&span.attributes, "woodward.ticket.id") == ticket);
        spans.sort_by_key(|span| span.start_time_unix_nano);
        Self(spans)
    }

    /// Waits for the ticket's own span, which ends last.
    #[track_caller]
    pub fn whole(collector: &Collector, ticket: &str) -> Self {
        let has_root = |trace: &Self| trace.0.iter().any(|span| span.parent_span_id.is_empty());
        wait_for_some(format!("the trace of {ticket}"), || Some(Self::so_far(collector, ticket)).filter(has_root))
    }

    #[track_caller]
    pub fn named(&self, name: &str) -> &Span {
        self.0.iter().find(|span| span.name == name).unwrap_or_else(|| panic!("no span is named {name}"))
    }

    /// One line a span, with the random part of a worker's name left out. Fails unless all are in one tree, each
    /// within its parent's time.
    pub fn tree(&self) -> String {
        let root = self.0.iter().find(|span| span.parent_span_id.is_empty()).unwrap();
        let tree = self.subtree(root, 0);
        assert_eq!(tree.lines().count(), self.0.len(), "some spans are outside\n{tree}");
        tree
    }

    fn subtree(&self, span: &Span, depth: usize) -> String {
        let name = span.name.split_once("Worker-").map_or(span.name.clone(), |(role, _)| format!("{role}Worker"));
        let error = span.status.iter().find(|status| status.code() == StatusCode::Error);
        let error = error.map(|status| format!(" ({})", status.message)).unwrap_or_default();
        let mut children: Vec<_> = self.0.iter().filter(|child| child.parent_span_id == span.span_id).collect();
        // Workers that work side by side start at one instant, and may end in either order.
        children
            .sort_by_key(|child| (child.start_time_unix_nano, child.name.contains("Worker-").then_some(&child.name)));
        let below = children.into_iter().map(|child| {
            assert_eq!(child.trace_id, span.trace_id);
            let times = [
                span.start_time_unix_nano,
                child.start_time_unix_nano,
                child.end_time_unix_nano,
                span.end_time_unix_nano,
            ];
            assert!(times.is_sorted(), "{} is not within {}", child.name, span.name);
            self.subtree(child, depth + 1)
        });
        format!("{}{name}{error}\n{}", "  ".repeat(depth), below.collect::<String>())
    }
}
