//! The stop file and the instruction files, as they lie in the user's checkout.

use crate::support::*;

const STOP_FILE: &str = ".github/guardian/STOP_ALL";

#[test]
fn while_the_stop_file_says_stop_nothing_starts_and_nothing_lands() {
    let project = quick()
        .settings("max_workers = 1")
        .check("[ $WOODWARD_TICKET != A-1 ] || { . \"$E2E_SCRATCH/library.sh\"; gate checking; }")
        .tickets(&["A-1", "B-1"])
        .create();
    let run = project.start(&["run"]);
    project.wait_at("checking");

    project.write(STOP_FILE, "STOP\n");
    project.release("checking");

    run.finish().exits(3).prints("STOP_ALL says STOP");
    project.log().only(event("CHECKS_PASSED").of("A-1"));
    project.git().assert_landed(&[]);
    assert!(project.packets("B-1", "Backend").is_empty());

    project.write(STOP_FILE, "CLEAR\n");
    project.run().ok();
    project.git().assert_landed(&["A-1", "B-1"]);
}

#[test]
fn a_stale_or_oversized_instruction_file_is_reported_once_and_stops_nothing() {
    let project = quick()
        .settings("governance_version = '2.0'")
        .file(".github/governance/stale.md", "GOVERNANCE_VERSION: 1.0\n")
        .file(".github/governance/long.md", &"rule\n".repeat(251))
        .file(".github/agents/fits.md", &format!("GOVERNANCE_VERSION: 2.0\n{}", "rule\n".repeat(299)))
        .ticket(ticket("A-1"))
        .create();

    project.run().ok().warns("stale.md").warns("long.md has 251 lines");
    project.run().ok();

    let log = project.log();
    assert_eq!(log.only(event("INSTRUCTION_MISALIGNMENT"))["file_path"], ".github/governance/stale.md");
    assert_eq!(log.only(event("GOVERNANCE_DRIFT"))["file_path"], ".github/governance/long.md");
    for id in ["DRIFT-008", "DRIFT-009"] {
        log.only(event("PROTOCOL_VIOLATION").with("violation_id", id));
    }
}
