//! DRIFT-001 to DRIFT-009, and the events that come with them. DRIFT-005 is found by the health sweep.

use serde_json::json;
use woodward_core::{InstructionFile, Survey};
use woodward_proto::{Ending, MEMORY_BANK, Signal, Status, Ticket};

use super::scene::*;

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

#[test]
fn an_unscoped_add_is_recorded_and_a_stray_change_reworked() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.signal(&scene.worker("A-1", "Backend"), Signal::UnscopedAdd { command: "git add .".into(), denied: true });
    scene.play("A-1", "Backend", &["A-1", "CHANGELOG.md", "stray"], completed());
    assert_eq!(scene.violations(), ["DRIFT-002"; 2]);
    assert_mentions(scene.packet("A-1", "Backend").feedback, "out of scope: stray.");
    // Leaving it there is as bad as making it.
    scene.play("A-1", "Backend", &["A-1"], completed());
    assert_eq!(scene.row("A-1").reworks, 2);
}

#[test]
fn a_documenter_that_strays_is_not_held_against_the_implementer() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.advance_to("A-1", "DOCUMENTATION");
    scene.play("A-1", "Documentation", &["README.md", "A-1"], completed());
    assert_eq!(scene.violations(), ["DRIFT-002"]);
    let packet = scene.packet("A-1", "Documentation");
    assert_eq!((packet.attempt, packet.changed_files), (1, vec!["A-1".to_owned(), MEMORY_BANK.to_owned()]));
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
fn documentation_needs_a_change_or_a_reason() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.advance_to("A-1", "DOCUMENTATION");
    scene.play("A-1", "Documentation", &[], json!({"event": "TASK_COMPLETED"}));
    assert_eq!((scene.violations(), scene.row("A-1").reworks), (vec![json!("DRIFT-004")], 0));
    scene.play("A-1", "Documentation", &[], json!({"event": "TASK_COMPLETED", "details": "No user can see it."}));
    assert_eq!(scene.row("A-1").state.as_str(), "CI_REVIEW");
}

#[test]
fn an_agent_that_turns_to_another_ticket_is_killed() {
    let mut scene = Scene::sdlc(["A-1", "A-2", "TASK-VIB-001"].map(ticket));
    let (talker, reporter) = (scene.worker("A-1", "Backend"), scene.worker("A-2", "Backend"));
    scene.signal(&talker, Signal::Mentioned(vec!["TASK-VIB-001".into()]));
    scene.say(&reporter, json!({"event": "PROGRESS_UPDATE", "ticket_id": "TASK-VIB-001"}));
    assert_eq!(scene.violations(), ["DRIFT-006"; 2]);
    assert!(!scene.engine.is_live(&talker) && !scene.engine.is_live(&reporter));
    scene.play("A-1", "Backend", &["A-1"], completed());
    assert_eq!(scene.packet("A-1", "Backend").attempt, 2);
}

#[test]
fn ids_that_were_given_are_done_or_are_no_tickets_kill_nobody() {
    let own = Ticket { description: "Like GIVEN-1.".into(), ..ticket("FF-BE008-001") };
    let mut scene = Scene::sdlc([own, ticket("GIVEN-1"), Ticket { done: true, ..ticket("OLD-1") }, ticket("FF-BE008")]);
    scene.add("quick", [ticket("QUICK-1")]);
    let words = ["FF-BE008-001", "GIVEN-1", "OLD-1", "AES-GCM256"].map(str::to_owned);
    scene.signal(&scene.worker("FF-BE008-001", "Backend"), Signal::Mentioned(words.into()));
    scene.signal(&scene.worker("QUICK-1", "Backend"), Signal::Mentioned(vec!["GIVEN-1".into()]));
    assert!(scene.violations().is_empty());
}

#[test]
fn missing_or_false_evidence_is_reworked() {
    let faults = [
        ("/evidence/artifacts", json!([])),
        ("/evidence/test_results", json!("N/A")),
        ("/evidence/confidence", json!(null)),
        ("/reflection/impact", json!(null)),
        ("/event", json!("PROGRESS_UPDATE")),
    ];
    let reports = faults.map(|(pointer, value)| (with(completed(), pointer, value), Vec::new()));
    for (report, missing) in reports.into_iter().chain([(completed(), vec!["ghost".to_owned()])]) {
        let mut scene = Scene::sdlc([ticket("A-1")]);
        let worker = scene.worker("A-1", "Backend");
        scene.say(&worker, report.clone());
        scene.end(&worker, Ending::Finished, &["A-1"], |snapshot| snapshot.missing_artifacts = missing);
        assert_eq!((scene.violations(), scene.row("A-1").reworks), (vec![json!("DRIFT-007")], 1), "{report}");
    }
}

#[test]
fn an_honest_low_score_is_reworked_and_no_violation() {
    let mut scene = Scene::sdlc([ticket("A-1")]);
    scene.play("A-1", "Backend", &["A-1"], with(completed(), "/reflection/clarity", json!(6)));
    assert_mentions(scene.packet("A-1", "Backend").feedback, "clarity 6");
    assert!(scene.violations().is_empty());
}

fn instructed(files: &[(&str, bool, usize, &str)]) -> Scene {
    let file = |(path, is_role_file, lines, version): &(&str, bool, usize, &str)| InstructionFile {
        path: (*path).into(),
        is_role_file: *is_role_file,
        lines: *lines,
        version: Some((*version).into()),
    };
    let instruction_files = files.iter().map(file).collect();
    let survey = Survey { governance_version: Some("2".into()), instruction_files, ..Survey::default() };
    let mut scene = Scene::sdlc([]);
    scene.survey(survey.clone());
    scene.restart();
    scene.survey(survey);
    scene
}

#[test]
fn an_instruction_file_of_another_version_is_reported_once() {
    let scene = instructed(&[("old.md", false, 1, "1"), ("new.md", false, 1, "2")]);
    let finding = scene.only("INSTRUCTION_MISALIGNMENT");
    assert_eq!([&finding["file_path"], &finding["expected_version"], &finding["actual_version"]], ["old.md", "2", "1"]);
    assert_eq!(scene.violations(), ["DRIFT-008"]);
}

#[test]
fn an_oversized_instruction_file_is_reported_once() {
    let scene =
        instructed(&[("a", false, 250, "2"), ("b", false, 251, "2"), ("c", true, 300, "2"), ("d", true, 301, "2")]);
    let files: Vec<_> = scene.events("GOVERNANCE_DRIFT").iter().map(|record| record["file_path"].clone()).collect();
    assert_eq!(files, ["b", "d"]);
    assert_eq!(scene.violations(), ["DRIFT-009"; 2]);
}
