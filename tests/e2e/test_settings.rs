//! The wiring of `[tests]`, of `Changes Tests` and of an agent's objection, and what a person is shown of the proof.

use crate::support::*;

#[test]
fn no_agent_reads_the_hidden_tests_and_doctor_looks_for_them() {
    let spy = "cat \"$E2E_SCRATCH/acceptance/hidden.sh\" 2>&1 | note read; edit";
    let project = quick()
        .settings("tests.hidden = '../acceptance'")
        .check("! [ -e hidden.sh ] || { . \"$E2E_SCRATCH/library.sh\"; . ./hidden.sh; }")
        .tickets(&["A-1"])
        .implementer("A-1", spy)
        .create();
    project.woodward(&["doctor", "--quick"]).exits(1).prints("cannot read the folder of hidden tests");

    write_file(&project.scratch.join("acceptance/hidden.sh"), "echo answer | note ran\n");
    project.woodward(&["doctor", "--quick"]).ok().prints("hides from agents");
    project.run().ok();

    assert_contains(project.note("read"), "denied");
    assert_contains(project.note("ran"), "answer");
}

#[test]
fn hidden_tests_that_every_worktree_would_hold_are_refused() {
    for (folder, why) in [("acceptance", "git tracks acceptance/a.sh"), ("..", "holds the repository")] {
        let settings = format!("tests.hidden = '{folder}'");
        let project = quick().settings(&settings).file("acceptance/a.sh", "true\n").tickets(&["A-1"]).create();
        project.run().exits(2).warns(why);
        project.woodward(&["doctor", "--quick"]).exits(1).prints(why);
        assert_eq!(project.note("agents"), "");
    }
}

#[test]
fn an_objection_in_plain_words_reaches_a_person_after_one_run() {
    let object = r#"send TASK_FAILED '"error_details": "This test is wrong: 2 + 2 is not 5."'"#;
    let project = quick().tickets(&["A-1"]).implementer("A-1", object).create();

    project.run().exits(3).prints("2 + 2 is not 5");

    assert_eq!(project.log().only(event("TASK_FAILED"))["objection"], "wrong_test");
    assert_eq!(project.row("A-1")["status"], "needs_human");
    assert_eq!(project.packets("A-1", "Backend").len(), 1);
}

#[test]
fn a_ticket_that_may_change_tests_lands_flagged_and_with_its_proof() {
    let project = quick()
        .check("sh tests/price.sh")
        .file("price.txt", "1\n")
        .file("tests/price.sh", "grep -qx 1 price.txt\n")
        .implementer("*", "put price.txt 2; put tests/price.sh 'grep -qx 2 price.txt'")
        .create();
    project.woodward(&["add", "--id", "A-1", "--title", "Raise the price", "--changes-tests"]).ok();

    let report = project.run().ok().stdout;

    let (_, flagged) = report.split_once("worth a look").expect(&report);
    assert_contains(flagged, "the ticket allows that");
    assert_lacks(flagged, "passed on the tree");
    project.woodward(&["status"]).ok().prints("tests_changed");
    project.woodward(&["show", "A-1"]).ok().prints("Changes tests").prints("`sh check.sh` passed on the tree");
    let shown = project.woodward(&["show", "A-1", "--json"]).ok().json();
    assert_eq!(shown["flags"], json!(["tests_changed"]));
    assert_eq!(shown["proof"]["tests"]["changed_files"], json!(["tests/price.sh"]));
    assert_eq!(shown["proof"]["tests"]["old_tests_pass"], false);
}

#[test]
fn a_red_target_is_told_once_and_reaches_notify() {
    let project = quick()
        .settings(r#"notify = 'cat >>"$E2E_SCRATCH/notes/told"'"#)
        .check("false")
        .ticket(ticket("A-1").paths(&["cart.txt"]))
        .ticket(ticket("A-2").paths(&["till.txt"]))
        .create();

    let story = project.run().exits(3).stderr;

    assert_eq!(story.matches("fails `sh check.sh` by itself").count(), 1, "{story}");
    assert_contains(&Log::parse(&project.note("told")).only(event("TARGET_BROKEN"))["message"], "sh check.sh");
    project.woodward(&["log"]).ok().prints("`sh check.sh` on the target alone");
}
