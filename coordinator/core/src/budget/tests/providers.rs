//! Providers that refuse to serve.

use std::time::Duration;

use woodward_proto::{AgentProfile, Ending, Policy, Role, Status};

use crate::{Input, scene::*};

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
