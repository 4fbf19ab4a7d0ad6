//! Traces, metrics and log lines, all derived from committed records. `docs/telemetry.md` has their names.
//!
//! ```text
//! log → Tracer → spans → OTLP
//!         └→ counters and histograms ┐
//! board → gauges ────────────────────┴→ OTLP, /metrics
//! ```
//!
//! Everything here reads the log at its own pace, so the driver never waits for it. Workers export nothing.

mod context;
mod describe;
mod export;
mod gauges;
mod lines;
mod metrics;
mod otlp;
mod probes;
mod prometheus;
mod span;
mod tally;
mod tracer;

use std::sync::{Arc, Mutex, PoisonError};

use opentelemetry::InstrumentationScope;
use opentelemetry_sdk::trace::SpanExporter as _;
use serde::Serialize;
use serde_json::Value;
use woodward_proto::{Seq, TicketId, WorkerId};

use self::{context::Contexts, metrics::Metrics, span::Key};
use crate::{driver::handle::Handle, log::history::History};

pub(crate) use self::export::BOOKMARK;

pub(crate) const METRICS_CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";
/// The W3C header that carries a trace context.
pub(crate) const TRACE_HEADER: &str = "traceparent";

pub(crate) struct Telemetry {
    history: History,
    /// The last record from before this coordinator.
    inherited: Seq,
    contexts: Contexts,
    metrics: Metrics,
    exports_traces: bool,
    /// [`serve`] takes them.
    exporters: Mutex<otlp::Exporters>,
}

impl Telemetry {
    /// It cannot fail: a mistake in the `OTEL_*` variables earns a warning, and the work goes on.
    pub fn new(project: &str, history: History, inherited: Seq) -> Self {
        let resource = otlp::resource(project);
        let mut exporters = otlp::Exporters::from_environment();
        exporters.spans.iter_mut().for_each(|exporter| exporter.set_resource(&resource));
        Self {
            contexts: Contexts::new(project, history.clone()),
            metrics: Metrics::new(project, resource, exporters.temporality(), history.clone(), inherited),
            exports_traces: exporters.spans.is_some(),
            exporters: Mutex::new(exporters),
            history,
            inherited,
        }
    }

    /// The context of the worker's span or, with no worker, of the ticket's.
    pub fn traceparent(&self, ticket: &TicketId, worker: Option<&WorkerId>) -> String {
        context::traceparent(&self.contexts.of(ticket, &Key::around(worker)))
    }
}

/// Exports and logs for as long as the coordinator runs, and a moment longer for its last records.
pub(crate) async fn serve(handle: Handle) {
    let exporters = &handle.shell().telemetry.exporters;
    let exporters = std::mem::take(&mut *exporters.lock().unwrap_or_else(PoisonError::into_inner));
    tokio::join!(export::run(&handle, exporters), lines::follow(&handle));
}

impl Handle {
    /// The metrics in Prometheus's text format.
    pub async fn metrics(&self) -> String {
        prometheus::render(&metrics::collect(self, metrics::Audience::Scraper).await)
    }
}

fn scope() -> InstrumentationScope {
    InstrumentationScope::builder("woodward").with_version(env!("CARGO_PKG_VERSION")).build()
}

/// The name that the log gives to an enum's variant, and none of its content.
fn name_of(variant: &impl Serialize) -> Arc<str> {
    let value = serde_json::to_value(variant).unwrap_or_default();
    [&value, &value["event"], &value["kind"]].into_iter().find_map(Value::as_str).unwrap_or("unknown").into()
}
