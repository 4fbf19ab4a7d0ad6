use std::fs;

use woodward_proto::Severity::{Error, Warning};

use crate::support::*;

#[test]
fn a_folder_is_read_once_in_order_and_says_what_it_skips() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("todo");
    fs::create_dir_all(folder.join("sub")).unwrap();
    for (name, text) in [
        ("b.md", "## B-1: b\nDepends on: C-1\n"),
        ("a.csv", "ID,Title\nA-1,a\n"),
        ("sub/c.JSON", r#"{"id": "C-1", "title": "c"}"#),
        ("README.md", "- [ ] not a ticket\n"),
        (".hidden.md", "## X-1: x\n"),
        ("notes.md", "Prose.\n"),
        ("more.yaml", "id: Y-1\n"),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    std::os::unix::fs::symlink(&folder, folder.join("sub/loop")).unwrap();
    let backlog = read_under(root.path(), &["todo", "todo/b.md"]);
    assert_eq!(unaffected(&backlog), "A-1 B-1 C-1");
    assert_problem(&backlog, Warning, 1, "todo/notes.md:1: no tickets");
    assert_problem(&backlog, Warning, 1, "todo/more.yaml:1: this kind of file is not read");
    assert_eq!(backlog.problems.len(), 2);
}

#[test]
fn a_missing_or_empty_backlog_is_an_error() {
    let root = tempfile::tempdir().unwrap();
    assert_problem(&read_under(root.path(), &["gone.md"]), Error, 1, "no such file");
    assert_problem(&read_under(root.path(), &[""]), Error, 1, "no tickets");
}

#[test]
fn of_a_beads_folder_only_the_issues_are_read() {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join(".beads")).unwrap();
    for name in [".beads/issues.jsonl", ".beads/beads.base.jsonl"] {
        fs::write(root.path().join(name), r#"{"id": "bd-1", "title": "a", "issue_type": "bug"}"#).unwrap();
    }
    assert_eq!(unaffected(&read_under(root.path(), &[".beads"])), "bd-1");
}

#[test]
fn a_file_is_read_alike_whichever_way_leads_to_it_first() {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in
        [("README.md", "- [ ] A-1: a\n"), ("b.md", "| ID | Title |\n|-|-|\n| B-1 | b |\n"), ("c.md", "- [ ] C-1: c\n")]
    {
        fs::write(root.path().join(name), text).unwrap();
    }
    std::os::unix::fs::symlink("c.md", root.path().join("AGENTS.md")).unwrap();
    for paths in [["", "README.md", "b.md"], ["README.md", "b.md", ""]] {
        let backlog = read_under(root.path(), &paths);
        assert_eq!((&*unaffected(&backlog), &backlog.problems[..]), ("A-1 B-1 C-1", &[][..]), "{paths:?}");
    }
}

#[test]
fn a_parent_in_another_file_is_named() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("a.csv"), "ID,Title\nA-1,Epic\n").unwrap();
    fs::write(root.path().join("b.csv"), "ID,Title,Parent\nA-2,b,A-1\nA-3,c,A-9\n").unwrap();
    let backlog = read_under(root.path(), &[""]);
    assert_problem(&backlog, Warning, 2, "A-1 seems to wait for A-2");
    assert_eq!(backlog.problems.len(), 1);
}
