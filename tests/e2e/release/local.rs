//! `release` with no tracker.

use super::*;

fn small(id: &str) -> Ticket {
    ticket(id).field("Tags", "epic:cart, S").field("Criteria", "It adds up").field("Description", "Shows the total.")
}

/// One small ticket, which needs no person.
fn promoted(script: &str) -> Project {
    let setup = release().settings("release.auto_promote = true").file("deploy.sh", &deploy_script(script));
    setup.ticket(small("A-1")).role("Tester", TESTS_PASS).create()
}

#[test]
fn the_demo_releases_one_ticket_rolls_one_back_and_stages_one() {
    let project = crate::plan::demo("release");
    let in_production = |words: &[&str]| {
        let mut kiosk = project.scratch.command("sh");
        Running::start(&project.scratch, kiosk.arg(project.root.join(".git/production/kiosk")).args(words)).finish()
    };

    let log = project.log();
    assert_eq!(project.row("KIOSK-1")["state"], "In-Production");
    log.only(event("QUESTION_ROUTED").of("KIOSK-1").with("to", "PM"));
    log.only(event("TICKET_REVERTED").of("KIOSK-2"));
    assert!(!project.root.join(".git/production/commands/special.sh").exists());
    log.only(event("LABEL_CHANGED").of("KIOSK-3").with("to", "Tests-Failed"));
    let shown = project.woodward(&["show", "KIOSK-3", "--json"]).ok().json();
    assert_eq!([&shown["state"], &shown["owner"]], ["Staging-Verified", "human"]);

    project.woodward(&["approve", "KIOSK-3"]).ok();
    project.woodward(&["retry", "KIOSK-2"]).ok();
    project.run().ok();

    in_production(&["order", "2"]).ok().prints("Total: 6");
    in_production(&["special"]).ok().prints("plum cake");
    project.git().assert_tidy();
    project.woodward(&["verify"]).ok();
    project.run().ok();
}

#[test]
fn each_missing_field_blocks_its_receiver_by_name() {
    let tester = format!("if once terse; then pass; else {TESTS_PASS}; fi");
    let builder = "edit; first_attempt || { put specs/A-1/spec.md Spec; put specs/A-1/test-plan.md Plan; }; report";
    let setup = sdlc().settings("workflow = 'release'\nretry_backoff = '1ms'").ticket(small("A-1").field("Tags", "M"));
    let project = setup.role("Tester", &tester).role("Builder", builder).create();
    project.woodward(&["doctor", "--quick"]).exits(1).prints("DEPLOYING lacks deploy, health, smoke, rollback, urls");

    project.run().exits(3).prints("Builder is blocked: the hand-off from PM lacks CUJs, Test plan");
    project.woodward(&["answer", "A-1", "-m", LARGE]).ok();
    project.run().exits(3);
    let feedback = |role| project.packets("A-1", role)[1]["feedback"].clone();
    assert_contains(
        feedback("Builder"),
        "Tester is blocked: the hand-off from Builder lacks Spec path, Test plan path",
    );
    assert_has_all(&feedback("Tester").to_string(), &["Test results", "Verification checklist"]);

    project.woodward(&["approve", "A-1"]).ok();
    project.run().exits(3).prints("Admin is blocked: woodward.toml sets no command `deploy`");
    project.git().assert_landed(&[]);
    assert!(!project.scratch.join("notes/test-plan").exists(), "an answer's command was run");
}

#[test]
fn a_deploy_that_a_reboot_interrupted_waits_for_a_person() {
    let project = promoted(r#"[ "$1" != deploy ] || gate deploy"#);
    let run = project.start(&["run"]);
    project.wait_at("deploy");
    project.scratch.kill_everything();
    run.finish();
    project.release("deploy");

    project.run().exits(3).prints("`deploy` was interrupted");
    project.run().exits(3);
    assert_commands(&project, "A-1", &["deploy"]);

    project.woodward(&["approve", "A-1"]).ok();
    project.run().ok();
    assert_commands(&project, "A-1", &["deploy", "health", "smoke"]);
}

#[test]
fn a_pause_leaves_no_failed_deploy_in_place() {
    let project = promoted(r#"case $1 in deploy) gate deploy ;; health) exit 1 ;; esac"#);
    let run = project.start(&["run"]);
    project.wait_at("deploy");

    project.woodward(&["pause"]).ok();
    project.release("deploy");
    run.finish().exits(3);
    assert_commands(&project, "A-1", &["deploy", "health", "rollback"]);

    project.woodward(&["resume"]).ok();
    project.run().exits(3).prints("rolled back");
    assert!(!project.git().has("A-1.txt"));
}
