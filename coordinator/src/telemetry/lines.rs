//! A log line for each committed record, with the ids that lead to its span. The record's content stays in the log.

use tracing::Level;

use super::{name_of, span::Key};
use crate::driver::handle::Handle;

const TARGET: &str = "woodward::record";

pub(super) async fn follow(handle: &Handle) {
    if !tracing::enabled!(target: TARGET, Level::INFO) {
        return;
    }
    let telemetry = &handle.shell().telemetry;
    let mut follower = handle.follow(telemetry.inherited);
    while let Ok(Some(page)) = follower.next_page().await {
        for record in page {
            let key = Key::around(record.worker_id.as_ref());
            let context = record.ticket_id.as_ref().map(|ticket| telemetry.contexts.of(ticket, &key));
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
