use woodward_proto::Severity::{Error, Warning};

use crate::support::*;

#[test]
fn delimiters_and_lead_lines_change_nothing() {
    let text = "ID|Title|Depends On|Files\nA-1|Cart||\n|||\nA-2|Total|A-1|\"a.py\nb.py\"\n";
    for delimiter in [",", ";", "\t", "|"] {
        for lead in ["", "Sprint report\n\n", "sep=;\n", "Name\n"] {
            let all = clean("a.csv", &format!("{lead}{}", text.replace('|', delimiter)));
            assert_eq!(shape(&all), "A-1 <> [] A-2 <A-1> [a.py b.py]");
        }
    }
}

#[test]
fn a_jira_export_keeps_its_links_and_parents() {
    let text = "Summary,Issue key,Issue id,Parent id,Status,Original Estimate,Inward issue link (Blocks),\
        Inward issue link (Blocks),Outward issue link (Blocks)\n\
        Schema,A-1,101,,Done,,,,\nAPI,A-2,102,104,To Do,5400,,,A-5\nPage,A-3,103,,To Do,,A-1,A-2,\n\
        Epic,A-4,104,,To Do,,,,\nDocs,A-5,105,,To Do,,,,\n";
    let all = clean("jira.csv", text);
    assert_eq!(shape(&all), "A-1 <> [] A-2 <> [] A-3 <A-1 A-2> [] A-4 <A-2> [] A-5 <A-2> []");
    assert_eq!((all[0].done, all[1].effort_minutes), (true, Some(90)));
}

#[test]
fn issue_numbers_serve_as_ids() {
    let all = clean("a.csv", "number,title,state,blocked by\n7,Cart,closed,\n8,Total,open,#7\n");
    assert_eq!(shape(&all), "7 <> [] 8 <7> []");
}

#[test]
fn whatever_is_not_taken_is_named() {
    let backlog =
        read("a.csv", "ID,Title,Issue link (Dependency)\nA-1,\"two\nlines\",\nA-2,b,c,d\nA-3,\"open\nA-4,d,\n");
    assert_problem(&backlog, Warning, 1, "is not read");
    assert_problem(&backlog, Error, 4, "more cells");
    assert_problem(&backlog, Error, 5, "not closed");
    assert_eq!(unaffected(&backlog), "A-1");
    assert_problem(&read("a.csv", "ID,Title,Effort\nA-1,a,2\nTotal,,2\n"), Error, 3, "no title");
    assert_eq!(unaffected(&read("a.csv", "ID,Title,Blocks\nA-1,,A-2\nA-2,b,\nA-3,c,\n")), "A-3");
    assert_problem(&read("a.csv", "a,b\n1,2\n"), Error, 1, "Title or Summary");
}

#[test]
fn a_wider_table_further_down_does_not_hide_the_first() {
    let backlog = read("a.csv", "ID,Title\nA-1,a\n\nID,Title,Files\nA-2,b,b.py\n");
    assert_eq!(unaffected(&backlog), "A-1");
    assert_problem(&backlog, Error, 5, "more cells");
}

#[test]
fn a_parent_is_found_in_any_spelling() {
    for (id, parent) in
        [("12", "#12"), ("#12", "12"), ("A-1", "a-1"), ("A-1", "A-1: Epic"), ("12", "https://example.com/issues/12")]
    {
        let all = clean("a.csv", &format!("Number,Title,Parent\n{id},Epic,\n13,Part,{parent}\n"));
        assert_eq!(shape(&all), format!("{id} <13> [] 13 <> []"), "{parent}");
    }
    // Neither of these is a cycle.
    let all = clean("a.csv", "Number,Title,Parent,Deps\n1,Epic,,#2\n2,b,#1,\n3,c,#1,#1\n");
    assert_eq!(shape(&all), "1 <2> [] 2 <> [] 3 <1> []");
}
