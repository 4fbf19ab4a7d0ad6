//! Workers outlive their coordinator, and a person's commands still reach them.

use crate::support::*;

/// The coordinator was killed while the agents of both tickets were at work.
fn abandoned() -> Project {
    let slow = "if once $WOODWARD_TICKET; then put $WOODWARD_TICKET.half kept; gate $WOODWARD_TICKET; fi; behave";
    let project = quick().tickets(&["A-1", "B-1"]).implementer("*", slow).create();
    let run = project.start(&["run"]);
    project.wait_at("A-1");
    project.wait_at("B-1");
    run.kill();
    project
}

#[test]
fn stop_now_ends_the_workers_keeps_their_work_and_charges_nothing() {
    let project = abandoned();

    project.woodward(&["stop"]).ok().warns("woodward stop --now");
    assert_eq!(project.workers().len(), 2);
    project.woodward(&["stop", "--now"]).ok().prints("2 workers");
    project.wait_for_no_processes();
    project.run().ok();

    assert_eq!(project.git().files_of("A-1"), ["A-1.half", "A-1.txt"]);
    assert_eq!(project.log().count(event("RETRY_SCHEDULED")), 0);
}

#[test]
fn status_gives_the_pids_and_cancel_ends_only_its_own_worker() {
    let project = abandoned();
    let other = project.implementer("B-1");

    let status = project.woodward(&["status", "--json"]).ok();
    assert_eq!(status.stderr, "", "an index that a kill left behind is no news");
    assert!(items(&status.json()["workers"]).iter().any(|worker| worker["pid"] == other.pid.as_raw_pid()));
    project.woodward(&["cancel", "A-1"]).ok();
    assert_eq!(project.workers().into_iter().map(|worker| worker.id).collect::<Vec<_>>(), [other.id]);
    project.release("B-1");
    project.run().ok();

    assert_eq!(project.git().landed(), ["B-1"]);
    project.woodward(&["diff", "A-1"]).ok().prints("+kept");
}

#[test]
fn a_ticket_of_an_emptied_backlog_file_runs_once_a_person_says_so() {
    let project = quick().tickets(&["A-1"]).create();
    project.woodward(&["add"]).ok();
    project.git().commit("backlog.md", "\n");

    project.run().exits(3).prints("it was deleted from backlog.md");
    project.woodward(&["retry", "A-1"]).ok();
    project.run().ok();

    assert_eq!(project.git().landed(), ["A-1"]);
}

#[test]
fn a_low_limit_on_open_files_bounds_the_workers_and_fails_none() {
    let ids: Vec<_> = (1..=20).map(|number| format!("A-{number}")).collect();
    let project = quick().settings("checks = []").tickets(&ids).create();
    let mut run = project.scratch.command("sh");
    run.current_dir(&project.root).args(["-c", r#"ulimit -n 64; exec "$0" run"#, env!("CARGO_BIN_EXE_woodward")]);

    Running::start(&project.scratch, &mut run).finish().ok();

    assert_eq!(project.log().count(event("RETRY_SCHEDULED")), 0);
}
