//! `docs/protocol.md` names a real test for each event, violation and health check.

use std::{fs, path::Path};

fn all_code(path: &Path) -> String {
    match path.read_dir() {
        Ok(entries) => entries.map(|entry| all_code(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn the_manual_names_a_test_for_each_rule() {
    let manual = include_str!("../../../../docs/protocol.md");
    let code = all_code(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    let rows = manual.lines().filter(|line| line.starts_with("| `"));
    let tests: Vec<_> = rows.filter_map(|row| row.strip_suffix("` |")?.rsplit('`').next()).collect();
    assert_eq!(tests.len(), 27 + 9 + 5);
    for test in tests {
        assert!(code.contains(&format!("#[test]\nfn {test}()")), "no test is called {test}");
    }
}
