//! A real Prometheus, with the files of `deploy/`, scrapes a run.

use std::{fs, path::Path};

use super::{
    TOKEN_FILE, USAGE,
    collector::{Collector, Mood, Protocol},
    get, serve,
};
use crate::support::*;

fn deployed(path: &str) -> String {
    fs::read_to_string(source_root().join("deploy").join(path)).unwrap()
}

struct Prometheus {
    address: String,
    _server: Running,
    _scratch: Scratch,
}

impl Prometheus {
    /// Only the target, the token's place and the intervals differ from what is deployed.
    fn start(program: &Path, target: &str, token: &Path) -> Self {
        let scratch = Scratch::new();
        let settings = deployed("prometheus/prometheus.yml")
            .replace(r#"coordinator1:7171", "coordinator2:7171"#, target)
            .replace("/run/secrets/woodward-read-token", token.to_str().unwrap())
            .replace("15s", "1s");
        fs::write(scratch.join("prometheus.yml"), settings).unwrap();
        fs::write(scratch.join("alerts.yml"), deployed("prometheus/alerts.yml")).unwrap();
        let options = ["--config.file=prometheus.yml", "--storage.tsdb.path=state", "--web.listen-address=127.0.0.1:0"];
        let mut server = Running::start(&scratch, scratch.command(program).args(options));
        let address = wait_for_some("Prometheus to be ready", || {
            assert!(!server.has_ended(), "Prometheus ended");
            let said = server.output().stderr;
            let listening = said.lines().find(|line| line.contains("Listening on"))?;
            let address = listening.split_once("address=")?.1.split(' ').next()?.to_owned();
            said.contains("Server is ready").then_some(address)
        });
        Self { address, _server: server, _scratch: scratch }
    }

    fn api(&self, path: &str) -> Value {
        let (status, body) = get(&self.address, &format!("/api/v1/{path}"), None);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str::<Value>(&body).unwrap()["data"].take()
    }

    /// The value of each series, but for those that are not a number.
    fn query(&self, query: &str) -> Vec<f64> {
        let encoded: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
        let data = self.api(&format!("query?query={encoded}"));
        let values = items(&data["result"]).iter().map(|series| text(&series["value"][1]).parse::<f64>().unwrap());
        values.filter(|value| value.is_finite()).collect()
    }
}

#[test]
fn every_query_of_the_dashboard_returns_data_and_the_alerts_work() {
    let Some(program) = tool("bin/prometheus") else { return };
    let project = quick()
        .settings("budget = { total_usd = 10.0, total_tokens = 1000000 }")
        .ticket(ticket("T-1").paths(&["a.txt"]))
        .tickets(&["T-2", "T-3"])
        .implementer(
            "T-1",
            &format!("gate start; edit; if first_attempt; then put b.txt x; else rm b.txt; fi; report {USAGE}"),
        )
        .implementer("T-2", "gate never")
        .implementer("T-3", r#"send BLOCKED_BY '"blocker_description": "Which colour?"'"#)
        .create();
    let collector = Collector::start(Protocol::Http, Mood::Willing);
    let (_server, address) = serve(&project, &collector.variables(&[]));
    let prometheus = Prometheus::start(&program, &address, &project.root.join(TOKEN_FILE));
    wait_until("a scrape before any violation", || prometheus.query("sum(woodward_violations_total)") == [0.]);
    project.release("start");

    for (query, value) in [
        ("woodward_landings_total", 1.),
        ("sum(woodward_reworks_total)", 1.),
        (r#"woodward_violations_total{violation="DRIFT-002"}"#, 1.),
        (r#"woodward_tickets{status="needs_human"}"#, 1.),
        (r#"woodward_workers{role="Backend"}"#, 1.),
        ("woodward_spent_usd", 0.5),
        (r#"gen_ai_client_token_usage_sum{gen_ai_token_type="input"}"#, 2000.),
        (r#"woodward_log_lag{reader="traces"}"#, 0.),
    ] {
        wait_until(format!("{query} to be {value}"), || prometheus.query(query) == [value]);
    }

    let dashboard: Value = serde_json::from_str(&deployed("grafana/dashboards/woodward.json")).unwrap();
    assert_eq!(dashboard["templating"]["list"][0]["query"], "label_values(woodward_log_records, project)");
    assert_eq!(prometheus.api("label/project/values?match[]=woodward_log_records"), json!(["shop"]));
    let sources = deployed("grafana/provisioning/datasources/woodward.yml");
    for panel in items(&dashboard["panels"]) {
        assert_contains(&sources, &format!("uid: {}\n", text(&panel["datasource"]["uid"])));
        for target in items(&panel["targets"]).iter().filter(|_| panel["datasource"]["type"] == "prometheus") {
            let query = text(&target["expr"]).replace("$project", "shop");
            let query = query.replace("$__interval", "10m").replace("$__rate_interval", "10m");
            assert!(!prometheus.query(&query).is_empty(), "no data for {}: {query}", panel["title"]);
        }
    }

    let alerts = deployed("prometheus/alerts.yml");
    let words = alerts.split(|c: char| !c.is_alphanumeric() && c != '_');
    for metric in words.filter(|word| word.starts_with("woodward_")) {
        assert!(!prometheus.query(metric).is_empty(), "an alert uses {metric}, which does not exist");
    }
    wait_until("the two alerts that this run earns, and no other", || {
        let groups = prometheus.api("rules");
        let rules = items(&groups["groups"][0]["rules"]);
        let active = rules.iter().filter(|rule| rule["state"] != "inactive").map(|rule| text(&rule["name"]));
        rules.iter().all(|rule| rule["health"] == "ok") && active.eq(["WoodwardNeedsPerson", "WoodwardViolation"])
    });
}
