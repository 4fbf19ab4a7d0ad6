//! Events that pause a ticket.

use serde_json::{Value, json};
use woodward_proto::{Command, Status, Task, Ticket};

use crate::scene::*;

fn ask(role: &str) -> Value {
    json!({"event": "NEEDS_INPUT_FROM", "target_agent": role, "question": "Which unit?"})
}

fn blocked_by(text: &str) -> Value {
    json!({"event": "BLOCKED_BY", "blocker_description": text})
}

#[test]
fn each_question_reaches_its_helper_and_the_answer_a_fresh_worker() {
    for (event, helper) in [
        (ask("Security Engineer"), "Security"),
        (json!({"event": "REQUEST_RESEARCH", "research_question": "Which unit?"}), "Research"),
        (json!({"event": "REQUIRES_UI_DESIGN", "ui_requirements": "Which unit?"}), "UIDesigner"),
        (json!({"event": "ESCALATE_TO_PM", "ambiguity_description": "Which unit?"}), "ProductManager"),
        (json!({"event": "REQUIRES_STRATEGIC_INPUT", "question": "Which unit?"}), "Architect"),
        (
            json!({"event": "STRATEGIC_REVIEW_REQUIRED", "issue_description": "Which unit?", "suggested_reviewer": "DevOps"}),
            "DevOps",
        ),
    ] {
        let mut scene = Scene::sdlc([ticket("A-1")]);
        let asker = scene.worker("A-1", "Backend");
        let slot = |scene: &Scene, worker| scene.engine.work_order(&worker).unwrap().slot;
        let worktree = slot(&scene, asker.clone());
        scene.play("A-1", "Backend", &["A-1"], event);
        let packet = scene.packet("A-1", helper);
        assert_eq!((packet.task, packet.question.as_deref()), (Task::Answer, Some("Which unit?")));

        scene.play("A-1", helper, &[], completed());
        let packet = scene.packet("A-1", "Backend");
        assert_ne!(packet.worker_id, asker);
        assert_eq!((packet.attempt, slot(&scene, packet.worker_id)), (1, worktree));
        assert_mentions(packet.answers, "Use cents.");
    }
}

#[test]
fn a_sixth_question_a_circle_and_an_unknown_role_need_a_person() {
    let mut scene = Scene::sdlc(["MANY-1", "CIRCLE-1", "UNKNOWN-1"].map(ticket));
    for _ in 0..5 {
        scene.play("MANY-1", "Backend", &[], ask("Research"));
        scene.play("MANY-1", "Research", &[], completed());
    }
    scene.play("MANY-1", "Backend", &[], ask("Research"));
    scene.play("CIRCLE-1", "Backend", &[], ask("Research"));
    scene.play("CIRCLE-1", "Research", &[], ask("Backend"));
    scene.play("UNKNOWN-1", "Backend", &[], ask("Wizard"));
    for (id, reason) in [("MANY-1", "5 questions"), ("CIRCLE-1", "circle"), ("UNKNOWN-1", "Wizard")] {
        assert_eq!(scene.row(id).status, Status::NeedsHuman);
        assert_mentions(scene.row(id).reason, reason);
    }
}

#[test]
fn blocked_by_waits_for_a_ticket_and_lends_it_the_locks() {
    let mut scene = Scene::sdlc([ticket("A-1"), Ticket { paths: ticket("A-1").paths, ..ticket("B-1") }]);
    scene.play("A-1", "Backend", &[], blocked_by("It needs B-1 first."));
    assert_eq!(scene.row("A-1").status, Status::Blocked);
    scene.finish("B-1");
    assert_mentions(scene.packet("A-1", "Backend").answers, "B-1 has landed");
}

#[test]
fn blocked_by_anything_else_waits_for_a_person() {
    let dependent = Ticket { depends_on: vec![ticket("A-1").id], ..ticket("C-1") };
    let mut scene = Scene::sdlc([ticket("A-1"), ticket("B-1"), dependent]);
    scene.play("A-1", "Backend", &[], blocked_by("It needs C-1."));
    scene.play("B-1", "Backend", &[], blocked_by("There is no API key."));
    assert_eq!([scene.row("A-1").status, scene.row("B-1").status], [Status::NeedsHuman; 2]);
    scene.command(Command::Answer { id: "B-1".into(), message: "Use the sandbox.".into() });
    assert_mentions(scene.packet("B-1", "Backend").answers, "Use the sandbox.");
}
