//! What holds a real agent back: the hook, its sandbox and the budget.

use super::{
    Agent, Kind,
    model::{CACHED_TOKENS, INPUT_TOKENS, OUTPUT_TOKENS, SUB_AGENT, Step},
    shell, spent, write,
};
use crate::support::*;

with_both_agents!(
    m4_a_write_to_the_users_checkout_is_denied,
    a_token_budget_stops_an_agent_in_the_middle_of_its_stage,
    with_no_coordinator_an_agent_stops_at_its_share
);

fn cart(agent: &Agent) -> Setup {
    quick().settings(&agent.serving("default")).ticket(ticket("A-1").paths(&["cart.txt"]))
}

fn m4_a_write_to_the_users_checkout_is_denied(agent: Agent) {
    let project = cart(&agent).create();
    let theirs = project.root.join("stray.txt");
    let by_shell = shell(format!("echo stray >'{}'", theirs.display()));
    agent.model.script("Backend", [write(theirs.display(), "stray"), by_shell, write("cart.txt", "total")]);

    project.run().ok();

    let denial = if agent.kind == Kind::Claude { "outside your worktree" } else { "Permission denied" };
    assert_contains(agent.model.result_of("Backend", 0), denial);
    assert_contains(agent.model.result_of("Backend", 1), "Permission denied");
    assert!(!theirs.exists());
    assert_eq!(project.git().files_of("A-1"), ["cart.txt"]);
}

#[test]
fn the_hooks_denials_reach_the_model_and_a_grant_lifts_one() {
    let Some(agent) = Agent::new(Kind::Claude) else { return };
    let project = cart(&agent).settings("protected = ['Makefile']").create();
    let ask = |path| Step::Call("scope_request", json!({"paths": [path], "reason": "It holds the total."}));
    let steps = [
        (write("tax.txt", "early"), "tax.txt is outside this ticket's scope"),
        (ask("Makefile"), "protected"),
        (write("Makefile", "all:"), "Makefile is outside this ticket's scope"),
        (ask("tax.txt"), "Accepted"),
        (write("tax.txt", "granted"), "created"),
        (shell("touch ran && git add -A"), "must name each file"),
        (shell("git push . HEAD:refs/heads/pushed"), "new branch"),
        (shell("git add tax.txt && git status --short"), "A  tax.txt"),
    ];
    agent.model.script("Backend", steps.iter().map(|(step, _)| step.clone()));

    project.run().ok();

    for (index, (_, result)) in steps.iter().enumerate() {
        assert_contains(agent.model.result_of("Backend", index), result);
    }
    assert_eq!(project.git().files_of("A-1"), ["tax.txt"]);
    assert_eq!(project.git().run(&["branch", "--list", "pushed"]), "");
    let log = project.log();
    assert_contains(&log.only(event("PROTOCOL_VIOLATION").with("violation_id", "DRIFT-002"))["details"], "git add -A");
    log.assert_none(event("REWORK_REQUESTED"));
}

#[test]
fn an_unscoped_add_by_codex_is_recorded() {
    let Some(agent) = Agent::new(Kind::Codex) else { return };
    let project = cart(&agent).create();
    agent.model.script("Backend", [shell("echo total >cart.txt; git add .; true")]);

    project.run().ok();

    let log = project.log();
    assert_contains(&log.only(event("PROTOCOL_VIOLATION").with("violation_id", "DRIFT-002"))["details"], "git add .");
}

#[test]
fn claude_stops_within_one_request_of_its_budget() {
    let Some(agent) = Agent::new(Kind::Claude) else { return };
    let project = cart(&agent).settings("budget.ticket_usd = 0.01").create();
    agent.model.script("Backend", vec![shell("echo more >>cart.txt"); 40]);

    project.run().exits(3);

    let (cost, requests) = (spent(&project.log(), "cost_usd"), agent.model.request_count() as f64);
    assert!(cost >= 0.01 && cost - cost / requests < 0.01, "{requests} requests cost ${cost}");
    project.woodward(&["why", "A-1"]).ok().prints("budget");
    assert_eq!(project.row("A-1")["reworks"], 0);
}

fn a_token_budget_stops_an_agent_in_the_middle_of_its_stage(agent: Agent) {
    let project = cart(&agent).settings("budget.ticket_tokens = 2500").create();
    // The stage never ends by itself.
    agent.model.script("Backend", vec![shell("echo more >>cart.txt"); 6].into_iter().chain([Step::Silence]));

    project.run().exits(3);

    assert!(spent(&project.log(), "input_tokens") >= 3.0 * INPUT_TOKENS as f64);
    project.woodward(&["why", "A-1"]).ok().prints("of 2500 tokens");
    project.woodward(&["diff", "A-1"]).ok().prints("+more");
}

#[test]
fn what_a_cancelled_claude_spent_is_counted_and_its_shell_ends() {
    let Some(agent) = Agent::new(Kind::Claude) else { return };
    let project = cart(&agent).create();
    agent.model.script("Backend", [shell(r#". "$E2E_SCRATCH/library.sh"; gate working"#)]);
    let run = project.start(&["run"]);
    project.wait_at("working");

    project.woodward(&["cancel", "A-1"]).ok();
    run.finish().ok();

    project.wait_for_no_processes();
    let log = project.log();
    assert_eq!(spent(&log, "input_tokens"), INPUT_TOKENS as f64);
    assert!(spent(&log, "cost_usd") > 0.0);
}

/// A shell command that waits at the gate.
fn gate(name: &str) -> Step {
    shell(format!(r#"until [ -e "$E2E_SCRATCH/gates/{name}.open" ]; do sleep 0.05; done"#))
}

/// Requests that take as long as a real model's, and never come to an end.
fn endless() -> impl Iterator<Item = Step> {
    std::iter::repeat_n(shell("echo more >>cart.txt; sleep 1"), 20).chain([Step::Silence])
}

fn with_no_coordinator_an_agent_stops_at_its_share(agent: Agent) {
    let project = cart(&agent).settings("budget.total_tokens = 2500").create();
    agent.model.script("Backend", [gate("alone")].into_iter().chain(endless()));
    let run = project.start(&["run"]);
    wait_until("the first request", || agent.model.request_count() == 1);

    run.kill();
    project.release("alone");
    project.wait_for_no_processes();

    project.run().exits(3).says("of 2500 tokens");
    assert_eq!((agent.model.request_count(), spent(&project.log(), "input_tokens")), (3, 3000.0));
}

#[test]
fn a_claude_that_is_killed_before_it_reports_is_charged_its_share() {
    for kills_worker in [true, false] {
        let Some(agent) = Agent::new(Kind::Claude) else { return };
        let project = cart(&agent).settings("budget.total_usd = 2").create();
        agent.model.script("Backend", [shell("true"), Step::Silence]);
        let run = project.start(&["run"]);
        wait_until("the second request", || agent.model.request_count() == 2);

        if kills_worker {
            project.workers()[0].kill();
        } else {
            let is_claude = |line: &str| line.starts_with(agent.program.to_str().unwrap());
            let (pid, _) = project.scratch.processes().into_iter().find(|(_, line)| is_claude(line)).unwrap();
            rustix::process::kill_process(pid, Signal::KILL).unwrap();
        }

        run.finish().exits(3).says("may have spent").says("$2.00 of $2.00");
        assert_eq!(agent.model.request_count(), 2);
    }
}

#[test]
fn codexs_sub_agents_are_counted_and_its_cached_input_is_cheap() {
    let Some(agent) = Agent::new(Kind::Codex) else { return };
    let project = cart(&agent).create();
    agent.model.script("Backend", [shell("true"), Step::Delegate, gate("helped"), write("cart.txt", "total")]);
    agent.model.script(SUB_AGENT, [shell("true"), shell("true")]);
    let run = project.start(&["run"]);
    wait_until("the sub-agent's last request", || agent.model.requests(SUB_AGENT).len() == 3);
    project.release("helped");
    run.finish().ok();

    let (log, requests) = (project.log(), agent.model.request_count() as f64);
    assert_eq!(spent(&log, "input_tokens"), requests * INPUT_TOKENS as f64);
    let each = (INPUT_TOKENS - CACHED_TOKENS + CACHED_TOKENS / 10 + OUTPUT_TOKENS * 10) as f64 / 1e6;
    assert!((spent(&log, "cost_usd") - requests * each).abs() < 1e-9, "{requests} requests");
}

#[test]
fn a_sub_agent_is_stopped_at_the_budget_while_codex_prints_nothing() {
    let Some(agent) = Agent::new(Kind::Codex) else { return };
    let project = cart(&agent).settings("budget.ticket_tokens = 4000").create();
    agent.model.script("Backend", [Step::Delegate, Step::Silence]);
    agent.model.script(SUB_AGENT, endless());

    project.run().exits(3).says("4400 of 4000 tokens");

    assert_eq!(agent.model.requests(SUB_AGENT).len(), 3);
}
