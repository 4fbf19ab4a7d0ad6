//! The five checks of the health sweep, at their default times.

use std::time::Duration;

use woodward_proto::{Command, Ending, Event, Heartbeat, MEMORY_BANK, Status};

use crate::{Effect, Input, Survey, Vitals, scene::*};

#[test]
fn a_silent_agent_is_warned_and_then_requeued() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let (worker, start) = (scene.worker("A-1", "Backend"), scene.now);
    for (minutes, warnings, is_live) in [(44, 0, true), (45, 1, true), (59, 1, true), (60, 1, false)] {
        let idle = Duration::from_mins(minutes);
        scene.now = start + idle;
        scene.sweep(&worker, Vitals { heartbeat: Heartbeat { idle, ..Heartbeat::default() }, ..Vitals::default() });
        assert_eq!(
            (scene.events("STALL_WARNING").len(), scene.engine.is_live(&worker)),
            (warnings, is_live),
            "{minutes}"
        );
    }
    assert_eq!(scene.only("HEALTH_CHECK_FAILED")["check"], "orphan");
    scene.end(&worker, Ending::Stopped, &["A-1"], |_| {});
    assert_eq!(scene.packet("A-1", "Backend").attempt, 1);
}

#[test]
fn a_ticket_that_nobody_attends_is_an_orphan_too() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.advance_to("A-1", "COMMIT");
    for (minutes, event) in [(45, "STALL_WARNING"), (15, "RETRY_SCHEDULED")] {
        assert!(scene.events(event).is_empty());
        scene.now += Duration::from_mins(minutes);
        scene.give(Input::Sweep(Default::default()));
        scene.only(event);
    }
}

#[test]
fn waiting_in_the_merge_queue_is_no_stall_of_git() {
    let mut scene = Scene::new("quick", policy(), [ticket("A-1")]);
    scene.command(Command::Pause);
    scene.advance_to("A-1", "COMMIT");
    scene.now += Duration::from_hours(2);
    scene.command(Command::Resume);
    scene.give(Input::Sweep(Default::default()));
    assert!(matches!(scene.engine.effects()[..], [Effect::Build(_)]));
    assert!(scene.events("STALL_WARNING").is_empty());
}

#[test]
fn a_lease_that_is_not_renewed_fences_its_worker_off() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let worker = scene.worker("A-1", "Backend");
    scene.now += Duration::from_hours(9);
    for (minutes, is_live) in [(29, true), (30, false)] {
        scene.sweep(&worker, Vitals { silent: Duration::from_mins(minutes), ..Vitals::default() });
        assert_eq!(scene.engine.is_live(&worker), is_live);
    }
    assert_eq!(scene.only("HEALTH_CHECK_FAILED")["check"], "lock");
    scene.only("LOCK_EXPIRED");
    scene.play("A-1", "Backend", &["A-1"], completed());
    assert_ne!(scene.worker("A-1", "Backend"), worker, "its late report does not count");
}

#[test]
fn a_lost_memory_entry_is_written_again_through_the_merge_queue() {
    let ids = ["A-1", "A-2", "A-3", "A-4"];
    let mut scene = Scene::sdlc(ids.map(ticket));
    ids.iter().for_each(|id| scene.finish(id));
    assert_eq!(scene.engine.survey_order().memory_entries, ["A-2", "A-3", "A-4"].map(|id| ticket(id).id));
    let commit = scene.row("A-2").commit;
    scene.survey(Survey { missing_memory: vec![ticket("A-2").id], ..Survey::default() });
    assert_eq!(scene.only("HEALTH_CHECK_FAILED")["check"], "memory");
    scene.end(&scene.worker("A-2", "Compliance"), Ending::Finished, &[MEMORY_BANK], |_| {});
    let [Effect::Build(order)] = &scene.engine.effects()[..] else { panic!("{:?}", scene.engine.effects()) };
    assert!(order.message.starts_with("Repair ") && order.message.ends_with("\nWoodward-Repair: A-2\n"));
    scene.finish("A-2");
    assert!(scene.only("REPAIR_CLOSED")["commit"].is_string());
    assert_eq!(scene.row("A-2").commit, commit);
}

#[test]
fn a_done_ticket_with_a_gap_in_its_trail_needs_a_person() {
    let mut scene = Scene::sdlc([ticket("A-1"), ticket("B-1")]);
    scene.finish("A-1");
    scene.finish("B-1");
    let is_entry = |event: &Event| matches!(event, Event::StateChanged { to, .. } if to.as_str() == "VALIDATION");
    scene.log.remove(scene.log.iter().position(|record| is_entry(&record.event)).unwrap());
    scene.restart();
    scene.give(Input::Sweep(Default::default()));
    assert_eq!(scene.only("HEALTH_CHECK_FAILED")["check"], "audit");
    assert_eq!(scene.violations(), ["DRIFT-005"]);
    assert_eq!([scene.row("A-1").status, scene.row("B-1").status], [Status::NeedsHuman, Status::Done]);
}

#[test]
fn a_running_worktree_out_of_scope_is_reported_once() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let worker = scene.worker("A-1", "Backend");
    scene.say(&worker, serde_json::json!({"event": "SCOPE_REQUEST", "paths": ["granted"]}));
    for (file, violations) in [("granted", 0), ("stray", 1), ("stray", 1)] {
        let heartbeat = Heartbeat { strayed: vec![file.into()], ..Heartbeat::default() };
        scene.sweep(&worker, Vitals { heartbeat, ..Vitals::default() });
        assert_eq!(scene.violations(), vec!["DRIFT-002"; violations]);
    }
    assert_eq!(scene.only("HEALTH_CHECK_FAILED")["check"], "scope");
}
