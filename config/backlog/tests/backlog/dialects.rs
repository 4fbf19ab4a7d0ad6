//! The habits of other tools and their users. Each ticket, dependency and path is read, or named in a warning.

use woodward_proto::Severity::Warning;

use crate::support::*;

#[test]
fn a_checklist_keeps_its_own_ids() {
    for text in [
        "- [ ] T001 Cart\n- [ ] T002 [P] Total (depends on T001)\n",
        "- [ ] **T001**. Cart\n- [ ] **T002**: Total\n  - Depends on T001\n",
        "## Open\n- [ ] Cart\n  - **ID:** T001\n- [ ] Total\n  - **ID:** T002\n  - **Blocked by:** T001\n",
        "☐ T001 Cart\n☐ T002 Total [deps: T001]\n",
    ] {
        let all = clean("a.md", text);
        assert_eq!((&*shape(&all), &*all[0].title), ("T001 <> [] T002 <T001> []", "Cart"), "{text}");
    }
    let all = clean("a.md", "- [ ] S3 uploads\n- [ ] S3 downloads\n- [ ] A cart\n");
    assert_eq!(all[0].title, "S3 uploads");
}

#[test]
fn an_open_item_under_a_ticked_one_is_named() {
    assert_problem(&read("a.md", "- [x] Cart\n  - [x] Add\n  - [ ] Remove\n"), Warning, 3, "nobody works on it");
}

#[test]
fn every_dependency_of_a_list_is_read() {
    for (name, value) in [
        ("T", "**Depends on:** T1 (for its API) and T2 (for its data)"),
        ("T", "<b>Depends on:</b> Task T1, T2"),
        ("T", "Dependencies - T1, T2"),
        ("T", "- **Depends on:**\n- T1\n- T2\n- Mind the gap"),
        ("Task ", "**Depends on:** Tasks 1, 2"),
        ("Task ", "**Depends on:** Task 1 and Task 2"),
    ] {
        let all = clean("a.md", &format!("## {name}1: a\n## {name}2: b\n## {name}3: c\n{value}\n"));
        assert_eq!(all[2].depends_on, [all[0].id.clone(), all[1].id.clone()], "{value}");
    }
}

#[test]
fn a_dependency_outside_the_fields_is_named_whatever_the_ids_look_like() {
    for (text, line, words) in [
        ("## Task 1: a\n## Task 2: b\nThis depends on Task 1.\n", 2, "Task-2 seems to wait for Task-1"),
        ("## T1: a\n## T2: b\nDo it after T1.\n", 2, "T2 seems to wait for T1"),
        ("## #1: a\n## #2: b\nIt is blocked by #1.\n", 2, "seems to wait for 1"),
        ("## T1: a\n## T2: b\n**Depends on:** None (but T1 first)\n", 3, "T1 stands in a note"),
        ("## T1: a\n## T2: b\n## Order\n- T2 depends on T1\n", 4, "T2 seems to wait for T1"),
        ("| ID | Title | Deps |\n|-|-|-|\n| T2 | b | T1 |\n\n## T1: a\n## T2: b\n", 3, "T2 seems to wait for T1"),
    ] {
        assert_problem(&read("a.md", text), Warning, line, words);
    }
    clean("a.md", "T2 depends on T1, and T3 needs T2.\n## T1: a\n## T2: b\nDeps: T1\n## T3: c\nDeps: T2\n");
}

#[test]
fn every_path_of_a_list_is_read() {
    for value in [
        "**Files:** `a.py` (edit) and `b.py`",
        "**Files:** a.py (new) b.py (new)",
        "**Files:**\n- Rename: `a.py` → `b.py`",
        "**Files:**\n- Create (for now): `a.py`\n- Rewrite: `b.py`",
        "**Files:**\n**Create:**\n- a.py\n\n**Modify:**\n- b.py",
        "### Files\n#### New\n- a.py\n#### Changed\n- b.py",
        "- **Files:**\n- a.py\n- b.py",
        "**New files:** a.py\n**Modified files:** b.py",
        "Files - a.py, b.py",
        "**Files:**\n- a.py\n- b.py\n\n**Changes:**\n- Round the total down",
    ] {
        assert_eq!(shape(&clean("a.md", &format!("## A-1: a\n{value}\n"))), "A-1 <> [a.py b.py]", "{value}");
    }
    for value in ["**Touches:** src/a.py", "files_hint: [\"a.py\"]"] {
        assert_problem(&read("a.md", format!("## A-1: a\n{value}\n")), Warning, 2, "is not read as a field");
    }
}

#[test]
fn a_table_is_a_backlog_or_is_checked_against_one() {
    let table =
        "| ID | Task | Depends On | Files |\n|--|--|--|--|\n| A-1 | a | — | |\n| **A-2** | b | A-1 | `b.py` |\n";
    assert_eq!(shape(&clean("a.md", table)), "A-1 <> [] A-2 <A-1> [b.py]");
    assert_problem(&read("a.md", format!("{table}\n- [ ] Other\n")), Warning, 3, "A-1 looks like a ticket");
}

#[test]
fn a_file_with_front_matter_is_one_ticket() {
    for title in ["\"Cart: add a total\"", ">-\n  Cart: add\n  a total"] {
        let all = clean("a.md", &format!("---\nid: task-1\ntitle: {title}\n---\n## Description\n## CRITICAL: Mind\n"));
        assert_eq!((&*shape(&all), &*all[0].title), ("task-1 <> []", "Cart: add a total"));
    }
}

#[test]
fn lists_in_json_are_found_or_named() {
    let tasks = r#""tasks": [{"id": 1, "title": "a"}, {"id": 2, "title": "b", "dependencies": [1], "details": "How"}]"#;
    let all = clean("a.json", &format!(r#"{{"main": {{{tasks}, "metadata": {{"created": "today"}}}}}}"#));
    assert_eq!((&*shape(&all), &*all[1].description), ("1 <> [] 2 <1> []", "How"));
    let backlog =
        read("a.json", format!("{{{tasks},\n\"bugs\": [{{\"title\": \"c\"}}],\n\"dependencies\": {{\"1\": [2]}}}}"));
    assert_problem(&backlog, Warning, 2, "\"bugs\" is not read");
    assert_problem(&backlog, Warning, 3, "\"dependencies\" is not read");
}

#[test]
fn what_an_export_holds_only_in_its_text_is_named() {
    let issues = r#"[{"id": "I_a", "number": 1, "title": "a", "body": ""},
        {"id": "I_b", "number": 2, "title": "b", "body": "Depends on #1\n**Files:** `a.py`"}]"#;
    let backlog = read("a.json", issues);
    assert_problem(&backlog, Warning, 2, "2 seems to wait for 1");
    assert_problem(&backlog, Warning, 2, "only in its description");
    let jira = r#"{"key": "A-1", "fields": {"issuelinks": [{"inwardIssue": {"key": "A-0"}}]}}"#;
    assert_problem(&read("a.json", jira), Warning, 1, "fields.issuelinks");
    assert_problem(&read("a.md", "<summary>A-1: a</summary>\n\n## A-2: b\n"), Warning, 1, "looks like a ticket");
}

#[test]
fn a_dependency_after_a_note_is_read_whatever_the_ids_look_like() {
    for (one, two, value) in [
        ("#12", "#13", "#12 (api) and #13 (db)"),
        ("#12", "#13", "12 (api) 13 (db)"),
        ("Task 1", "Task 2", "Task 1 (api) and Task 2"),
        ("Task 1", "Task 2", "Tasks 1 (api) and 2 (db)"),
        ("Task 1", "Task 2", "Task 1 - its api, Task 2"),
        ("api", "set-up", "api (all of it) and set-up"),
    ] {
        let all = clean("a.md", &format!("## {one}: a\n## {two}: b\n## A-3: c\nDepends On: {value}\n"));
        assert_eq!(all[2].depends_on, [all[0].id.clone(), all[1].id.clone()], "{value}");
    }
    for value in ["#12 (and #13)", "Task 1 - then Task 2", "None (but #13 first)"] {
        assert_problem(&read("a.md", format!("## A-3: c\nDepends On: {value}\n")), Warning, 2, "stands in a note");
    }
    clean("a.md", "## A-1: a\n## A-2: b\nDepends On: A-1 (see PR #40) first\n");
}

#[test]
fn a_plain_path_after_one_in_backticks_is_read_or_named() {
    let files = |value| format!("## A-1: a\n**Files:** {value}\n");
    for (value, paths) in [
        ("`a.py` and README.md.", "a.py README.md"),
        ("`a.py` and tests/ (new)", "a.py tests/"),
        ("**`a.py`** b.py and `c.py`", "a.py, b.py, c.py"),
        ("`a.py` (old) → b.py", "a.py b.py"),
        ("`a.py` **new** and its tests", "a.py"),
    ] {
        assert_eq!(clean("a.md", &files(value)), clean("a.md", &files(paths)), "{value}");
    }
    for value in ["`a.py` and Makefile", "`a.py` (new) and Makefile", "`a.py` plus README.md", "`a.py` and src/cart"] {
        assert_problem(&read("a.md", files(value)), Warning, 2, "is read as a note");
    }
}

#[test]
fn every_format_with_fields_can_say_that_a_ticket_changes_tests() {
    for (file, text) in [
        ("a.md", "## A-1: Round\n**Changes Tests:** ANSWER\n"),
        ("a.json", r#"{"id": "A-1", "title": "Round", "changes_tests": ANSWER}"#),
        ("a.csv", "ID,Title,Changes Tests\nA-1,Round,ANSWER\n"),
        ("/repo/.planning/phases/01-a/01-01-PLAN.md", "---\nphase: 01-a\nplan: 1\nchanges_tests: ANSWER\n---\n"),
    ] {
        for answer in [true, false] {
            assert_eq!(clean(file, &text.replace("ANSWER", &answer.to_string()))[0].changes_tests, answer, "{file}");
        }
    }
    assert!(!clean("a.md", "## A-1: Round\n**Changed Tests:** 1 in cart.py\n")[0].changes_tests);
}
