//! Backlogs that people wrote for other tools.

use std::{fs, path::Path};

use crate::support::*;

on_both_carriers!(the_mended_backlog_lands_62_commits_in_order);

fn check(backlog: &Path) -> Output {
    sdlc().create().woodward(&["check", "--json", backlog.to_str().unwrap()])
}

fn errors(report: &Value) -> Vec<&Value> {
    items(&report["problems"]).iter().filter(|problem| problem["severity"] == "error").collect()
}

fn find<'a>(report: &'a Value, id: &str) -> &'a Value {
    items(&report["tickets"]).iter().find(|ticket| ticket["id"] == id).expect(id)
}

#[test]
fn both_faults_are_reported_together() {
    let Some(backlog) = real_backlog("saas-markdown") else { return };

    let report = check(&backlog).exits(2).json();

    let [duplicate, unknown] = ["FF-FE002-003", "FF-BE003-003"]
        .map(|id| *errors(&report).iter().find(|problem| text(&problem["message"]).contains(id)).expect(id));
    assert_eq!(errors(&report).len(), 2);
    assert_contains(duplicate, "client-management.md");
    assert_contains(duplicate, "ui-design-system.md");
    assert!(text(&unknown["file"]).ends_with("project-milestone.md"));
    assert_eq!(unknown["line"], 166);
    assert!(items(&report["tickets"]).len() >= 61);

    sdlc()
        .create()
        .woodward(&["check", backlog.to_str().unwrap()])
        .exits(2)
        .says("client-management.md:67")
        .says("ui-design-system.md:66")
        .says("project-milestone.md:166");
}

#[test]
fn top_level_headings_are_tickets_but_the_title_is_not() {
    let Some(backlog) = real_backlog("l3-markdown") else { return };

    let report = check(&backlog).ok().json();

    assert_eq!(items(&report["tickets"]).len(), 12);
    assert_eq!(find(&report, "TASK-VIB-010")["depends_on"], json!(["TASK-VIB-008", "TASK-VIB-009"]));
}

#[test]
fn only_unfinished_json_tickets_are_worked_on() {
    let Some(backlog) = real_backlog("json-tickets") else { return };
    let report = check(&backlog).ok().json();
    let open: Vec<_> = items(&report["tickets"]).iter().filter(|t| t["done"] == false).map(|t| &t["id"]).collect();
    assert_eq!(items(&report["tickets"]).len(), 12);
    assert_eq!(open, ["TASK-VIB-010", "TASK-VIB-012"]);

    let project = quick().create();
    project.woodward(&["run", backlog.to_str().unwrap()]).ok();

    project.git().assert_landed(&["TASK-VIB-010", "TASK-VIB-012"]);
}

fn the_mended_backlog_lands_62_commits_in_order(carrier: Carrier) {
    let Some(backlog) = real_backlog("saas-markdown") else { return };
    // Agents that forget their memory entry and agents that write it must get along in one file.
    let project = sdlc().over(carrier).file(".gitignore", ".env\n").implementer("*-003", "edit_files; report").create();
    for file in fs::read_dir(backlog).unwrap().map(Result::unwrap) {
        let (name, original) = (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap());
        let mended = match name.as_str() {
            "ui-design-system.md" => original.replace("## FF-FE002-003", "## FF-FE002-903"),
            _ => original.replace("FF-BE003-003", "FF-FE003-003"),
        };
        project.write(&format!("../mended/{name}"), mended);
    }
    let report = project.woodward(&["check", "--json", "../mended"]).ok().json();

    // This ticket names `.env`, which git ignores.
    project.woodward(&["run", "../mended"]).exits(3).prints(".env cannot land");
    project.woodward(&["approve", "FF-BE008-001"]).ok();
    let run = project.start(&["run", "../mended"]);
    let git = project.git();
    // The deadline of one wait is too short for the whole backlog on a loaded machine.
    for count in (10..62).step_by(10) {
        wait_until(format!("{count} commits"), || git.landed().len() >= count || !run.output().stdout.is_empty());
    }
    run.finish().ok();

    let landed = git.landed();
    assert_eq!((landed.len(), items(&report["tickets"]).len()), (62, 62));
    assert_eq!(git.run(&["rev-list", "--count", "HEAD"]), "63");
    let place = |id: &Value| landed.iter().position(|landed| landed == id).unwrap_or_else(|| panic!("{id} is missing"));
    for ticket in items(&report["tickets"]) {
        for dependency in items(&ticket["depends_on"]) {
            assert!(place(dependency) < place(&ticket["id"]), "{} landed before {dependency}", ticket["id"]);
        }
        let id = text(&ticket["id"]);
        let entry = git.memory_entry(id);
        assert!(id.ends_with("-003") || entry.matches(id).count() == 2, "{id} has another's fields:\n{entry}");
    }
    assert!(git.has("app/api/auth/[...nextauth].ts") && !git.has(".env"));
    project.log().assert_none(event("REWORK_REQUESTED"));
    git.assert_tidy();
}
