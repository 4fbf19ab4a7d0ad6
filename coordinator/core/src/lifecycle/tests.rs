//! The ways back: a hold, a retry and a rework.

use serde_json::json;
use woodward_proto::{Command, Status};

use crate::scene::*;

#[test]
fn task_failed_is_reworked_three_times_and_then_needs_a_person() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    for attempt in 1..=4 {
        assert_eq!(scene.packet("A-1", "Backend").attempt, attempt);
        scene.play("A-1", "Backend", &["A-1"], json!({"event": "TASK_FAILED", "error_details": "No database."}));
    }
    assert_eq!(scene.row("A-1").status, Status::NeedsHuman);
    scene.command(Command::Retry { id: "A-1".into() });
    let packet = scene.packet("A-1", "Backend");
    assert_eq!(packet.attempt, 1);
    assert_mentions(packet.feedback, "No database.");
}
