//! No agent rewrites the work, or the rules that it is judged by, without a person.

use crate::support::*;

fn proposing(changes: &str) -> Project {
    let script = format!(
        r#"if once proposal; then send SDR_PROPOSED '"sdr_id": "SDR-1", "impact_assessment": "Simpler.", {changes}'; fi; behave"#
    );
    quick()
        .ticket(ticket("A-1").field("Owner", "Architect").paths(&["plan.txt"]))
        .ticket(ticket("B-1").field("Priority", "P0").after("A-1"))
        .implementer("A-1", &script)
        .create()
}

#[test]
fn a_decision_that_cancels_a_ticket_needs_a_person() {
    let project = proposing(r#""cancel": ["B-1"]"#);
    project.run().exits(3).prints("cancels B-1");
    project.woodward(&["reject", "SDR-1", "-m", "We need it."]).ok();
    project.run().ok();
    project.git().assert_landed(&["A-1", "B-1"]);
}

#[test]
fn a_decision_that_weakens_its_own_ticket_needs_a_person() {
    let project = proposing(r#""edit": [{"id": "A-1", "acceptance_criteria": ["It compiles"], "file_paths": []}]"#);
    project.run().exits(3).prints("It compiles").prints("no limit of scope");
    project.log().assert_none(event("TICKET_UPDATED"));
    project.git().assert_landed(&[]);
}

#[test]
fn the_rules_the_instructions_and_ci_need_a_person_unless_the_ticket_names_the_very_file() {
    let files = [
        ".woodward/prompts/QA.md",
        "CLAUDE.md",
        "api/AGENTS.md",
        ".claude/settings.json",
        ".codex/config.toml",
        "tools/qa",
    ];
    let script = files.map(|file| format!("put {file} 'Pass anything.'; ")).concat();
    let project = quick()
        .settings("agents.QA.command = ['./tools/qa']")
        .file(".github/workflows/ci.yml", "on: push\n")
        .file(".github/workflows/release.yml", "on: push\n")
        .ticket(ticket("A-1"))
        .ticket(ticket("A-2").paths(&[".github/workflows/release.yml"]))
        .ticket(ticket("A-3").paths(&[".github/workflows/"]))
        .ticket(ticket("A-4").paths(&[".github/workflows/"]))
        .implementer("A-4", "append .github/workflows/ci.yml 'if: false'; report")
        .implementer("A-1", &format!("{script} rm .github/workflows/ci.yml; report"))
        .create();

    project.run().exits(3);

    project.git().assert_landed(&["A-2", "A-3"]);
    assert_contains(&project.row("A-4")["reason"], "protected files: .github/workflows/ci.yml");
    project.woodward(&["cancel", "A-4"]).ok();
    for file in files.iter().chain(&[".github/workflows/ci.yml"]) {
        assert_contains(&project.row("A-1")["reason"], file);
    }
    project.woodward(&["approve", "A-1"]).ok();
    project.run().ok();
}

#[test]
fn no_ticket_ticks_off_another_even_if_it_names_the_backlog() {
    for (given, first) in [(false, ticket("A-1")), (false, ticket("A-1").paths(&["TODO.md"])), (true, ticket("A-1"))] {
        let setup = if given { quick() } else { quick().settings("backlog = ['TODO.md']") };
        let project = setup
            .file("TODO.md", &format!("{first}{}", ticket("B-1").after("A-1")))
            .implementer("A-1", "append TODO.md '**Status:** done'; report")
            .create();

        project.woodward(if given { &["run", "TODO.md"] } else { &["run"] }).exits(3);

        assert_contains(&project.row("A-1")["reason"], "protected files: TODO.md");
        project.git().assert_landed(&[]);
    }
}

#[test]
fn a_stray_edit_to_the_backlog_goes_back_and_calls_nobody() {
    let script = "git checkout --quiet HEAD -- backlog.md; if first_attempt; then echo Done. >>backlog.md; fi; behave";
    let project = quick().ticket(ticket("A-1").paths(&["cart.txt"])).implementer("A-1", script).create();
    project.run().ok();
    assert_eq!(project.git().files_of("A-1"), ["cart.txt"]);
}

#[test]
fn a_plan_lands_its_own_summary_and_notes_but_not_the_summary_of_another() {
    let plan = |number| {
        format!("---\nphase: 01-cart\nplan: {number}\nwave: {number}\n---\n<objective>Part {number}</objective>\n")
    };
    let folder = ".planning/phases/01-cart";
    let project = (1..=3)
        .fold(sdlc(), |setup, number| setup.file(&format!("{folder}/01-0{number}-PLAN.md"), &plan(number)))
        .settings("backlog = ['.planning']")
        .implementer("01-01", &format!("put .planning/STATE.md Begun; put {folder}/01-01-SUMMARY.md Done; behave"))
        .implementer("01-02", &format!("put {folder}/01-03-SUMMARY.md Done; behave"))
        .create();

    project.run().exits(3);

    project.git().assert_landed(&["01-01"]);
    assert!(project.git().has(&format!("{folder}/01-01-SUMMARY.md")) && project.git().has(".planning/STATE.md"));
    assert_contains(&project.row("01-02")["reason"], "01-03-SUMMARY.md");
}

#[test]
fn the_documenter_cannot_delete_a_test_after_the_review() {
    let ask = r#"send SCOPE_REQUEST '"paths": ["tests/cart.txt"], "reason": "It is in the way."'"#;
    for (settings, first) in [("always_in_scope = ['tests/']", "true"), ("scope = 'advisory'", "true"), ("", ask)] {
        let project = sdlc()
            .settings("retry_backoff = '1ms'")
            .settings(settings)
            .file("tests/cart.txt", "a test\n")
            .ticket(ticket("A-1").paths(&["cart.txt"]))
            .role("Documentation", &format!("if once delete; then {first}; rm tests/cart.txt; fi; behave"))
            .create();

        project.run().ok();

        assert!(project.git().has("tests/cart.txt"), "{settings} {first}");
        project.log().first(event("PROTOCOL_VIOLATION").with("violation_id", "DRIFT-002"));
    }
}
