//! Autonomy, STOP_ALL and providers.

use std::time::Duration;

use woodward_core::{Input, Survey};
use woodward_proto::*;

use super::scene::*;

fn approve(scene: &mut Scene) {
    assert_eq!(scene.row("A-1").status, Status::NeedsHuman);
    scene.command(Command::Approve { id: "A-1".into() });
}

#[test]
fn at_l1_each_stage_needs_an_approval_and_a_later_change_a_new_one() {
    let mut scene = Scene::new("quick", Policy { autonomy: Autonomy::L1, ..policy() }, [ticket("A-1")]);
    scene.play("A-1", "Backend", &["A-1"], completed());
    approve(&mut scene);
    approve(&mut scene);
    scene.command(Command::Reject { id: "A-1".into(), message: "On second thought, no.".into() });
    scene.play("A-1", "Backend", &["A-1"], completed());
    approve(&mut scene);
    approve(&mut scene);
    scene.finish("A-1");
    let trees: Vec<_> = scene.events("APPROVED").iter().map(|record| record["tree"].clone()).collect();
    assert!(trees[0] == trees[1] && trees[1] != trees[2], "{trees:?}");
}

#[test]
fn stop_all_starts_nothing_and_lands_nothing() {
    let mut scene = Scene::new("quick", policy(), [ticket("A-1")]);
    scene.survey(Survey { stop_all: true, ..Survey::default() });
    scene.add("quick", [ticket("B-1")]);
    scene.play("A-1", "Backend", &["A-1"], completed());
    assert_eq!(scene.engine.effects(), []);
    assert_mentions(scene.row("B-1").reason, "STOP");
    scene.survey(Survey::default());
    scene.finish("A-1");
    scene.finish("B-1");
}

#[test]
fn a_usage_limit_pauses_one_provider_across_a_restart() {
    let mut policy = policy();
    let other = AgentProfile { provider: "other".into(), ..policy.default_agent.clone().unwrap() };
    policy.agents.insert(Role::named("DevOps"), other);
    let mut scene = Scene::new("quick", policy, [ticket("A-1")]);
    let until = scene.now + Duration::from_hours(5);
    scene.end(
        &scene.worker("A-1", "Backend"),
        Ending::RateLimited { until: Some(until), details: "429".into() },
        &[],
        |_| {},
    );
    scene.restart();
    scene.add("quick", [ticket("B-1"), owned_by("DevOps", "C-1")]);
    scene.finish("C-1");
    assert_eq!([scene.row("A-1").status, scene.row("B-1").status], [Status::Blocked; 2]);
    assert_eq!((scene.engine.is_idle(), scene.engine.next_deadline()), (false, Some(until)));
    scene.now = until;
    scene.give(Input::Deadline);
    assert_eq!([scene.packet("A-1", "Backend").attempt, scene.packet("B-1", "Backend").attempt], [1, 1]);
    assert!(scene.events("RETRY_SCHEDULED").is_empty());
}

#[test]
fn a_reset_time_in_the_past_does_not_stop_the_waits_from_growing() {
    let mut scene = Scene::new("quick", Policy { retry_backoff: Duration::from_secs(1), ..policy() }, [ticket("A-1")]);
    let stale = Ending::RateLimited { until: Some(scene.now - Duration::from_hours(1)), details: "429".into() };
    let waits = [(); 2].map(|()| {
        scene.end(&scene.worker("A-1", "Backend"), stale.clone(), &[], |_| {});
        let until = scene.engine.next_deadline().unwrap();
        let wait = until.duration_since(scene.now);
        scene.now = until;
        scene.give(Input::Deadline);
        wait
    });
    assert!(waits[1] > waits[0], "{waits:?}");
}

#[test]
fn the_log_keeps_only_the_beginning_of_a_long_progress_report() {
    let (mut scene, long) = (Scene::sdlc([ticket("A-1")]), "x".repeat(100_000));
    let report = serde_json::json!({"event": "PROGRESS_UPDATE", "details": long, "current_step": long});
    scene.say(&scene.worker("A-1", "Backend"), report);
    assert!(scene.only("PROGRESS_UPDATE").to_string().len() < 5_000);
}
