//! The parts of a stage that ask for an approval or a memory entry.

use serde_json::json;
use woodward_proto::{Autonomy, Command, Ending, MEMORY_BANK, Policy, Status};

use crate::scene::*;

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

fn forgetful() -> Scene {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.play("A-1", "Backend", &["A-1"], completed());
    scene.advance_to("A-1", "CI_REVIEW");
    scene
}

#[test]
fn a_missing_memory_entry_is_repaired_before_landing() {
    let mut scene = forgetful();
    assert_eq!(scene.violations(), ["DRIFT-003"]);
    assert_eq!(scene.only("PROTOCOL_VIOLATION")["auto_repair"], true);
    scene.end(&scene.worker("A-1", "Compliance"), Ending::Finished, &[MEMORY_BANK], |_| {});
    assert_eq!(scene.only("REPAIR_COMPLETED")["violation_id"], "DRIFT-003");
    scene.finish("A-1");
}

#[test]
fn a_repair_that_keeps_failing_needs_a_person() {
    let mut scene = forgetful();
    for _ in 0..4 {
        scene.play("A-1", "Compliance", &[], json!({"event": "REPAIR_COMPLETED"}));
    }
    assert_eq!((scene.events("REPAIR_FAILED").len(), scene.row("A-1").status), (4, Status::NeedsHuman));
}

#[test]
fn an_approval_is_for_the_large_file_as_it_was() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    let write_large_file = |scene: &mut Scene| {
        let worker = scene.worker("A-1", "Backend");
        scene.say(&worker, completed());
        scene.end(&worker, Ending::Finished, &["A-1"], |snapshot| snapshot.changes[0].size = 120_000_000);
        assert_mentions(scene.row("A-1").reason, "A-1 has 120 MB, and `max_file_size` is 10 MB");
        scene.command(Command::Approve { id: "A-1".into() });
    };
    write_large_file(&mut scene);
    scene.command(Command::Reject { id: "A-1".into(), message: "Make it anew.".into() });
    for worker in scene.workers("A-1").into_iter().filter(|worker| worker.role.as_str() != "Backend") {
        scene.end(&worker.id, Ending::Stopped, &[], |_| {});
    }

    write_large_file(&mut scene);
    scene.finish("A-1");
}
