use std::fs;

use woodward_backlog::Backlog;
use woodward_proto::Severity;

use crate::support::*;

/// Reads `path` of a project whose `.planning` has these files, each with this front matter.
fn project(path: &str, files: &[(&str, &str)]) -> Backlog {
    let root = tempfile::tempdir().unwrap();
    for (name, front) in files {
        let file = root.path().join(".planning").join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, format!("---\n{front}\n---\n- [ ] No ticket\n")).unwrap();
    }
    read_under(root.path(), &[path])
}

#[track_caller]
fn order(backlog: Backlog) -> String {
    assert_eq!(backlog.problems, []);
    shape(&tickets(backlog)).replace(" []", "")
}

const PLAN: &str = "/repo/.planning/phases/01-a/01-01-PLAN.md";

#[test]
fn phases_go_in_numeric_order_and_waves_count_without_depends_on() {
    let files = [
        ("phases/10-c/10-01-PLAN.md", ""),
        ("phases/2.10-b/2.10-01-PLAN.md", ""),
        ("phases/2.9-b/2.9-01-PLAN.md", ""),
        ("phases/2.9-b/2.9-01-SUMMARY.md", ""),
        ("phases/2-a/2-01-PLAN.md", "wave: 1"),
        ("phases/2-a/2-02-PLAN.md", "wave: 1"),
        ("phases/2-a/2-03-PLAN.md", "wave: 2"),
        ("phases/2-a/2-04-PLAN.md", "wave: 2\ndepends_on: [2]"),
        ("quick/fix-it/PLAN.md", ""),
        ("ROADMAP.md", ""),
    ];
    assert_eq!(
        order(project(".planning", &files)),
        "2-01 <> 2-02 <> 2-03 <2-01 2-02> 2-04 <2-02> 2.9-01 <2-01 2-02 2-03 2-04> \
         2.10-01 <2.9-01 2-01 2-02 2-03 2-04> 10-01 <2.10-01> fix-it <>"
    );
}

#[test]
fn every_spelling_of_a_dependency_is_understood() {
    for (written, expected) in [
        ("[14.10-02]", "14.10-02"),
        ("\"14.10-02\"", "14.10-02"),
        ("\n  - 14.10-2 (the cart)", "14.10-02"),
        ("[14.10-02-PLAN.md]", "14.10-02"),
        ("14.10-01, 14.10-02", "14.10-01 14.10-02"),
        ("[Phase 14.10]", "14.10-01 14.10-02"),
        ("[14.10]", "14.10-01 14.10-02"),
        ("[14.10-cart]", "14.10-01 14.10-02"),
        ("none", ""),
    ] {
        let front = format!("depends_on: {written}");
        let cart = [("phases/14.10-cart/14.10-01-PLAN.md", ""), ("phases/14.10-cart/14.10-02-PLAN.md", "")];
        let found = order(project(".planning", &[cart[0], cart[1], ("quick/7-q/7-PLAN.md", &front)]));
        assert!(found.ends_with(&format!(" 7 <{expected}>")), "{written}: {found}");
    }
}

#[test]
fn an_archived_plan_keeps_its_id_and_comes_first() {
    let files = [
        ("phases/01-new/01-01-PLAN.md", ""),
        ("phases/01-new/01-02-PLAN.md", "depends_on: [01-01]"),
        ("milestones/v1.0-phases/01-old/01-01-PLAN.md", ""),
    ];
    assert_eq!(order(project(".planning", &files)), "01-01 <> 01-new-01-01 <01-01> 01-02 <01-new-01-01 01-01>");
}

#[test]
fn a_plan_named_alone_knows_which_of_its_dependencies_are_finished() {
    let files = [("phases/01-a/01-01-SUMMARY.md", ""), ("phases/01-a/01-03-PLAN.md", "depends_on:\n- 1\n- 2")];
    let backlog = project(".planning/phases/01-a/01-03-PLAN.md", &files);
    assert_problem(&backlog, Severity::Error, 4, "01-03 depends on 01-02, which does not exist");
    assert_eq!(backlog.problems.len(), 1);
}

#[test]
fn prose_and_loose_yaml_are_read_with_a_warning() {
    let text = "---\nfiles_modified:\n  - src/a.ts (new)\n  - Makefile\n  - whatever the linter touches\n  - ~/.zshrc\n\
        must_haves:\n  artifacts:\n    - path: src/a.ts\n      contains: \"prisma\\.user\"\n      also_contains: 1.10\n---\n";
    let backlog = read(PLAN, text);
    for (line, words) in [(5, "is no path"), (6, "outside the repository"), (10, "taken as written")] {
        assert_problem(&backlog, Severity::Warning, line, words);
    }
    let ticket = &tickets(backlog)[0];
    assert_eq!(joined(&ticket.paths), "src/a.ts Makefile");
    assert_eq!(ticket.expects[0].contains, ["prisma\\.user", "1.10"]);
}

#[test]
fn only_commands_that_a_plan_gives_as_such_are_run() {
    let text = "---\nfiles_modified: [web/a.ts]\nautonomous: false\n---\n<task type=\"auto\"><name>One</name><verify>\n\
        <automated>cd /home/author/shop/web && ls /home/author/shop/web/a.ts /home/author/shop2</automated>\n\
        <automated>MISSING: no test yet</automated>\n1. Run `npm test` twice\nNever call `npm publish` here.\n</verify></task>\n\
        <task type=\"checkpoint:human-action\"><name>Two</name><verify>`npm publish` works</verify></task>\n";
    let ticket = &tickets(read(PLAN, text))[0];
    assert_eq!(ticket.verify, ["cd ./web && ls ./web/a.ts /home/author/shop2"]);
    assert_eq!((&ticket.probes[..], &ticket.checkpoints[..]), (&["npm test".to_owned()][..], &["Two".to_owned()][..]));
}

#[test]
fn front_matter_that_would_explode_is_refused() {
    let aliases: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(8))).collect();
    for front in [format!("a0: &a0 x\n{aliases}"), format!("a: {}{}\n", "[".repeat(100), "]".repeat(100))] {
        let backlog = read(PLAN, format!("---\n{front}---\n"));
        assert!(backlog.has_errors() && backlog.unaffected().is_empty(), "{:?}", backlog.problems);
    }
}

#[test]
fn a_request_with_a_misspelt_constraint_or_a_wrong_value_says_where() {
    let head = r#"{"requestId": "R", "agentType": "generator", "task": {"type": "t", "documentType": "A.md"},"#;
    let misspelt = read("r.json", format!("{head}\n\"constraints\": {{\"maxLenght\": 5}}}}"));
    assert_problem(&misspelt, Severity::Warning, 1, "did you mean maxLength?");
    assert_eq!(shape(&tickets(misspelt)), "R <> [docs/A.md]");
    let wrong = read("r.json", format!("{head}\n\"constraints\": {{\"style\": \"loud\"}}}}"));
    assert_problem(&wrong, Severity::Error, 2, "`formal`");
}
