//! A ticket that is deleted from its file before it starts waits for a person.

use crate::support::*;

#[test]
fn a_deleted_ticket_waits_until_it_is_back_or_a_person_decides() {
    let project = quick().tickets(&["A-1", "A-2", "A-3", "A-4"]).create();
    project.woodward(&["add"]).ok();
    project.write("backlog.md", ticket("A-1").to_string());

    project.run().exits(3).prints("deleted from backlog.md").prints("woodward cancel A-2");
    project.git().assert_landed(&["A-1"]);

    project.woodward(&["cancel", "A-2"]).ok();
    project.woodward(&["retry", "A-3"]).ok();
    project.write("backlog.md", ticket("A-4").to_string());
    project.run().ok();
    project.git().assert_landed(&["A-1", "A-3", "A-4"]);
}

#[test]
fn a_deletion_during_a_run_holds_from_the_moment_it_is_saved() {
    let setup = quick().ticket(ticket("A-1")).ticket(ticket("A-2").after("A-1"));
    let project = setup.implementer("A-1", "gate working; behave").create();
    // A stash of something else holds the whole backlog too.
    project.write("README.md", "A draft\n");
    project.git().run(&["stash", "--quiet"]);
    let run = project.start(&["run"]);
    project.wait_at("working");

    project.git().commit("backlog.md", "# Nothing is left\n");
    project.release("working");

    run.finish().exits(3).prints("deleted from backlog.md");
    project.git().assert_landed(&["A-1"]);
}

#[test]
fn a_switch_or_a_stash_deletes_nothing() {
    let habits: [&[&str]; 3] = [&["switch", "--quiet", "older"], &["stash", "--quiet"], &["stash", "--quiet", "-u"]];
    for (habit, file) in habits.into_iter().zip(["backlog.md", "backlog.md", "new.md"]) {
        let project = quick().ticket(ticket("A-1")).implementer("A-1", "gate working; behave").create();
        project.git().run(&["branch", "older"]);
        let second = ticket("A-2").after("A-1");
        project.write(file, format!("{}{second}", ticket("A-1")));
        if habit[0] == "switch" {
            project.git().run(&["commit", "--quiet", "--all", "-m", "Plan more"]);
        }
        let run = project.start(&["run", file]);
        project.wait_at("working");

        project.git().run(habit);
        project.release("working");

        run.finish().ok();
        project.log().only(event("TICKET_LANDED").of("A-2"));
        project.log().assert_none(event("TICKET_HELD").with("hold", json!({"kind": "deleted"})));
    }
}
