//! Public backlogs that were written for other tools. They are not part of this repository.

use woodward_backlog::Backlog;
use woodward_proto::Severity::Error;

use crate::support::*;

fn real_backlog(name: &str) -> Option<Backlog> {
    Some(read_under(&woodward_test_support::real_backlog(name)?, &[""]))
}

#[test]
fn both_faults_of_the_saas_backlog_are_found() {
    let Some(backlog) = real_backlog("saas-markdown") else { return };
    assert_problem(&backlog, Error, 66, "client-management.md:67 and ui-design-system.md:66");
    assert_problem(&backlog, Error, 166, "FF-BE003-003, which does not exist (did you mean FF-FE003-003?)");
    assert_eq!(backlog.problems.len(), 2, "{:#?}", backlog.problems);
    let all = tickets(backlog);
    assert_eq!(all.len(), 62);
    assert!(all.iter().all(|ticket| !ticket.paths.is_empty() && !ticket.criteria.is_empty()));
    assert!(shape(&all).contains("app/api/auth/[...nextauth].ts"));
}

#[test]
fn the_same_tickets_read_alike_in_markdown_and_json() {
    let Some((markdown, json)) = real_backlog("l3-markdown").zip(real_backlog("json-tickets")) else { return };
    assert_eq!((&markdown.problems, &json.problems), (&vec![], &vec![]));
    let (markdown, json) = (tickets(markdown), tickets(json));
    assert_eq!(markdown.len(), 12);
    assert_eq!(joined(&markdown[9].depends_on), "TASK-VIB-008 TASK-VIB-009");
    assert_eq!(shape(&markdown), shape(&json));
    assert_eq!(joined(json.iter().filter(|ticket| !ticket.done).map(|ticket| &ticket.id)), "TASK-VIB-010 TASK-VIB-012");
}

#[test]
fn real_plans_get_no_false_warning() {
    // Six plans enter their author's checkout, and one file is prose.
    for (name, count, warnings) in [("gsd-megazord", 36, 0), ("gsd-godot", 25, 7)] {
        let Some(backlog) = real_backlog(name) else { return };
        assert_eq!((backlog.entries.len(), backlog.problems.len()), (count, warnings), "{name}");
    }
}
