//! One coordinator at a time, and a second `run` goes on where the first stopped.

use crate::support::*;

on_both_carriers!(
    of_two_coordinators_one_runs_and_the_other_names_it,
    a_run_after_ctrl_c_repeats_nothing_that_landed,
    a_run_after_kill_9_takes_up_the_running_agent,
);

fn chain(carrier: Carrier, middle: &str) -> Project {
    quick()
        .over(carrier)
        .ticket(ticket("A-1"))
        .ticket(ticket("A-2").after("A-1"))
        .ticket(ticket("A-3").after("A-2"))
        .implementer("A-2", middle)
        .create()
}

fn of_two_coordinators_one_runs_and_the_other_names_it(carrier: Carrier) {
    let project = chain(carrier, "gate middle; behave");

    let (mut winner, mut loser) = (project.start(&["run"]), project.start(&["run"]));
    wait_until("one of them to give way", || winner.has_ended() || loser.has_ended());
    if winner.has_ended() {
        (winner, loser) = (loser, winner);
    }
    loser.finish().exits(1).warns(&winner.pid().to_string());
    project.release("middle");
    winner.finish().ok();

    project.log().only(event("COORDINATOR_STARTED"));
    assert_eq!(project.git().landed(), ["A-1", "A-2", "A-3"]);
}

fn a_run_after_ctrl_c_repeats_nothing_that_landed(carrier: Carrier) {
    let project = chain(carrier, "if once half; then put half.txt kept; gate middle; fi; behave");
    let run = project.start(&["run"]);
    project.wait_at("middle");
    let first_commit = project.git().commit_of("A-1");

    run.signal(Signal::INT);
    run.finish().exits(3).says("woodward run");

    project.wait_for_no_processes();
    assert_eq!(project.git().landed(), ["A-1"]);

    project.run().ok();

    assert_eq!(project.git().landed(), ["A-1", "A-2", "A-3"]);
    assert_eq!(project.git().commit_of("A-1"), first_commit);
    assert_eq!(project.packets("A-1", "Backend").len(), 1);
    assert_eq!(project.git().files_of("A-2"), ["A-2.txt", "half.txt"]);
    assert_eq!(project.row("A-2")["reworks"], 0);
    project.git().assert_tidy();
}

fn a_run_after_kill_9_takes_up_the_running_agent(carrier: Carrier) {
    let project = chain(carrier, "gate middle; behave");
    let run = project.start(&["run"]);
    project.wait_at("middle");

    run.kill();
    project.release("middle");
    project.run().ok();

    assert_eq!(project.git().landed(), ["A-1", "A-2", "A-3"]);
    assert_eq!(project.note("agents").lines().count(), 3);
}

#[test]
fn a_finished_backlog_is_not_run_again_even_without_the_log() {
    let project = chain(Carrier::Socket, "behave");
    project.run().ok();
    let tip = project.git().tip();

    project.run().ok();
    std::fs::remove_dir_all(project.root.join(".git/woodward")).unwrap();
    project.run().ok();

    assert_eq!(project.git().tip(), tip);
    assert_eq!(project.note("agents").lines().count(), 3);
    assert_eq!(project.row("A-3")["commit"], tip);
}

#[test]
fn commands_that_read_never_make_a_starting_coordinator_fail() {
    let project = chain(Carrier::Socket, "behave");
    project.woodward(&["add", "backlog.md"]).ok();

    for _ in 0..5 {
        let mut run = project.start(&["run"]);
        while !run.has_ended() {
            for reader in [["status", "--json"], ["log", "--json"]].map(|args| project.start(&args)) {
                reader.finish().ok();
            }
        }
        run.finish().ok();
    }

    assert_eq!(project.git().landed(), ["A-1", "A-2", "A-3"]);
}

#[test]
fn notify_hears_of_a_ticket_that_needs_a_person_once_and_of_each_end() {
    let project = quick()
        .settings(r#"notify = 'cat >>"$E2E_SCRATCH/notes/news"; exit 4'"#)
        .ticket(ticket("A-1"))
        .implementer("A-1", "true")
        .create();

    project.run().exits(3).warns("`notify` command failed");
    project.run().exits(3);

    let news = Log::parse(&project.note("news"));
    assert_eq!(news.only(event("NEEDS_HUMAN").of("A-1"))["ticket"]["status"], "needs_human");
    assert_eq!(news.count(event("RUN_ENDED").with("project", "shop")), 2);
}
