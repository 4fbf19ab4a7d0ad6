//! What an agent says while it works.

use serde_json::json;
use woodward_proto::{Command, Ending, Reply};

use crate::{Input, scene::*};

#[test]
fn task_started_is_logged_once_and_supplied() {
    let mut scene = Scene::sdlc([ticket("A-1"), ticket("B-1")]);
    let (talker, silent) = (scene.worker("A-1", "Backend"), scene.worker("B-1", "Backend"));
    scene.say(&talker, json!({"event": "TASK_STARTED"}));
    scene.say(&talker, json!({"event": "TASK_STARTED"}));
    scene.say(&silent, completed());
    let started: Vec<_> = scene.events("TASK_STARTED").iter().map(|record| record["ticket_id"].clone()).collect();
    assert_eq!(started, ["A-1", "B-1"]);
}

#[test]
fn task_completed_leads_to_review_and_not_to_done() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.play("A-1", "Backend", &["A-1"], completed());
    assert_eq!(scene.row("A-1").state.as_str(), "QA_REVIEW");
    assert_mentions(scene.packet("A-1", "QA").notes, "4 pass");
}

#[test]
fn progress_update_is_logged_and_ends_nothing() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let worker = scene.worker("A-1", "Backend");
    scene.say(&worker, completed());
    scene.say(&worker, json!({"event": "PROGRESS_UPDATE", "percent_complete": 99}));
    scene.end(&worker, Ending::Finished, &["A-1"], |_| {});
    assert_eq!(scene.only("PROGRESS_UPDATE")["percent_complete"], 99);
    assert_eq!(scene.row("A-1").state.as_str(), "QA_REVIEW");
}

#[test]
fn an_incomplete_report_is_refused_at_once_and_may_be_sent_again() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let worker = scene.worker("A-1", "Backend");
    assert_mentions(scene.say(&worker, with(completed(), "/reflection/clarity", json!(null))), "clarity");
    scene.play("A-1", "Backend", &["A-1"], completed());
    assert_eq!((scene.row("A-1").reworks, scene.violations().len()), (0, 0));
}

#[test]
fn a_report_that_beat_a_stop_is_not_paid_for_twice() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let worker = scene.worker("A-1", "Backend");
    scene.command(Command::Stop { now: true });
    assert_eq!(scene.say(&worker, completed()), Reply::Fenced);
    scene.end(&worker, Ending::Stopped, &["A-1"], |_| {});
    scene.restart();
    assert_eq!(scene.row("A-1").state.as_str(), "QA_REVIEW");
}

#[test]
fn a_verdict_outlives_its_worker() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.advance_to("A-1", "QA_REVIEW");
    let worker = scene.worker("A-1", "QA");
    scene.say(&worker, completed());
    scene.give(Input::WorkerEnded { worker, outcome: None });
    assert_eq!(scene.only("VERDICT_RECORDED")["role"], "QA");
}

#[test]
fn an_agent_that_floods_the_log_is_ended() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let worker = scene.worker("A-1", "Backend");
    (0..6_000).for_each(|_| drop(scene.say(&worker, json!({"event": "PROGRESS_UPDATE"}))));
    assert!(!scene.engine.is_live(&worker));
    assert!(scene.log.len() < 5_100);
}

#[test]
fn the_log_keeps_only_the_beginning_of_a_long_progress_report() {
    let (mut scene, long) = (Scene::sdlc([ticket("A-1")]), "x".repeat(100_000));
    let report = serde_json::json!({"event": "PROGRESS_UPDATE", "details": long, "current_step": long});
    scene.say(&scene.worker("A-1", "Backend"), report);
    assert!(scene.only("PROGRESS_UPDATE").to_string().len() < 5_000);
}

#[test]
fn an_agent_cannot_skip_a_stage() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.say(&scene.worker("A-1", "Backend"), json!({"event": "STATE_CHANGED", "from": "IMPLEMENTING", "to": "DONE"}));
    let violation = scene.only("PROTOCOL_VIOLATION");
    assert_eq!(
        [&violation["violation_id"], &violation["ticket_id"], &violation["severity"]],
        ["DRIFT-001", "A-1", "high"]
    );
    assert_eq!(scene.row("A-1").state.as_str(), "IMPLEMENTING");
}
