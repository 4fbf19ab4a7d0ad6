use woodward_backlog::{Backlog, Entry, limits::*};
use woodward_proto::{Severity::Error, Ticket, TicketId};

use crate::support::*;

#[test]
fn a_file_past_the_limit_is_refused() {
    assert_problem(&read("a.md", vec![0; MAX_FILE_BYTES + 1]), Error, 1, "larger than 64 MiB");
}

#[test]
fn an_oversized_ticket_holds_back_what_it_blocks() {
    let text = format!("## A-1: a\nBlocks: A-2\n{}\n## A-2: b\n## A-3: c\n", "x".repeat(MAX_TICKET_BYTES + 1));
    let backlog = read("a.md", text);
    assert_problem(&backlog, Error, 1, "larger than 256 KiB");
    assert_eq!(unaffected(&backlog), "A-3");
}

#[test]
fn a_long_title_is_kept_in_the_description() {
    let title = "é".repeat(MAX_TITLE_BYTES);
    let all = clean("a.md", &format!("## A-1: {title}\n"));
    assert!(all[0].title.len() < title.len());
    assert_eq!(all[0].description, title);
}

#[test]
fn deep_nesting_is_refused() {
    for depth in [MAX_NESTING + 2, 100_000] {
        let text = format!(r#"{{"id": "A-1", "title": "a", "x": {}{}}}"#, "[".repeat(depth), "]".repeat(depth));
        assert_problem(&read("a.json", text), Error, 1, "nested more than 32");
    }
    assert_problem(&read("a.csv", "ID,Title,Parent\nA-1,a,A-2\nA-2,b,A-1\n"), Error, 2, "circle");
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let id = |number: usize| TicketId::parse(&format!("A-{number}")).unwrap();
    let entry = |number: usize| {
        let depends_on = number.checked_sub(1).map(id).into_iter().collect();
        Entry::new(Ticket { depends_on, ..Ticket::new(id(number), "t") }, "a".into(), number + 1)
    };
    let mut backlog = Backlog::from((0..20_000).map(entry).collect::<Vec<_>>());
    backlog.validate(&[]);
    assert_eq!((backlog.problems.len(), backlog.plan().critical_path.len()), (0, 20_000));
}

#[test]
fn a_flood_of_problems_is_cut_short() {
    let backlog = read("a.json", format!("[{}1]", "1,".repeat(MAX_PROBLEMS + 50)));
    assert_eq!(backlog.problems.len(), MAX_PROBLEMS + 1);
    assert_problem(&backlog, Error, 1, "the rest are not listed");
}

#[test]
fn too_many_headings_are_refused_before_any_is_read_as_a_ticket() {
    let backlog = unvalidated("a.md", format!("# Shop: all\n{}", "## A-1: a\n".repeat(MAX_TICKETS + 10)));
    assert_problem(&backlog, Error, MAX_TICKETS + 2, "more than 200000 tickets");
    assert_eq!((backlog.entries.len(), backlog.problems.len()), (0, 1));
}

#[test]
fn too_many_inherited_dependencies_are_refused() {
    // The first 19 children are too large to take anything in, which spares reading a million ids. They count even so.
    let (blockers, long) = ("a,".repeat(MAX_INHERITED / 20 + 1), "x".repeat(MAX_TICKET_BYTES));
    let children: String = (1..20).map(|n| format!(",A-{n},a,P-1,{long}\n")).collect();
    let text = format!("Deps,ID,Title,Parent,Description\n\"{blockers}\",P-1,p,,\n{children},B-1,b,P-1,\n");
    let backlog = unvalidated("a.csv", text);
    assert_problem(&backlog, Error, 22, "more than 1000000 dependencies");
    assert!(!unaffected(&backlog).contains("B-1"));
}
