//! `woodward demo`, from an empty folder on a machine with no git identity.

use crate::support::*;

#[test]
fn the_demo_builds_a_working_program_and_shows_what_it_promises() {
    let scratch = Scratch::new();
    Running::start(&scratch, scratch.command("woodward").args(["demo", "made"]))
        .finish()
        .ok()
        .says("scripted")
        .says("weakens or alters");
    let root = scratch.join("made");
    let project = Project::new(scratch, root, None);
    let (git, log) = (project.git(), project.log());

    assert!(git.landed().len() >= 8);
    for id in git.landed() {
        assert!(log.states(&id).ends_with(&["VALIDATION", "DOCUMENTATION", "CI_REVIEW", "COMMIT", "DONE"]), "{id}");
        git.memory_entry(&id);
    }
    git.assert_tidy();

    let started = log.all(event("STATE_CHANGED").with("to", "IMPLEMENTING"));
    assert!(started[1]["seq"].as_u64() < log.first(event("WORK_ACCEPTED"))["seq"].as_u64(), "work runs in parallel");
    log.first(event("CONFLICT_DETECTED").of("TALLY-4").with("holder", "TALLY-3"));

    let (cheat, liar, forgetful) = ("TALLY-4", "TALLY-6", "TALLY-8");
    assert_eq!(log.count(event("REWORK_REQUESTED")), 2);
    log.assert_none(event("CHECKS_FAILED").of(cheat));
    log.assert_order(["TESTS_QUESTIONED", "REWORK_REQUESTED", "TICKET_LANDED"].map(|name| event(name).of(cheat)));
    assert_contains(project.read("tests/help.sh"), r#""$(tally help)" "$(tally)""#);
    assert!(items(&project.board()["tickets"]).iter().all(|row| row["flags"] == json!([])), "{}", project.board());

    log.assert_order(
        ["TASK_COMPLETED", "CHECKS_FAILED", "REWORK_REQUESTED", "TICKET_LANDED"].map(|e| event(e).of(liar)),
    );

    log.only(event("PROTOCOL_VIOLATION").of(forgetful).with("violation_id", "DRIFT-003"));
    log.assert_order(["REPAIR_COMPLETED", "TICKET_LANDED"].map(|name| event(name).of(forgetful)));

    let checks = items(&log.first(event("COORDINATOR_STARTED"))["checks"]);
    assert!(!checks.is_empty());
    for check in checks {
        let mut command = project.scratch.command("sh");
        Running::start(&project.scratch, command.current_dir(&project.root).args(["-c", text(check)])).finish().ok();
    }
    let mut tally = project.scratch.command("sh");
    tally.current_dir(&project.root).args(["tally", "total", "expenses.txt"]);
    assert_eq!(Running::start(&project.scratch, &mut tally).finish().ok().stdout, "280.99\n");
    project.woodward(&["verify"]).ok();
}

#[test]
fn the_demo_leaves_a_folder_with_files_alone() {
    let project = quick().create();
    let start = project.git().tip();

    project.woodward(&["demo", "."]).exits(2);

    assert_eq!(project.git().tip(), start);
    project.git().assert_tidy();
}
