//! Prometheus's text format. The names are those that it would give the same metrics if they came by OTLP.

use std::fmt::Display;

use opentelemetry::KeyValue;
use opentelemetry_sdk::metrics::data::{AggregatedMetrics, HistogramDataPoint, Metric, MetricData, ResourceMetrics};

pub(crate) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub(crate) fn render(metrics: &ResourceMetrics) -> String {
    let families = metrics.scope_metrics().flat_map(|scope| scope.metrics()).map(|metric| match metric.data() {
        AggregatedMetrics::F64(data) => family(metric, data),
        AggregatedMetrics::U64(data) => family(metric, data),
        AggregatedMetrics::I64(data) => family(metric, data),
    });
    families.collect()
}

fn family<T: Copy + Display>(metric: &Metric, data: &MetricData<T>) -> String {
    let mut name = metric.name().replace('.', "_") + if metric.unit() == "s" { "_seconds" } else { "" };
    let (kind, mut series): (_, Vec<String>) = match data {
        MetricData::Gauge(gauge) => {
            ("gauge", gauge.data_points().map(|point| sample(&name, point.attributes(), point.value())).collect())
        }
        MetricData::Sum(sum) => {
            name += "_total";
            ("counter", sum.data_points().map(|point| sample(&name, point.attributes(), point.value())).collect())
        }
        MetricData::Histogram(histogram) => {
            ("histogram", histogram.data_points().map(|point| distribution(&name, point)).collect())
        }
        // No instrument makes such a histogram, and the text format has none.
        MetricData::ExponentialHistogram(_) => return String::new(),
    };
    series.sort();
    format!("# HELP {name} {}\n# TYPE {name} {kind}\n{}", metric.description(), series.concat())
}

fn distribution<T: Copy + Display>(name: &str, point: &HistogramDataPoint<T>) -> String {
    let bounds = point.bounds().map(|bound| bound.to_string()).chain(["+Inf".to_owned()]);
    let (mut lines, mut so_far) = (String::new(), 0);
    for (bound, count) in bounds.zip(point.bucket_counts()) {
        so_far += count;
        lines += &sample(&format!("{name}_bucket"), point.attributes().chain([&KeyValue::new("le", bound)]), so_far);
    }
    lines += &sample(&format!("{name}_sum"), point.attributes(), point.sum());
    lines + &sample(&format!("{name}_count"), point.attributes(), point.count())
}

fn sample<'a>(name: &str, labels: impl Iterator<Item = &'a KeyValue>, value: impl Display) -> String {
    let label = |label: &KeyValue| {
        let text = label.value.as_str().replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        format!("{}=\"{text}\"", label.key.as_str().replace('.', "_"))
    };
    let mut labels: Vec<_> = labels.map(label).collect();
    labels.sort();
    format!("{name}{{{}}} {value}\n", labels.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_cannot_break_out_of_its_quotes() {
        let model = KeyValue::new("gen_ai.request.model", "a\\\"} 1\nup{");
        assert_eq!(
            sample("tokens", [&model].into_iter(), 2),
            "tokens{gen_ai_request_model=\"a\\\\\\\"} 1\\nup{\"} 2\n"
        );
    }
}
