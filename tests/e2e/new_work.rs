//! Ids and titles are used again. Other work under one is never taken as done, and finished work is never repeated.

use crate::support::*;

const LENDING: &str = "- [ ] T001 Set the project up\n- [ ] T002 Add the Loan model\n";
const FINES: &str =
    "- [ ] T001 Set the project up\n- [ ] T002 Add the Fine model\n- [ ] T003 Mail a receipt (depends on T002)\n";
const BOTH: [&str; 5] = ["T001", "T002", "002-fines-T001", "002-fines-T002", "002-fines-T003"];

fn features() -> Project {
    quick().file("specs/001-lending/tasks.md", LENDING).file("specs/002-fines/tasks.md", FINES).create()
}

/// Leaves only what a fresh clone has.
fn forget(project: &Project) {
    std::fs::remove_dir_all(project.root.join(".git/woodward")).unwrap();
}

/// A commit as the first release wrote it, with no word of where its ticket came from.
fn land_by_first_release(project: &Project, id: &str, title: &str) {
    project.git().run(&[
        "commit",
        "--quiet",
        "--allow-empty",
        "-m",
        &format!("[{id}] {title}\n\nWoodward-Ticket: {id}"),
    ]);
}

#[test]
fn a_second_feature_counts_from_one_again() {
    for is_fresh in [false, true] {
        let project = features();
        project.woodward(&["run", "specs/001-lending"]).ok();
        if is_fresh {
            forget(&project);
        }

        let checked = project.woodward(&["check", "--json", "specs/002-fines"]).ok().json();
        assert!(items(&checked["tickets"]).iter().all(|ticket| ticket["done"] == false), "{checked}");
        assert_eq!(checked["tickets"][2]["depends_on"], json!(["002-fines-T002"]));
        project.woodward(&["run", "specs/002-fines"]).ok();
        project.git().assert_landed(&BOTH);

        forget(&project);
        project.woodward(&["run", "specs/002-fines", "specs/001-lending"]).ok();
        project.git().assert_landed(&BOTH);
    }
}

#[test]
fn features_run_together_and_stay_done_when_they_are_archived() {
    let project = features();
    project.woodward(&["run", "specs"]).ok();
    project.git().assert_landed(&BOTH);

    project.git().run(&["mv", "specs", "archive"]);
    project.woodward(&["run", "archive"]).ok();
    forget(&project);
    project.woodward(&["run", "archive"]).ok();
    project.git().assert_landed(&BOTH);
}

#[test]
fn a_new_prd_is_new_work_and_without_a_name_it_is_an_error() {
    let prd =
        |branch: &str, title: &str| format!(r#"{{{branch} "userStories": [{{"id": "US-001", "title": "{title}"}}]}}"#);
    let project = quick().file("prd.json", &prd(r#""branchName": "ralph/lending","#, "Lend")).create();
    project.woodward(&["run", "prd.json"]).ok();

    project.write("prd.json", prd(r#""branchName": "ralph/fines","#, "Fine"));
    project.woodward(&["run", "prd.json"]).ok();
    project.git().assert_landed(&["US-001", "fines-US-001"]);

    project.write("prd.json", prd("", "Remind"));
    project.woodward(&["run", "prd.json"]).exits(2).warns("US-001 is the id of a finished ticket");
    assert_eq!(project.woodward(&["check", "--json", "prd.json"]).exits(2).json()["tickets"][0]["done"], false);
    forget(&project);
    project.woodward(&["run", "prd.json"]).exits(2).warns("give it an id of its own");
}

#[test]
fn a_checklist_line_is_new_with_new_details_or_in_another_file() {
    let line = |details: &str| format!("- [ ] Add the tables\n  - A table of {details}\n");
    let project = quick().file("lending/tasks.md", &line("loans")).file("fines/tasks.md", &line("fines")).create();
    let run = |path: &str, commits: usize| {
        project.woodward(&["run", path]).ok();
        assert_eq!(project.git().landed().len(), commits, "after {path}");
    };
    run("lending", 1);
    run("fines", 2);

    project.write("lending/tasks.md", line("members"));
    run("lending", 3);
    forget(&project);
    project.write("lending/tasks.md", line("books") + &line("members") + &line("loans").replace("[ ]", "[x]"));
    run("lending", 4);
    run("fines", 4);
}

#[test]
fn what_the_first_release_landed_stays_done() {
    let project = features();
    project.write("TODO.md", "- [ ] Show the total\n  With two decimals.\n");
    let checked = project.woodward(&["check", "--json", "TODO.md"]).ok().json();
    land_by_first_release(&project, text(&checked["tickets"][0]["id"]), "Show the total");
    land_by_first_release(&project, "T001", "Set the project up");
    land_by_first_release(&project, "T002", "Add the Loan model");
    // It left out the start of a second feature, and ran the rest.
    project.write("specs/002-fines/tasks.md", FINES.replace("Set the project up", "Add the rates"));
    land_by_first_release(&project, "T003", "Mail a receipt (depends on T002)");

    project.woodward(&["run", "TODO.md", "specs"]).ok();
    project.woodward(&["run", "specs/002-fines"]).ok();

    let mut new = project.git().landed().split_off(4);
    new.sort();
    assert_eq!(new, ["002-fines-T001", "002-fines-T002"]);
    assert_eq!(project.row("T003")["status"], "done");
}

#[test]
fn a_ticket_that_a_fresh_clone_found_done_is_undone_by_a_revert() {
    let project = quick().ticket(ticket("A-1")).create();
    project.run().ok();
    forget(&project);
    project.run().ok();

    project.git().run(&["revert", "--no-edit", "HEAD"]);
    project.run().exits(3).prints("which was reverted on main");

    project.woodward(&["retry", "A-1"]).ok();
    project.run().ok();
    assert!(project.git().has("A-1.txt"));
    project.woodward(&["verify"]).ok();
}
