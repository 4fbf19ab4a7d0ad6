//! The six pool events.

use serde_json::json;

use crate::scene::*;

fn counts(scene: &Scene, event: &str) -> Vec<serde_json::Value> {
    let of_backend = scene.events(event).into_iter().filter(|record| record["pool_role"] == "Backend");
    of_backend.map(|record| json!([record["old_count"], record["new_count"]])).collect()
}

#[test]
fn a_pool_grows_by_one_worker_for_each_job() {
    let scene = Scene::sdlc([ticket("A-1"), ticket("B-1")]);
    assert_eq!(counts(&scene, "POOL_SCALED_UP"), [json!([0, 1]), json!([1, 2])]);
    for event in ["WORKER_SPAWNED", "WORKER_ASSIGNED"] {
        let pairs: Vec<_> =
            scene.events(event).iter().map(|record| json!([record["ticket_id"], record["worker_id"]])).collect();
        assert_eq!(pairs, ["A-1", "B-1"].map(|id| json!([id, scene.worker(id, "Backend")])), "{event}");
    }
    assert_ne!(scene.worker("A-1", "Backend"), scene.worker("B-1", "Backend"));
}

#[test]
fn a_pool_shrinks_as_each_worker_ends() {
    let mut scene = Scene::sdlc([ticket("A-1"), ticket("B-1")]);
    let worker = scene.worker("A-1", "Backend");
    scene.play("A-1", "Backend", &["A-1"], completed());
    assert_eq!(counts(&scene, "POOL_SCALED_DOWN"), [json!([2, 1])]);
    for event in ["WORKER_FREE", "WORKER_TERMINATED"] {
        assert_eq!(scene.only(event)["worker_id"], worker.as_str());
    }
}
