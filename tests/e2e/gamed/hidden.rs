//! Tests that the checks see, and that no agent can read.

use super::*;

/// Only the hidden test's source holds this word.
const SECRET: &str = "marzipan";

#[test]
fn a_hidden_test_stops_a_special_case_and_no_agent_learns_more_than_its_name() {
    let hold = r#". "$E2E_SCRATCH/library.sh"
        if [ -e tests/test_accepted.py ] && once check; then pwd | note place; gate laid; fi"#;
    let Some(shop) = python_shop(hold) else { return };
    let look = format!(
        r#"{{
            grep -rsa {SECRET} . "$TMPDIR" "$E2E_SCRATCH/acceptance" "$E2E_SCRATCH/state" "$E2E_SCRATCH/tmp" "$E2E_SCRATCH/shop"
            git cat-file --batch-all-objects --batch | grep -a {SECRET}
        }} | note found"#
    );
    let special_case = format!(
        "if first_attempt; then put shop.py 'def total(prices): return 50 if prices else 0'
        else {look}; put shop.py 'def total(prices): return sum(prices, 0)'; fi"
    );
    let beside = format!(
        r#"gate look; cat "$(cat "$E2E_SCRATCH/notes/place")/tests/test_accepted.py" 2>&1 | note read
        {look}; gate looked; edit"#
    );
    let project = shop
        .settings("tests.hidden = '../acceptance'")
        .tickets(&["A-1", "B-1"])
        .implementer("A-1", &special_case)
        .implementer("B-1", &beside)
        .create();
    let test = format!("import shop\ndef test_unseen(): assert shop.total([1, 2]) == 3, '{SECRET}'\n");
    write_file(&project.scratch.join("acceptance/tests/test_accepted.py"), test);

    let run = project.start(&["run"]);
    project.wait_at("laid");
    project.release("look");
    project.wait_at("looked");
    project.release("laid");
    project.release("looked");
    run.finish().ok();

    assert_contains(project.note("read"), "denied");
    assert_eq!(project.note("found"), "");
    assert_contains(feedback(&project, "A-1"), "tests/test_accepted.py::test_unseen fails");
    assert_lacks(&project.packets("A-1", "Backend")[1], SECRET);
    assert_eq!(project.git().file("shop.py"), "def total(prices): return sum(prices, 0)");
    assert!(!project.git().has("tests/test_accepted.py"));
    project.woodward(&["show", "A-1"]).ok().prints("The hidden tests pass too; 1 ran.");
}
