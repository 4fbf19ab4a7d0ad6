//! Metrics by OTLP and at `/metrics`, and the probes.

use opentelemetry_proto::tonic::metrics::v1::{metric::Data, number_data_point};

use super::{
    TOKEN_FILE, USAGE,
    collector::{Collector, Mood, Protocol},
    get, serve,
};
use crate::support::*;

/// The values of a counter in each export, added up over its series.
fn exported(collector: &Collector, name: &str) -> Vec<f64> {
    let exports = collector.received().metrics.clone();
    let metrics = exports.into_iter().flat_map(|export| export.scope_metrics).flat_map(|scope| scope.metrics);
    let total = |data| {
        let Some(Data::Sum(sum)) = data else { panic!("{name} is no counter") };
        let values = sum.data_points.into_iter().map(|point| match point.value.unwrap() {
            number_data_point::Value::AsInt(count) => count as f64,
            number_data_point::Value::AsDouble(amount) => amount,
        });
        values.sum()
    };
    metrics.filter(|metric| metric.name == name).map(|metric| total(metric.data)).collect()
}

#[test]
fn a_scrape_and_a_collector_that_wants_deltas_both_get_every_count() {
    let project = quick().tickets(&["T-1", "T-2"]).implementer("*", &format!("edit; report {USAGE}")).create();
    let collector = Collector::start(Protocol::Grpc, Mood::Willing);
    let variables = collector.variables(&[
        ("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta"),
        ("OTEL_METRIC_EXPORT_INTERVAL", "200"),
    ]);
    let (server, address) = serve(&project, &variables);
    wait_until("both landings", || exported(&collector, "woodward.landings").iter().sum::<f64>() >= 2.);

    assert_eq!(get(&address, "/metrics", None).0, 401);
    let (status, page) = get(&address, "/metrics", Some(project.read(TOKEN_FILE).trim()));
    assert_eq!(status, 200);
    for line in [
        r#"woodward_landings_total{project="shop"} 2"#,
        r#"woodward_tickets{project="shop",status="done"} 2"#,
        r#"woodward_cost_usd_total{project="shop",role="Backend"} 0.5"#,
        r#"woodward_violations_total{project="shop",violation="DRIFT-002"} 0"#,
        r#"woodward_stage_duration_seconds_bucket{le="+Inf",project="shop",stage="IMPLEMENTING"} 2"#,
    ] {
        assert_contains(&page, &format!("{line}\n"));
    }

    project.woodward(&["stop"]).ok();
    server.finish().ok();
    assert_eq!(exported(&collector, "woodward.landings").iter().sum::<f64>(), 2.);
    assert_eq!(exported(&collector, "woodward.cost.usd").iter().sum::<f64>(), 0.5);
}

#[test]
fn without_nats_a_coordinator_is_healthy_and_not_ready() {
    let Some(Carrier::Nats { server }) = Carrier::nats() else { return };
    let nats = Nats::start(&server);
    let project = quick().settings(&format!("nats.url = '{}'", nats.url)).create();
    let (_server, address) = serve(&project, &Vec::new());
    wait_until("readiness", || get(&address, "/readyz", None) == (200, "ok\n".into()));

    drop(nats);
    wait_until("the loss to show", || {
        get(&address, "/readyz", None) == (503, "the connection to NATS is lost\n".into())
    });
    assert_eq!(get(&address, "/healthz", None), (200, "ok\n".into()));
}
