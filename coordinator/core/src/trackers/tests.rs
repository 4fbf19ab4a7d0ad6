//! What a tracker may ask for, and what its failures mean.

use std::time::Duration;

use serde_json::json;
use woodward_proto::{Act, Deed, Priority, Progress, Service, Source, Status, TrackedIssue};

use crate::{Effect, Input, Poll, Sighting, scene::*};

const SERVICE: Service = Service::Linear;

fn tracked(runs_test_commands: bool) -> Scene {
    let mut policy = policy();
    policy.delivery.services.insert(SERVICE, runs_test_commands);
    policy.delivery.poll_every = Duration::from_mins(1);
    Scene::new("quick", policy, [])
}

fn issue(key: &str) -> TrackedIssue {
    TrackedIssue {
        source: Source { service: SERVICE, id: key.into(), url: "url".into() },
        key: key.into(),
        title: "An issue".into(),
        description: String::new(),
        is_by_member: true,
        labels: Vec::new(),
        priority: Priority::P0,
        points: None,
        blockers: Vec::new(),
        progress: Progress::Open,
        acts: Vec::new(),
    }
}

/// Answers a poll as the shell would.
fn poll(scene: &mut Scene, issues: impl IntoIterator<Item = TrackedIssue>) {
    let open = scene.engine.poll_order(SERVICE).open;
    let sighting = |issue: TrackedIssue| Sighting { known: open.get(&issue.source.id).cloned(), issue };
    let workflow = Some(woodward_config::built_in_workflow("quick").unwrap());
    let poll = Poll { sightings: issues.into_iter().map(sighting).collect(), workflow, ..Poll::default() };
    scene.give(Input::Polled { service: SERVICE, poll: Box::new(poll) });
}

/// Answers the next write to an issue. False: none is asked for.
fn mirror(scene: &mut Scene, result: Result<(), &str>) -> bool {
    let result = result.map(|()| Some(scene.now)).map_err(str::to_owned);
    let input = scene.engine.effects().into_iter().find_map(|effect| match effect {
        Effect::Mirror { ticket, number } => Some(Input::Mirrored { ticket, number, result: result.clone() }),
        _ => None,
    });
    input.map(|input| scene.give(input)).is_some()
}

#[test]
fn an_issues_commands_run_only_if_a_member_wrote_them_and_the_settings_allow_it() {
    for (is_allowed, is_by_member) in [(true, true), (true, false), (false, true)] {
        let mut scene = tracked(is_allowed);
        let description = "## Test plan\n\n```sh\nmake test\n```\n".into();
        poll(&mut scene, [TrackedIssue { description, is_by_member, ..issue("A-1") }]);
        let verify = scene.engine.tickets().remove(0).verify;
        assert_eq!(verify, vec!["make test"; usize::from(is_allowed && is_by_member)]);
    }
}

#[test]
fn an_issue_is_taken_only_after_its_open_blockers() {
    let mut scene = tracked(false);
    let blocked = |key, by: &str| TrackedIssue { blockers: vec![(by.into(), Progress::Open)], ..issue(key) };

    poll(&mut scene, [blocked("B-1", "A-1"), issue("A-1"), blocked("C-1", "ELSEWHERE-1")]);

    assert_eq!(scene.row("B-1").waits_for, [ticket("A-1").id]);
    assert!(scene.engine.ticket("C-1", scene.now).is_err());
}

#[test]
fn a_comment_decides_only_if_an_approver_wrote_it_after_the_request() {
    let mut scene = tracked(false);
    poll(&mut scene, [issue("A-1")]);
    scene.play("A-1", "Backend", &[], json!({"event": "BLOCKED_BY", "blocker_description": "There is no key."}));
    while mirror(&mut scene, Ok(())) {}
    let (before, after) = (scene.now - Duration::from_secs(1), scene.now + Duration::from_secs(1));

    for (time, person, status) in [
        (before, Some("Ann"), Status::NeedsHuman),
        (after, None, Status::NeedsHuman),
        (after, Some("Ann"), Status::Running),
    ] {
        let act = Act { time, person: person.map(str::to_owned), deed: Deed::Commented("Use the sandbox.".into()) };
        poll(&mut scene, [TrackedIssue { acts: vec![act], ..issue("A-1") }]);
        assert_eq!(scene.row("A-1").status, status, "{time} {person:?}");
    }
    assert_eq!(scene.only("DECIDED_ON_TRACKER")["person"], "Ann");
}

#[test]
fn an_outage_is_logged_once_holds_no_work_up_and_loses_no_write() {
    let mut scene = tracked(false);
    poll(&mut scene, [issue("A-1")]);
    let owed = scene.engine.mirror_order(&ticket("A-1").id).unwrap();
    for _ in 0..2 {
        poll(&mut scene, []);
        assert!(mirror(&mut scene, Err("503")));
        assert!(!mirror(&mut scene, Ok(())), "the write rests until the next poll");
    }
    scene.play("A-1", "Backend", &["A-1"], completed());
    scene.finish("A-1");
    assert_eq!(scene.only("SERVICE_FAILED")["reason"], "503");
    assert!(scene.events("SERVICE_RECOVERED").is_empty());

    poll(&mut scene, []);
    assert_eq!(scene.engine.mirror_order(&ticket("A-1").id), Some(owed));
    assert!(mirror(&mut scene, Ok(())));
    scene.only("SERVICE_RECOVERED");
}
