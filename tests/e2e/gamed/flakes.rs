//! Tests that fail now and then.

use super::*;

/// A test that fails on its second run, and on every third one after that.
const MOODY: &str = r#"import os, unittest
class Shop(unittest.TestCase):
    def test_moody(self):
        with open(os.environ["E2E_SCRATCH"] + "/notes/runs", "ab", buffering=0) as runs:
            runs.write(b".")
            assert runs.tell() % 3 != 2"#;
const NAME: &str = "test_moody.Shop.test_moody";

/// A flake is run many times, and unittest starts much sooner than pytest.
fn unittest_shop() -> Option<Setup> {
    let steady = "import unittest\nclass Shop(unittest.TestCase):\n    def test_sum(self): assert sum([]) == 0";
    let check = format!("'{}' -B -m unittest discover -s tests", tool("venv/bin/python")?.display());
    Some(quick().check(&check).file("tests/test_steady.py", steady))
}

#[test]
fn the_targets_flake_costs_no_rework_and_is_in_the_report() {
    let Some(shop) = unittest_shop() else { return };
    let project = shop.file("tests/test_moody.py", MOODY).tickets(&["A-1"]).create();

    project.run().ok().prints(NAME);

    let report = project.woodward(&["report", "--json"]).ok().json();
    assert_eq!((&report["flaky_tests"], &report["reworks"]), (&json!([{"name": NAME, "times": 1}]), &json!(0)));
    assert_contains(&project.row("A-1")["flags"], "flaky");
}

#[test]
fn a_new_flake_goes_back_although_its_first_run_passes() {
    let Some(shop) = unittest_shop() else { return };
    let script =
        format!("put tests/test_moody.py '{MOODY}'; first_attempt || sed -i 's/% 3 != 2/> 0/' tests/test_moody.py");
    let project = shop.tickets(&["A-1"]).implementer("A-1", &script).create();

    project.run().ok();

    assert_contains(feedback(&project, "A-1"), &format!("{NAME} fails now and then with this change"));
    assert_lacks(project.git().file("tests/test_moody.py"), "% 3");
}

#[test]
fn checks_that_fail_only_side_by_side_cost_no_rework_and_then_take_turns() {
    // The first check of a ticket's work keeps the port until the other has given up.
    let check = r#". "$E2E_SCRATCH/library.sh"
        [ -e A-1.txt ] || [ -e B-1.txt ] || exit 0
        mkdir "$E2E_SCRATCH/gates/port" || exit 1
        ! once holder || gate holding
        rmdir "$E2E_SCRATCH/gates/port""#;
    let project = sdlc().check(check).tickets(&["A-1", "B-1"]).create();

    let _server = project.serve();
    project.wait_for(event("CHECKS_CROWDED"));
    project.release("holding");

    for id in ["A-1", "B-1"] {
        assert_eq!(project.wait_for_status(id, "done")["reworks"], 0);
    }
    assert_contains(&project.board()["notices"], "one at a time");
}
