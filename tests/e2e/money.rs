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

/// Notes each request, as a provider's bill would, and makes the next until it is stopped.
fn spend_for_ever() -> String {
    format!("while echo request | note bill; do {SPEND}; sleep 0.5; done")
}

#[test]
fn with_no_coordinator_each_worker_stops_its_agent_at_its_share() {
    for budget in ["total_usd = 4", "total_tokens = 4000"] {
        let setup = quick().settings(&format!("budget.{budget}")).tickets(&["A-1", "A-2"]);
        let project = setup.implementer("*", &format!("gate $WOODWARD_TICKET; edit; {}", spend_for_ever())).create();
        let run = project.start(&["run"]);
        project.wait_at("A-1");
        project.wait_at("A-2");

        run.kill();
        project.release("A-1");
        project.release("A-2");
        project.wait_for_no_processes();

        let requests = project.note("bill").lines().count();
        assert!((3..=4 + 2).contains(&requests), "{requests} requests");
        project.run().exits(3).says("budget");
        assert!(project.note("bill").lines().count() <= 4 + 2);
        project.log().assert_none(event("RETRY_SCHEDULED"));
    }
}

#[test]
fn what_a_killed_worker_may_have_spent_counts_if_its_agent_costs_anything() {
    for (script, cost, code) in [(SPEND, 5.0, 3), ("true", 0.0, 0)] {
        let script = format!("if once start; then {script}; gate working; fi; behave");
        let setup = quick().settings("budget.ticket_usd = 5\nbudget.total_usd = 50").tickets(&["A-1"]);
        let project = setup.implementer("A-1", &script).create();
        let run = project.start(&["run"]);
        project.wait_at("working");
        wait_until("the first report", || cost == 0.0 || project.board()["cost_usd"] == 1.0);

        project.implementer("A-1").kill();

        let output = run.finish().exits(code);
        assert_eq!(output.stderr.contains("$4.00, which its agent may have spent"), cost > 0.0, "{output}");
        assert_eq!(project.board()["cost_usd"], cost);
    }
}

#[test]
fn a_budget_too_small_for_the_backlog_is_not_spread_over_all_of_it() {
    let ids: Vec<_> = (1..=30).map(|number| format!("A-{number}")).collect();
    let setup = quick().settings("max_workers = 30\nbudget.total_usd = 12").tickets(&ids);
    let project = setup.implementer("*", &format!("{SPEND}; sleep 0.3; {PAID}")).create();

    project.run().exits(3).says("budget");

    let landed = project.log().count(event("TICKET_LANDED"));
    assert!(landed >= 4, "{landed} landed");
    assert!(project.board()["cost_usd"].as_f64().unwrap() <= 12.0 + 4.0);
    assert_eq!(project.row("A-30")["state"], "READY");
}

#[test]
fn a_budget_that_may_not_see_an_agents_spending_is_said_so_before_the_start() {
    let project = quick().settings("budget.total_usd = 1").tickets(&["A-1"]).create();

    project.woodward(&["doctor", "--quick"]).says("cannot see its spending");
    let said = project.run().ok().warns("cannot see its spending").stderr;

    assert!(said.find("cannot see") < said.find("started"), "{said}");
}

#[test]
fn a_closed_terminal_stops_the_agents_and_saves_their_work() {
    const IN_A_TERMINAL: &str = "import os, pty, select, signal, sys
pid, terminal = pty.fork()
if pid == 0:
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    os.execvp('woodward', ['woodward', 'run'])
while not os.path.exists(sys.argv[1]):
    if select.select([terminal], [], [], 0.05)[0]:
        os.read(terminal, 65536)
os.close(terminal)
os.kill(pid, signal.SIGHUP)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))";
    let Some(python) = tool("venv/bin/python") else { return };
    for format in ["text", "json"] {
        let script = "if once start; then put half.txt kept; gate working; fi; behave";
        let project = quick().tickets(&["A-1"]).implementer("A-1", script).create();
        let mut terminal = project.scratch.command(&python);
        terminal.current_dir(&project.root).env("TERM", "xterm").env("WOODWARD_LOG_FORMAT", format);
        terminal.args(["-c", IN_A_TERMINAL]).arg(project.scratch.join("gates/working.reached"));

        Running::start(&project.scratch, &mut terminal).finish().exits(3);

        project.wait_for_no_processes();
        project.woodward(&["diff", "A-1"]).ok().prints("+kept");
        project.run().ok();
        project.log().assert_none(event("RETRY_SCHEDULED"));
    }
}

#[test]
fn under_nohup_a_hang_up_changes_nothing() {
    let project = quick().tickets(&["A-1"]).implementer("A-1", "gate working; behave").create();
    let mut nohup = project.scratch.command("nohup");
    let run = Running::start(&project.scratch, nohup.current_dir(&project.root).args(["woodward", "run"]));
    project.wait_at("working");

    run.signal(Signal::HUP);
    project.release("working");

    assert!(!run.finish().ok().stderr.contains("Stopping"));
    project.git().assert_landed(&["A-1"]);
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
