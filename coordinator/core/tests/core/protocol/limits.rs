//! Autonomy, STOP_ALL, budgets and providers.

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
fn a_rolling_budget_stops_the_work_and_gives_way_by_itself() {
    let budget = Budget { total_usd: Some(1.0), window: Some(Duration::from_hours(1)), ..Budget::default() };
    let mut scene = Scene::new("quick", Policy { budget, ..policy() }, [ticket("A-1")]);
    let worker = scene.worker("A-1", "Backend");
    assert_eq!(scene.signal(&worker, Signal::Spent(Usage { cost_usd: 1.5, ..Usage::default() })), Reply::Fenced);
    scene.end(&worker, Ending::Stopped, &[], |_| {});
    scene.restart();
    assert_mentions(scene.row("A-1").reason, "$1.50 of $1.00");
    assert_eq!(scene.engine.next_deadline(), Some(scene.now + Duration::from_hours(1)));
    scene.now += Duration::from_hours(1);
    scene.give(Input::Deadline);
    assert_eq!(scene.packet("A-1", "Backend").attempt, 1);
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
