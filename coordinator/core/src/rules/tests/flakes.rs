//! Flaky tests, and checks that cannot run beside each other.

use woodward_proto::*;

use crate::scene::*;

fn flaky(origin: FlakeOrigin) -> TestFindings {
    TestFindings { flakes: vec![Flake { name: "test_port".into(), origin }], ..TestFindings::default() }
}

fn failed() -> (Ending, TestFindings) {
    let ending = Ending::CheckFailed { command: "pytest".into(), output: "F".into(), is_verify: true };
    (ending, TestFindings { failures: vec![test("test_port", "test_a.py")], ..TestFindings::default() })
}

/// These tickets' checks are due, in this order.
fn checking(ids: &[&str]) -> Scene {
    let mut scene = Scene::new("sdlc", with_checks(), []);
    ids.iter().for_each(|id| add(&mut scene, id));
    scene
}

fn add(scene: &mut Scene, id: &str) {
    scene.add("sdlc", [ticket(id)]);
    scene.play(id, "Backend", &[id], completed());
}

fn running_checks(scene: &Scene) -> usize {
    scene.engine.board(scene.now).workers.iter().filter(|worker| worker.role == Role::check()).count()
}

#[test]
fn the_targets_flake_is_forgiven_remembered_and_reported() {
    let mut scene = checking(&["A-1"]);
    scene.check("A-1", Ending::Finished, flaky(FlakeOrigin::Target));
    scene.restart();
    add(&mut scene, "B-1");
    assert_eq!(scene.order("B-1").1.known_flaky, ["test_port"]);
    assert_eq!((scene.row("A-1").reworks, scene.row("A-1").flags), (0, vec![Flag::Flaky]));
    let listed = scene.engine.report(None, scene.now).flaky_tests;
    assert_eq!(listed, [FlakyTest { name: "test_port".into(), times: 1 }]);
}

#[test]
fn a_flake_that_the_change_brings_goes_back_and_excuses_nobody() {
    let mut scene = checking(&["A-1"]);
    scene.check("A-1", Ending::Finished, flaky(FlakeOrigin::Change));
    assert_mentions(scene.packet("A-1", "Backend").feedback, "test_port fails now and then");
    add(&mut scene, "B-1");
    assert_eq!(scene.order("B-1").1.known_flaky, [""; 0]);
}

#[test]
fn checks_that_fail_only_beside_each_other_cost_no_rework_and_then_take_turns() {
    let mut scene = checking(&["A-1", "B-1"]);
    scene.check("A-1", failed().0, failed().1);
    assert_eq!(scene.workers("A-1"), []);
    scene.check("B-1", Ending::Finished, TestFindings::default());
    scene.check("A-1", Ending::Finished, TestFindings::default());
    assert_eq!(scene.events("REWORK_REQUESTED").len(), 0);

    ["C-1", "D-1", "E-1"].into_iter().for_each(|id| add(&mut scene, id));
    assert_eq!(running_checks(&scene), 1);
    assert_mentions(scene.engine.board(scene.now).notices, "one at a time, since test_port");
    // A test that flakes alone too gains nothing from the turns.
    scene.check("C-1", Ending::Finished, flaky(FlakeOrigin::Target));
    assert_eq!(running_checks(&scene), 2);
}

#[test]
fn a_check_that_fails_alone_too_is_the_tickets_fault() {
    let mut scene = checking(&["A-1", "B-1"]);
    scene.check("A-1", failed().0, failed().1);
    scene.check("B-1", Ending::Finished, TestFindings::default());
    scene.check("A-1", failed().0, failed().1);
    assert_eq!(scene.row("A-1").reworks, 1);
    ["C-1", "D-1"].into_iter().for_each(|id| add(&mut scene, id));
    assert_eq!(running_checks(&scene), 2);
}
