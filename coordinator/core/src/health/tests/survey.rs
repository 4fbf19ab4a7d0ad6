//! The stop file and the instruction files.

use crate::{InstructionFile, Survey, scene::*};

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
