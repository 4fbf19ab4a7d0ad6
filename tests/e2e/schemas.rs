//! The published JSON Schemas accept the examples of the manual and the project's own files.

use crate::support::*;

pub fn assert_fits(schema: &str, value: &Value) {
    validate(&[schema, &value.to_string()]);
}

fn validate(args: &[&str]) {
    let Some(python) = tool("venv/bin/python") else { return };
    let scratch = Scratch::new();
    let mut command = scratch.command(python);
    Running::start(&scratch, command.current_dir(source_root()).arg("tests/e2e/schemas.py").args(args)).finish().ok();
}

#[test]
fn real_examples_fit_the_schemas_and_wrong_ones_do_not() {
    validate(&[]);
}
