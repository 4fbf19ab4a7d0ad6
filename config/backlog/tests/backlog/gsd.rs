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

#[test]
fn every_command_of_an_automated_check_is_a_gate_or_a_note() {
    for (written, gates, note) in [
        ("MISSING=0; exit $MISSING", "MISSING=0; exit $MISSING", ""),
        ("None_left.sh", "None_left.sh", ""),
        ("Manual.sh", "Manual.sh", ""),
        ("Manuals/check", "Manuals/check", ""),
        ("MISSING—no test yet", "", "no test yet"),
        ("Manually, in a browser", "", "in a browser"),
        ("N/A.", "", "N/A"),
        ("\n```sh\nmake a\n```\n```Bash\nmake b\n```\n", "make a make b", ""),
        ("\n```sh\nmake a\n```\n```python\ncheck()\n```\n", "make a", "check()"),
        ("\n```sh\nmake a\n```\nand look at it\n", "make a", "look at it"),
    ] {
        let ticket = &clean(PLAN, &format!("<task><verify><automated>{written}</automated></verify></task>"))[0];
        let notes = joined(&ticket.review_notes);
        assert_eq!(joined(&ticket.verify), gates);
        assert!(notes.contains(note) && notes.is_empty() == note.is_empty(), "{written}: {notes}");
    }
}

#[test]
fn front_matter_is_found_below_other_lines_or_is_named() {
    let keys = "depends_on: [00-01]\nfiles_modified: [a.py]\n";
    for above in ["\n", " \n\n ", "<!-- a\n---\nb -->\n", "# A plan\n\n"] {
        let backlog = read(PLAN, format!("{above}---\n{keys}---\n"));
        assert_problem(&backlog, Severity::Error, above.matches('\n').count() + 2, "00-01, which does not exist");
        assert_eq!(shape(&tickets(backlog)), "01-01 <00-01> [a.py]", "{above}");
    }
    assert_eq!(shape(&clean("a.md", "\n---\nphase: 1\nplan: 2\nfiles_modified: [a.py]\n---\n")), "1-2 <> [a.py]");
    assert_problem(&read(PLAN, format!("\n---\n{keys}")), Severity::Error, 1, "has no end");
    for (text, line) in [(format!("{keys}---\n"), 1), (format!("```\n---\n{keys}---\n```\n"), 3)] {
        assert_problem(&read(PLAN, text), Severity::Warning, line, "outside the front matter");
    }
    clean(PLAN, "# A plan\n\n---\nNote: prose\n\n---\n**Depends on:** none\n");
}

/// A quick task with this front matter, beside two phases.
fn after_two_phases(front: &str) -> Backlog {
    let names = ["phases/01-a/01-01-PLAN.md", "phases/01-a/01-02-PLAN.md", "phases/02-b/02-01-PLAN.md"];
    project(".planning", &[(names[0], ""), (names[1], ""), (names[2], ""), ("quick/q/PLAN.md", front)])
}

#[test]
fn every_plan_of_a_list_is_awaited() {
    for written in [
        "01-01 (types), 01-02 (api), 02-01",
        "01-01 (types (all), mostly) and 01-02 & 02-01",
        "01-01; 01-02+02-01",
        "[01-01 01-02 02-01]",
        "Plans 01-01 and 01-02, and Phase 2",
        "Phases 1 and 2",
        "[../01-a/, ..\\02-b\\02-01-PLAN.md]",
        "[01-01]\ndepends_on: [01-02]\nDependencies: [02-01]",
    ] {
        let found = order(after_two_phases(&format!("depends_on: {written}")));
        assert!(found.ends_with(" q <01-01 01-02 02-01>"), "{written}: {found}");
    }
}

#[test]
fn a_plan_that_is_not_awaited_is_named() {
    for (written, severity, words) in [
        ("01-01 (and 01-02)", Severity::Warning, "01-02 stands in a note"),
        ("01-01 (see 01-01 and 01-02)", Severity::Warning, "01-02 stands in a note"),
        ("none (but 01-02)", Severity::Warning, "01-02 stands in a note"),
        ("01-01 to 02-01", Severity::Error, "cannot tell"),
        ("01-01/01-02", Severity::Error, "cannot tell"),
        (&"x".repeat(129), Severity::Error, "cannot be read"),
    ] {
        let backlog = after_two_phases(&format!("depends_on: {written}"));
        assert_problem(&backlog, severity, 2, words);
        assert_eq!(unaffected(&backlog).ends_with('q'), severity == Severity::Warning, "{written}");
    }
}

#[test]
fn a_key_in_another_spelling_is_read_or_named() {
    let plan = |from, to| {
        let text = "---\ndepends_on: [00-01]\nfiles_modified: [a.py]\nautonomous: false\n\
            must_haves: {artifacts: [{path: a.py, max_lines: 9}]}\n---\n";
        unvalidated(PLAN, text.replace(from, to))
    };
    for (proper, written, warnings) in [
        ("depends_on", "Depends_On", 0),
        ("depends_on", "dependencies", 0),
        ("files_modified", "files", 0),
        ("must_haves", "mustHaves", 0),
        ("depends_on", "depend_on", 1),
        ("files_modified", "files_modifed", 1),
        ("autonomous", "autonomus", 1),
        ("artifacts", "artefacts", 1),
        ("max_lines", "max_line", 1),
    ] {
        let backlog = plan(proper, written);
        assert_eq!(backlog.problems.len(), warnings, "{written}: {:?}", backlog.problems);
        assert_eq!(backlog.entries, plan(proper, proper).entries, "{written}");
    }
    for written in ["requires", "blocks", "verify", "files_created"] {
        assert_problem(&plan("depends_on", written), Severity::Warning, 2, "is not read");
    }
}

#[test]
fn a_plan_with_another_name_is_read_or_named() {
    let beside = |name: &str| {
        let files = [("phases/01-a/01-01-PLAN.md", ""), (&*format!("phases/01-a/{name}"), "depends_on: [1]")];
        project(".planning", &files)
    };
    for name in ["01-02-plan.md", "01-02-PLAN.MD"] {
        assert_eq!(beside(name).entries[1].ticket, beside("01-02-PLAN.md").entries[1].ticket);
    }
    for name in ["plan.md", "PLAN-02.md", "01-02-PLAN-v2.md", "01-02-PLAN.markdown"] {
        assert_problem(&beside(name), Severity::Warning, 1, "this file is not read");
    }
    assert_eq!(order(beside("01-PLAN-CHECK.md")), "01-01 <>");
    assert!(beside("01-01-summary.md").entries[0].ticket.done);
}

#[test]
fn only_its_own_summary_finishes_a_dependency() {
    let (plan, old) = ("phases/01-b/01-02-PLAN.md", "milestones/v1.0-phases/01-a/01-01");
    let alone = |summary: &str| {
        let open = [format!("{old}-PLAN.md"), "phases/01-b/01-01-PLAN.md".to_owned()];
        let files = [(&*open[0], ""), (&*open[1], ""), (summary, ""), (plan, "depends_on: [01-01]")];
        project(&format!(".planning/{plan}"), &files)
    };
    let backlog = alone(&format!("{old}-SUMMARY.md"));
    assert_problem(&backlog, Severity::Warning, 2, "finished namesake");
    assert_eq!(shape(&tickets(backlog)), "01-02 <01-01> []");
    assert_eq!(order(alone("phases/01-b/01-01-SUMMARY.md")), "01-02 <>");
}
