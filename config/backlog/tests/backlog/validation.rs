use woodward_proto::Severity::Error;

use crate::support::*;

#[test]
fn all_faults_are_reported_together_and_the_rest_can_go_on() {
    let text = "## A-1: a\n## A-1: again\n## A-2: b\nDeps: A-1\n## A-3: c\nDeps: BE-10\n## A-4: d\nDeps: A-5\n\
        ## A-5: e\nDeps: A-4\n## A-6: f\nDeps: A-6\n## FE-10: g\n## FE-11: h\nDeps: FE-10\n## A-7: i\nDeps: A-2\n";
    let backlog = read("a.md", text);
    assert_problem(&backlog, Error, 2, "A-1 is defined twice, at a.md:1 and a.md:2");
    assert_problem(&backlog, Error, 6, "BE-10, which does not exist (did you mean FE-10?)");
    assert_problem(&backlog, Error, 7, "A-4 -> A-5 -> A-4");
    assert_problem(&backlog, Error, 11, "A-6 -> A-6");
    assert_eq!((backlog.problems.len(), unaffected(&backlog).as_str()), (4, "FE-10 FE-11"));
}

#[test]
fn the_log_supplies_dependencies_and_can_close_a_cycle() {
    let known = clean("a.md", "## A-1: a\n## A-2: b\nDeps: A-1\n");
    let mut new = unvalidated("b.md", "## A-3: c\nDeps: A-2\n");
    new.validate(&known);
    assert_eq!(new.problems, []);
    let mut edit = unvalidated("b.md", "## A-1: a\nDeps: A-2\n");
    edit.validate(&known);
    assert_problem(&edit, Error, 1, "A-1 -> A-2 -> A-1");
}

#[test]
fn only_open_tickets_are_held_back_by_a_cancelled_one() {
    let text =
        "## A-1: a\nStatus: deferred\nBlocks: A-3\n## A-2: b\nDeps: A-1\n## A-3: c\n## A-4: d\nStatus: done\nDeps: A-1";
    let backlog = read("a.md", text);
    assert_problem(&backlog, Error, 5, "A-2 depends on A-1, which is cancelled or deferred");
    assert_problem(&backlog, Error, 6, "A-3 depends on A-1, which is cancelled or deferred");
    assert_eq!(unaffected(&backlog), "A-4");
}

#[test]
fn work_goes_by_inherited_priority_then_chain_then_age() {
    let text = "ID,Title,Priority,Effort,Deps,Status\nold,t,,1h,\nyoung,t,,1h,\nhead,t,,1h,gone\ntail,t,,3h,head\n\
        base,t,P3,10m,\nurgent,t,P0,10m,base\ngone,t,,9h,,done\n";
    let plan = read("a.csv", text).plan();
    assert_eq!(joined(&plan.order), "base urgent head tail old young");
    assert_eq!((joined(&plan.critical_path).as_str(), plan.critical_minutes), ("head tail", 240));
}
