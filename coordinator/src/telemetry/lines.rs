//! A log line for each committed record, with the ids that lead to its span. The record's content stays in the log.

use tracing::Level;
use woodward_proto::Seq;

use super::names::name_of;
use crate::{
    driver::handle::Handle,
    log::trace::{SpanKey, TraceContexts},
};

const TARGET: &str = "woodward::record";

pub(super) async fn follow(handle: &Handle, traces: &TraceContexts, after: Seq) {
    if !tracing::enabled!(target: TARGET, Level::INFO) {
        return;
    }

    let mut follower = handle.follow(after);
    while let Ok(Some(page)) = follower.next_page().await {
        for record in page {
            let key = SpanKey::around(record.worker_id.as_ref());
            let context = record.ticket_id.as_ref().map(|ticket| traces.of(ticket, &key));
            tracing::info!(
                target: TARGET,
                seq = record.seq,
                ticket_id = record.ticket_id.as_ref().map(display),
                worker_id = record.worker_id.as_ref().map(display),
                trace_id = context.as_ref().map(|context| display(context.trace_id())),
                span_id = context.as_ref().map(|context| display(context.span_id())),
                "{}",
                name_of(&record.event),
            );
        }
    }
}
