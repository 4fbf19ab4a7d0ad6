//! What stands around and between tickets, and says something about them.

use woodward_proto::Severity::{Error, Warning};

use crate::support::*;

#[test]
fn a_share_of_the_work_is_not_all_of_it() {
    for (status, is_done) in [
        ("80% done", false),
        ("Complete: 50 %", false),
        ("3/5 done", false),
        ("100% done", true),
        ("Done 1/5", true),
        ("Done (80%)", false),
        ("Done (coverage 85%)", true),
    ] {
        assert_eq!(clean("a.md", &format!("## A-1: a\nStatus: {status}\n"))[0].done, is_done, "{status}");
    }
}

#[test]
fn a_heading_gives_its_standing_to_the_tickets_that_have_none() {
    let text = "## Done\n### A-1: a\n### A-2: b\nStatus: open\n## Won't do\n### A-3: c\n## Pinned\n### A-4: d\n";
    let backlog = read("a.md", text);
    assert_problem(&backlog, Warning, 6, "A-3 is left out");
    assert_eq!(joined(tickets(backlog).iter().map(|t| format!("{}={}", t.id, t.done))), "A-1=true A-2=false A-4=false");
}

#[test]
fn a_map_of_dependencies_is_not_the_last_tickets_own() {
    for map in ["- A-2 depends on A-1", "- A-1 -> A-2"] {
        let backlog = read("a.md", format!("## A-1: a\n## A-2: b\n## A-3: c\n## Dependencies\n{map}\n"));
        assert_problem(&backlog, Warning, 4, "which tickets wait for which");
        assert_eq!(shape(&tickets(backlog)), "A-1 <> [] A-2 <> [] A-3 <> []");
    }
    assert_eq!(shape(&clean("a.md", "## A-1: a\n## A-2: b\n## Dependencies\n- A-1\n")), "A-1 <> [] A-2 <A-1> []");
}

#[test]
fn what_is_not_read_but_may_be_meant_gets_a_warning() {
    for (name, text, line, words) in [
        ("a.md", "## A-1: a\n## Add logout\nLet them leave.\n## A-3: c\n", 2, "between tickets"),
        ("a.md", "## Now\n- [ ] Add caching\n## Later\n- Dark mode\n", 4, "no checkbox"),
        ("a.md", "## A-1: a\n## A-2: b\nCan't start until A-1 is finished.\n", 2, "seems to wait for A-1"),
        ("a.csv", "ID,Title,Waiting on\nA-1,a,\nA-2,b,A-1\n", 1, "not read as a field"),
    ] {
        assert_problem(&read(name, text), Warning, line, words);
    }
    clean("a.md", "## A-1: a\n## Phase two\n## A-2: b\n## Notes\nMind the gap.\n## A-3: c\n## Ideas\nSome day.\n");
}

#[test]
fn a_fields_name_on_a_line_of_its_own_needs_no_colon() {
    assert_eq!(shape(&clean("a.md", "## A-1: a\nFiles to change\n- a.py\n")), "A-1 <> [a.py]");
}

#[test]
fn a_list_in_yaml_is_refused_by_name() {
    assert_problem(&read("a.yaml", "- id: A-1\n  title: a\n- id: A-2\n  title: b\n"), Error, 1, "YAML");
}
