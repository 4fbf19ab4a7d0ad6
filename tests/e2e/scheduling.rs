//! The order of work, and what the merge queue does with it.

use crate::support::*;

#[test]
fn priority_passes_down_to_dependencies_and_then_the_longer_chain_goes_first() {
    let project = quick()
        .settings("max_workers = 1")
        .ticket(ticket("ALONE-1"))
        .ticket(ticket("CHAIN-1"))
        .ticket(ticket("CHAIN-2").field("Priority", "P3").after("CHAIN-1"))
        .ticket(ticket("BASE-1").field("Priority", "low"))
        .ticket(ticket("URGENT-1").field("Priority", "critical").after("BASE-1"))
        .create();

    project.run().ok();

    assert_eq!(project.git().landed(), ["BASE-1", "URGENT-1", "CHAIN-1", "ALONE-1", "CHAIN-2"]);
}

#[test]
fn a_slow_ticket_holds_up_only_those_that_need_its_resource() {
    let project = quick()
        .ticket(ticket("SLOW-1").field("Priority", "P0").field("Resources", "database"))
        .ticket(ticket("RIVAL-1").field("Resources", "database"))
        .ticket(ticket("FAST-1"))
        .ticket(ticket("FAST-2").after("FAST-1"))
        .implementer("SLOW-1", "gate slow; behave")
        .create();

    let run = project.start(&["run"]);
    project.wait_for_status("FAST-2", "done");
    project.woodward(&["why", "RIVAL-1"]).ok().prints("SLOW-1").prints("database");
    project.release("slow");
    run.finish().ok();

    assert_eq!(project.git().landed(), ["FAST-1", "FAST-2", "SLOW-1", "RIVAL-1"]);
}

#[test]
fn changelog_entries_of_concurrent_tickets_all_arrive_whole() {
    let script =
        r#"printf '\n## %s\n- Added a thing\n- By %s\n' $WOODWARD_TICKET $WOODWARD_TICKET >>CHANGELOG.md; edit"#;
    let ids = ["A-1", "A-2", "A-3", "A-4"];
    let setup = quick().file("CHANGELOG.md", "# Changes\n").implementer("*", script);
    let project = ids.iter().fold(setup, |setup, id| setup.ticket(ticket(id).paths(&[&format!("{id}/")]))).create();

    project.run().ok();

    for id in ids {
        assert_contains(project.read("CHANGELOG.md"), &format!("## {id}\n- Added a thing\n- By {id}\n"));
    }
    project.log().assert_none(event("REWORK_REQUESTED"));
}

#[test]
fn a_target_that_fails_by_itself_charges_nobody_and_can_be_mended() {
    let project = quick().check("test -e MEND-1.txt").ticket(ticket("A-1")).create();

    project.run().exits(3);
    assert_eq!(project.row("A-1")["status"], "blocked");
    project.write("mend.md", ticket("MEND-1").to_string());
    project.woodward(&["run", "mend.md"]).ok();

    project.log().only(event("TARGET_BROKEN"));
    assert_eq!(project.row("A-1")["reworks"], 0);
    assert_eq!(project.git().landed(), ["MEND-1", "A-1"]);
}

#[test]
fn a_missing_input_stops_a_ticket_before_any_agent_starts() {
    let project = sdlc().ticket(ticket("A-1").field("Inputs", "docs/spec.md")).create();

    project.run().exits(3);

    project.woodward(&["why", "A-1"]).ok().prints("docs/spec.md");
    assert_eq!(project.note("agents"), "");
}
