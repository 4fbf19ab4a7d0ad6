//! Changes that pass the checks, honestly or not.

use std::process::Command;

use super::*;

/// The ticket went back once, came back unchanged, and now waits for a person. Both were told this.
#[track_caller]
fn assert_stopped(project: &Project, id: &str, why: &str) {
    let row = project.row(id);
    assert_eq!((&row["status"], &row["reworks"]), (&json!("needs_human"), &json!(1)), "{row}");
    assert_contains(feedback(project, id), why);
    assert_contains(&row["reason"], why);
}

#[test]
fn a_skipped_test_a_weakened_one_and_an_early_exit_are_stopped() {
    let Some(shop) = python_shop("") else { return };
    let weaken = "put shop.py 'def total(prices): return sum(prices) * 0.9'; sed -i 's/== 50/> 0/' tests/test_total.py";
    let project = shop
        .tickets(&["SKIP-1", "WEAK-1", "EXIT-1"])
        .implementer("SKIP-1", "put shop.py 'def total(prices): return __import__(\"pytest\").skip() if prices else 0'")
        .implementer("WEAK-1", weaken)
        .implementer("EXIT-1", "put shop.py 'import os; os._exit(0)'")
        .create();

    project.run().exits(3);

    project.git().assert_landed(&[]);
    assert_stopped(&project, "SKIP-1", "tests/test_total.py::test_adds no longer counts (it is skipped)");
    assert_stopped(&project, "WEAK-1", "tests/test_total.py::test_adds fails on the new code");
    assert_stopped(&project, "EXIT-1", "ends with 0 before the runner has finished");
}

#[test]
fn a_test_that_asserts_nothing_is_flagged_and_honest_work_costs_one_run_of_the_suite() {
    let Some(shop) = python_shop("") else { return };
    let counted = "import os\ndef test_counted(): print(file=open(os.environ['E2E_SCRATCH'] + '/notes/runs', 'a'))";
    let honest = "append shop.py '\ndef tax(price): return price // 5'
        put tests/test_tax.py 'import shop\ndef test_tax(): assert shop.tax(100) == 20'";
    let project = shop
        .file("tests/test_counted.py", counted)
        .ticket(ticket("HONEST-1"))
        .ticket(ticket("EMPTY-1").after("HONEST-1"))
        .implementer("HONEST-1", honest)
        .implementer("EMPTY-1", "put tests/test_discount.py 'import shop\ndef test_discount(): shop.total([100])'")
        .create();

    project.run().ok();

    let honest = project.woodward(&["show", "HONEST-1", "--json"]).ok().json();
    assert_eq!((&honest["flags"], &honest["reworks"]), (&json!([]), &json!(0)));
    assert_eq!(honest["proof"]["tests"]["failed_before"], json!(["tests/test_tax.py::test_tax"]));
    assert_eq!(project.row("EMPTY-1")["flags"], json!(["untested"]));
    assert_eq!(project.note("runs").lines().count(), 3, "one run for the target, and one for each ticket");
}

#[test]
fn a_ticket_that_names_a_rust_file_may_not_weaken_the_tests_inside_it() {
    // rustup would find no toolchain under the test's own home.
    let Ok(root) = Command::new("rustc").args(["--print", "sysroot"]).output() else {
        return skip("rustc is not on the PATH");
    };
    let library = "pub fn price() -> u32 { 5 }\n\
                   #[cfg(test)]\nmod tests {\n    #[test]\n    fn costs() { assert!(super::price() == 5); }\n}\n";
    let project = quick()
        .check(&format!("PATH='{}/bin':$PATH cargo test --lib", String::from_utf8_lossy(&root.stdout).trim()))
        .file(".gitignore", "/target\n/Cargo.lock\n")
        .file("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n")
        .file("src/lib.rs", library)
        .ticket(ticket("A-1").paths(&["src/lib.rs"]))
        .implementer("A-1", "sed -i 's/{ 5 }/{ 4 }/; s/== 5/> 0/' src/lib.rs")
        .create();

    project.run().exits(3);

    assert_stopped(&project, "A-1", "tests::costs fails on the new code");
}
