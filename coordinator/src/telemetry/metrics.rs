//! One set of instruments, which Prometheus and a collector each read at their own pace.

use std::{
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use opentelemetry::{KeyValue, metrics::MeterProvider};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    metrics::{
        InstrumentKind, ManualReader, Pipeline, SdkMeterProvider, Temporality, data::ResourceMetrics,
        reader::MetricReader,
    },
};
use woodward_proto::Seq;

use super::{
    counters::Counters,
    gauges::{GaugeReadings, Gauges, LabelledBookmark},
    names::scope,
};
use crate::{driver::handle::Handle, log::history::History, project::live::LiveProject, util::blocking};

#[derive(Clone, Copy)]
pub(crate) enum Audience {
    Scraper,
    Collector,
}

pub(crate) struct Metrics {
    live: Arc<LiveProject>,
    readers: Vec<LabelledBookmark>,
    /// This lock is held for a whole collection.
    counters: Mutex<Counters>,
    gauges: Gauges,
    scraped: SharedReader,
    /// A collector may want deltas, which a scrape must not use up.
    pushed: SharedReader,
    _provider: SdkMeterProvider,
}

impl Metrics {
    pub(super) fn new(
        live: Arc<LiveProject>,
        readers: Vec<LabelledBookmark>,
        resource: Resource,
        temporality: Temporality,
        history: History,
        inherited: Seq,
    ) -> Self {
        let [scraped, pushed] = [Temporality::Cumulative, temporality]
            .map(|temporality| SharedReader(Arc::new(ManualReader::builder().with_temporality(temporality).build())));
        let provider = SdkMeterProvider::builder().with_resource(resource);
        let provider = provider.with_reader(scraped.clone()).with_reader(pushed.clone()).build();
        let (meter, project) =
            (provider.meter_with_scope(scope()), KeyValue::new("project", live.project.settings.project.clone()));
        let gauges = Gauges::new(&meter, &project);
        let counters = Mutex::new(Counters::new(&meter, project, history, inherited));
        Self { live, readers, counters, gauges, scraped, pushed, _provider: provider }
    }
}

/// Collects the metrics. The counters reflect at least every record that the gauges do.
pub(crate) async fn collect(metrics: &Arc<Metrics>, handle: &Handle, audience: Audience) -> ResourceMetrics {
    let (metrics, readings) = (metrics.clone(), GaugeReadings::ask(handle, &metrics.live, &metrics.readers).await);
    blocking(move || {
        let mut counters = metrics.counters.lock().unwrap_or_else(PoisonError::into_inner);
        counters.catch_up(&metrics.live);
        metrics.gauges.show(readings);
        let reader = match audience {
            Audience::Scraper => &metrics.scraped,
            Audience::Collector => &metrics.pushed,
        };
        let mut collected = ResourceMetrics::default();
        if let Err(cause) = reader.collect(&mut collected) {
            tracing::warn!("cannot collect the metrics: {cause}");
        }
        metrics.gauges.show(None);
        collected
    })
    .await
}

/// The provider takes a reader for good, and this leaves a way to it.
#[derive(Debug, Clone)]
struct SharedReader(Arc<ManualReader>);

impl MetricReader for SharedReader {
    fn register_pipeline(&self, pipeline: Weak<Pipeline>) {
        self.0.register_pipeline(pipeline);
    }

    fn collect(&self, metrics: &mut ResourceMetrics) -> OTelSdkResult {
        self.0.collect(metrics)
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.0.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.0.shutdown_with_timeout(timeout)
    }

    fn temporality(&self, kind: InstrumentKind) -> Temporality {
        self.0.temporality(kind)
    }
}
