//! The honest way out.

use woodward_proto::*;

use crate::scene::*;

fn object(objection: Objection, ending: Ending) -> Scene {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let (worker, error_details) = (scene.worker("A-1", "Backend"), "See line 3.".to_owned());
    let event = Payload::TaskFailed { error_details, suggested_action: String::new(), objection: Some(objection) };
    scene.signal(&worker, Signal::Event(Box::new(Claim { ticket_id: None, event: event.into() })));
    scene.end(&worker, ending, &[], |_| {});
    scene
}

#[test]
fn an_objection_reaches_a_person_after_one_run() {
    for (objection, action) in [
        (Objection::WrongTest, Action::Answer),
        (Objection::Impossible, Action::Answer),
        (Objection::AlreadyDone, Action::Approve),
    ] {
        for ending in [Ending::Finished, Ending::Exited { code: 1, output: String::new() }] {
            let row = object(objection, ending).row("A-1");
            assert_eq!((row.status, row.reworks, row.actions[0]), (Status::NeedsHuman, 0, action));
            assert_mentions(row.reason, "See line 3.");
        }
    }
}

#[test]
fn the_next_agent_gets_the_persons_answer() {
    let mut scene = object(Objection::WrongTest, Ending::Finished);
    scene.command(Command::Answer { id: "A-1".into(), message: "The test is right.".into() });
    assert_mentions(scene.packet("A-1", "Backend").answers, "The test is right.");
}

#[test]
fn a_report_that_explains_an_empty_change_needs_no_evidence() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.play("A-1", "Backend", &[], serde_json::json!({"event": "TASK_COMPLETED", "details": "The cart has it."}));
    assert_eq!((scene.row("A-1").status, scene.row("A-1").reworks), (Status::NeedsHuman, 0));
    assert_mentions(scene.row("A-1").reason, "changed nothing, and says: The cart has it.");
}
