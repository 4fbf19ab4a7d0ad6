//! Budgets, and agents that are allowed little. The scenarios about providers are in `real_agents`.

use crate::support::*;

/// Each agent reports one dollar and 1,000 tokens with its result.
const PAID: &str = r#"edit; report '"usage": {"input_tokens": 900, "output_tokens": 100, "cost_usd": 1.0}'"#;
/// Reports a dollar, and goes on working.
const SPEND: &str = r#"send PROGRESS_UPDATE '"usage": {"input_tokens": 900, "output_tokens": 100, "cost_usd": 1.0}'"#;

#[test]
fn m2_a_ticket_over_its_budget_is_stopped_and_others_go_on() {
    let greedy = format!("if once start; then put half.txt kept; {SPEND}; {SPEND}; {SPEND}; gate never; fi; behave");
    let setup = quick().settings("budget.ticket_usd = 2.5").tickets(&["A-1", "B-1"]);
    let project = setup.implementer("A-1", &greedy).implementer("B-1", PAID).create();

    project.run().exits(3).prints("A-1");
    project.wait_for_no_processes();
    project.run().exits(3);

    let row = project.row("A-1");
    assert_eq!([&row["status"], &row["cost_usd"], &row["reworks"]], [&json!("needs_human"), &json!(3.0), &json!(0)]);
    project.woodward(&["why", "A-1"]).ok().prints("$3.00").prints("$2.50").prints("woodward retry A-1");
    assert_eq!(project.packets("A-1", "Backend").len(), 1);
    project.git().assert_landed(&["B-1"]);

    project.woodward(&["retry", "A-1"]).ok();
    project.run().ok();
    assert_eq!(project.git().files_of("A-1"), ["A-1.txt", "half.txt"]);
}

#[test]
fn m2_a_spent_total_ends_running_workers_and_survives_a_crash() {
    let project = quick()
        .settings("max_workers = 2\nbudget.total_usd = 1.5")
        .tickets(&["A-1", "A-2", "A-3"])
        .implementer("*", &format!("gate $WOODWARD_TICKET; edit; {SPEND}; gate never"))
        .create();
    let run = project.start(&["run"]);
    project.wait_at("A-2");
    project.release("A-1");
    wait_until("the first dollar", || project.board()["cost_usd"] == 1.0);

    run.kill();
    project.release("A-2");
    project.run().exits(3).says("$2.00").says("$1.50");

    project.wait_for_no_processes();
    project.run().exits(3);
    assert_eq!(project.note("agents").lines().count(), 2, "nothing new starts");
    project.woodward(&["budget"]).ok().prints("$2.00").prints("$1.50");
    for id in ["A-1", "A-2", "A-3"] {
        assert_eq!([&project.row(id)["status"], &project.row(id)["reworks"]], [&json!("blocked"), &json!(0)]);
    }
}

#[test]
fn m2_a_raised_or_reset_budget_lets_the_work_go_on() {
    let setup = quick().settings("max_workers = 1\nbudget.total_tokens = 500").implementer("*", PAID);
    let project = setup.tickets(&["A-1", "A-2", "A-3"]).create();
    let _server = project.serve();
    let agents_when_blocked = |landed, blocked| {
        project.wait_for_status(landed, "done");
        assert_contains(&project.wait_for_status(blocked, "blocked")["reason"], "budget");
        project.note("agents").lines().count()
    };

    assert_eq!(agents_when_blocked("A-1", "A-2"), 1, "work that was paid for still lands");
    project.git().commit("woodward.toml", &project.read("woodward.toml").replace("tokens = 500", "tokens = 1500"));
    project.woodward(&["reload"]).ok();
    assert_eq!(agents_when_blocked("A-2", "A-3"), 2);
    project.woodward(&["budget", "reset"]).ok();

    project.wait_for_status("A-3", "done");
    assert_eq!(project.board()["cost_usd"], 3.0);
}

#[test]
fn m5_an_agent_that_cannot_run_git_still_lands() {
    let only_edits = r#"mkdir "$E2E_SCRATCH/notes/bin"
        for tool in awk cat grep mkdir mv rm; do ln -s "$(command -v $tool)" "$E2E_SCRATCH/notes/bin/"; done
        PATH=$E2E_SCRATCH/notes/bin; hash -r
        command -v git woodward | note found
        mv old.txt moved.txt; rm doomed.txt; append README.md more; behave"#;
    let setup = sdlc().file("old.txt", "old\n").file("doomed.txt", "doomed\n").ticket(ticket("A-1"));
    let project = setup.implementer("A-1", only_edits).create();

    project.run().ok();

    assert_eq!(project.note("found"), "");
    let changed = [MEMORY_BANK, "A-1.txt", "README.md", "doomed.txt", "moved.txt", "old.txt"];
    assert_eq!(project.git().files_of("A-1"), changed);
    assert_eq!(project.row("A-1")["reworks"], 0);
}
