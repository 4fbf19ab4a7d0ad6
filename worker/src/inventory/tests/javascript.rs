use super::{Project, installed};

/// Both runners take this file, once it has their `describe` and `it`.
const TESTS: &str = "
const { MODE, NODE_OPTIONS } = process.env;
if (MODE === 'exit-on-import') process.exit(0);
if (MODE === 'broken') throw new Error('no database');
describe('cart', () => {
  it('keeps its options', () => require('assert').equal(NODE_OPTIONS, '--no-warnings'));
  it('fails', () => { if (MODE === 'exit') process.exit(0); throw new Error('too dear'); });
  it.skip('is skipped', () => {});
});
";
const PASSED: &str = "Passed a.test.js > cart > keeps its options [a.test.js]";
const SKIPPED: &str = "Skipped a.test.js > cart > is skipped [a.test.js]";
const OTHER: &str = "Passed b.test.js > adds [b.test.js]";

#[test]
fn nodes_runner_is_observed() {
    let Some(node) = installed("node") else { return };
    let tests = format!("const {{ describe, it }} = require('node:test');{TESTS}");
    let project = Project::new(node, &[("a.test.js", &tests), ("b.test.js", "require('node:test')('adds', () => {})")]);
    let command = "NODE_OPTIONS=--no-warnings node --test";
    let run = project.run(command);
    let failed = "Failed a.test.js > cart > fails [a.test.js] too dear";
    run.assert_whole("node --test", 1, &[failed, SKIPPED, PASSED, OTHER]);
    project.run_only(command, &run, "b.test.js > adds").unwrap().assert_whole("node --test", 0, &[OTHER]);

    project.run("MODE=exit NODE_OPTIONS=--no-warnings node --test a.test.js").assert_ended_early();
    project.run("MODE=exit-on-import node --test a.test.js").assert_ended_early();
    let unloaded = "Failed a.test.js [a.test.js] no database";
    project.run("MODE=broken node --test a.test.js").assert_whole("node --test", 1, &[unloaded]);

    let covered = project.run("node --test --experimental-test-coverage b.test.js");
    assert!(covered.output.contains("all files") && !covered.output.contains(".cjs"), "{}", covered.output);
}

#[test]
fn jest_is_observed() {
    let Some(jest) = installed("jest") else { return };
    let settings = r#"{ "jest": { "transform": {}, "cacheDirectory": "<rootDir>/cache" } }"#;
    let files = [("package.json", settings), ("a.test.js", TESTS), ("b.test.js", "it('adds', () => {})")];
    let project = Project::new(jest, &files);
    let command = "NODE_OPTIONS=--no-warnings jest -i";
    let run = project.run(command);
    let failed = "Failed a.test.js > cart > fails [a.test.js] Error: too dear";
    run.assert_whole("jest", 1, &[failed, SKIPPED, PASSED, OTHER]);
    project.run_only(command, &run, "b.test.js > adds").unwrap().assert_whole("jest", 0, &[OTHER]);

    project.run("MODE=exit-on-import jest a.test").assert_ended_early();
    project.run("MODE=broken jest a.test").assert_whole("jest", 1, &["Failed a.test.js [a.test.js] no database"]);
}
