//! What holds a real agent back: the hook, its sandbox and the budget.

use super::{
    Agent, Kind,
    model::{INPUT_TOKENS, Step},
    shell, spent, write,
};
use crate::support::*;

with_both_agents!(m4_a_write_to_the_users_checkout_is_denied, a_token_budget_stops_an_agent_in_the_middle_of_its_stage);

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
