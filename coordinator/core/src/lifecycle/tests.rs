//! The ways back: a hold, a retry and a rework.

use serde_json::json;
use woodward_proto::{Cause, Command, Ending, Event, Status};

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

#[test]
fn a_timeout_is_known_by_its_cause_and_by_its_words_only_in_an_old_record() {
    let reason = "the setup command `make` failed: the download ran out of time";
    for cause in [Cause::Failed, Cause::Timeout] {
        let mut scene = Scene::new("quick", policy(), [ticket("A-1")]);
        let ending = Ending::Broken { reason: reason.into(), cause };
        (0..4).for_each(|_| scene.end(&scene.worker("A-1", "Backend"), ending.clone(), &[], |_| {}));
        assert_eq!(scene.engine.state().tickets["A-1"].stuck_for(), cause);

        for record in &mut scene.log {
            if let Event::TicketHeld { cause, .. } = &mut record.event {
                *cause = None;
            }
        }
        scene.restart();
        assert_eq!(scene.engine.state().tickets["A-1"].stuck_for(), Cause::Timeout);
    }
}
