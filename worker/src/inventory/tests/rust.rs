use super::{Observer, Project, Verdict, installed};

const MANIFEST: &str = "[package]\nname = 'my-shop'\nedition = '2021'\n[workspace]\n";
const LIBRARY: &str = "/// ```\n/// assert!(true);\n/// ```\npub mod cart;";
const TESTS: &str = r#"
#[test] fn adds() { if std::env::var("MODE").is_ok() { std::process::exit(0) } }
#[test] fn fails() { assert_eq!(1, 2) }
#[test] #[ignore] fn skipped() {}
"#;
const FILES: [(&str, &str); 3] = [("Cargo.toml", MANIFEST), ("src/lib.rs", LIBRARY), ("src/cart.rs", TESTS)];
const MESSAGE: &str = "assertion `left == right` failed, left: 1, right: 2";

#[test]
fn cargo_test_is_observed() {
    let Some(cargo) = installed("cargo") else { return };
    let project = Project::new(cargo, &FILES);
    let command = "cargo test -q --no-fail-fast";
    let run = project.run(command);
    let adds = "Passed my_shop::cart::adds [src/cart.rs]";
    let expected = [
        adds,
        &format!("Failed my_shop::cart::fails [src/cart.rs] {MESSAGE}"),
        "Skipped my_shop::cart::skipped [src/cart.rs]",
        "Passed src/lib.rs - cart [src/lib.rs]",
    ];
    run.assert_whole("cargo test", 101, &expected);
    project.run_only(command, &run, "my_shop::cart::adds").unwrap().assert_whole("cargo test", 0, &[adds]);
    assert!(project.run_only("make test", &run, "my_shop::cart::adds").is_none());

    project.run("MODE=exit cargo test --lib").assert_ended_early();
    project.write("src/cart.rs", "#[test] fn adds() { missing() }");
    let error = "Failed my-shop (lib test) [src/cart.rs] error[E0425]: cannot find function `missing` in this scope";
    project.run("cargo test --lib").assert_whole("cargo test", 101, &[error]);
}

/// With `--nocapture` the order of the output is a race, so this gives one order as text.
#[test]
fn uncaptured_output_between_a_name_and_its_verdict_changes_no_verdict() {
    let output = "\
     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)

running 3 tests
test skipped ... 
thread 'fails' (71) panicked at src/lib.rs:7:20:
too dear
ignored, slow
test adds ... two items were ignored
ok
test fails ... FAILED

failures:

failures:
    fails

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s
";
    let folder = tempfile::tempdir().unwrap();
    let mut observer = Observer::new("cargo test", folder.path(), folder.path(), None).unwrap().unwrap();
    observer.on_output(format!(" {output}").as_bytes());
    let tests = observer.finish().unwrap().tests;
    assert_eq!(
        Vec::from_iter(tests.iter().map(|test| (&*test.case.name, test.verdict, &*test.case.message))),
        [
            ("shop::adds", Verdict::Passed, ""),
            ("shop::fails", Verdict::Failed, "too dear"),
            ("shop::skipped", Verdict::Skipped, ""),
        ]
    );
}

#[test]
fn nextest_is_observed() {
    let Some((cargo, _)) = installed("cargo").zip(installed("cargo-nextest")) else { return };
    let project = Project::new(cargo, &FILES);
    let command = "cargo nextest run --no-fail-fast";
    let run = project.run(command);
    let adds = "Passed my-shop cart::adds [src/cart.rs]";
    run.assert_whole("nextest", 100, &[adds, &format!("Failed my-shop cart::fails [src/cart.rs] {MESSAGE}")]);
    project.run_only(command, &run, "my-shop cart::adds").unwrap().assert_whole("nextest", 0, &[adds]);
}
