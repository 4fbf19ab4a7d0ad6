//! What the API says, and what it refuses.

use super::Site;
use crate::support::*;

#[test]
fn an_approval_counts_only_for_the_work_that_was_shown() {
    let project = quick().settings("autonomy = 'L2'").tickets(&["A-1"]).create();
    let site = Site::serve(&project);
    let held_at = || wait_for_some("a hold", || site.get("ticket?id=A-1")["held_at"].as_u64());
    let first = held_at();

    for faulty in [json!({"action": "reject", "id": "A-1"}), json!({"action": "land"}), json!({"action": "retry"})] {
        assert_eq!(site.decide(faulty).0, 400);
    }
    assert_eq!(site.decide(json!({"action": "answer", "id": "A-1", "message": "Yes"})).0, 409);
    assert_eq!(site.send("GET", "/api/ticket?id=B-1", &[], "").0, 404);
    assert_eq!(site.send("GET", "/api/ticket/transcript?id=A-1&worker=QAWorker-00000000", &[], "").0, 404);
    assert_eq!(site.send("GET", "/api/board?at=999999", &[], "").0, 400);

    project.woodward(&["reject", "A-1", "-m", "Again"]).ok();
    let second = held_at();
    assert_eq!(site.decide(json!({"action": "approve", "id": "A-1", "held_at": first})).0, 409);
    assert_eq!(site.decide(json!({"action": "approve", "id": "A-1", "held_at": second})).0, 200);
    project.wait_for_status("A-1", "done");
    assert_contains(&site.get("ticket/diff?id=A-1")["patch"], "+A-1, attempt 2");
}

#[test]
fn the_graph_has_the_critical_path_and_the_lock_waits() {
    let project = quick()
        .ticket(ticket("A-1").paths(&["cart.py"]))
        .ticket(ticket("A-2").after("A-1"))
        .ticket(ticket("B-1").paths(&["cart.py"]))
        .implementer("A-1", "gate work")
        .create();
    let site = Site::serve(&project);
    project.wait_for(event("CONFLICT_DETECTED"));

    let graph = site.get("graph");
    assert_eq!(graph["critical_path"]["items"], json!(["A-1", "A-2"]));
    assert_eq!(graph["lock_waits"], json!([{"ticket": "B-1", "holder": "A-1", "lock": "cart.py"}]));
}

#[test]
fn replies_stay_small_with_ten_thousand_tickets() {
    let line = |number: usize| {
        let dependencies = Vec::from_iter(number.checked_sub(100).map(|earlier| format!("T-{earlier}")));
        format!("{}\n", json!({"id": format!("T-{number}"), "title": "Work", "dependencies": dependencies}))
    };
    let backlog: String = (0..10_000).map(line).collect();
    let project = quick().file("backlog.jsonl", &backlog).settings("backlog = ['backlog.jsonl']").create();
    project.woodward(&["pause"]).ok();
    let site = Site::serve(&project);

    assert_eq!(site.get("summary")["tickets"], 10_000);
    for path in ["inbox", "board", "graph", "cost", "ticket?id=T-5000"] {
        assert!(site.get(path).to_string().len() < 100_000, "{path}");
    }
    // The second of these starts from a checkpoint of the first.
    let total_at = |seq: u64| site.get(&format!("board?at={seq}"))["columns"][0]["total"].as_u64().unwrap();
    assert_eq!(total_at(1100) - total_at(1024), 76);
    let ready = &site.get("board?search=t-9999")["columns"][0];
    assert_eq!((&ready["total"], text(&ready["items"][0]["id"])), (&json!(1), "T-9999"));
}
