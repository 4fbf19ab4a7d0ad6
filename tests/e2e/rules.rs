//! Only a person loosens the rules of a run, whatever git does to the checkout.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

const WAITS: &str = "only after `woodward reload`";

#[track_caller]
fn wait_for_words(server: &Running, words: &str) {
    wait_until(format!("the coordinator to say {words:?}"), || server.output().stderr.contains(words));
}

fn add(project: &Project, id: &str) -> Output {
    project.write("../next.md", ticket(id).to_string());
    project.woodward(&["add", "../next.md"]).ok()
}

/// On main, a check refuses `A-1.txt`. The branch `older` has no such check.
fn stricter_than_older(setup: Setup) -> Project {
    let project = setup.settings("target = 'main'").create();
    project.git().run(&["branch", "older"]);
    let strict = project.read("woodward.toml").replace("\"sh check.sh\"", "\"sh check.sh\", \"test ! -e A-1.txt\"");
    project.git().commit("woodward.toml", &strict);
    project
}

#[test]
fn a_switch_during_a_run_drops_no_check() {
    let project = stricter_than_older(quick().tickets(&["A-1"]).implementer("A-1", "gate working; behave"));
    let run = project.start(&["run"]);
    project.wait_at("working");
    project.git().run(&["switch", "--quiet", "older"]);
    project.woodward(&["status"]).ok();
    project.release("working");

    run.finish().exits(3);
    project.log().assert_none(event("TICKET_LANDED"));
    project.woodward(&["reload"]).ok().prints("nothing has changed").warns("the settings on main count");
}

#[test]
fn a_run_that_starts_on_another_branch_has_the_targets_checks() {
    let project = stricter_than_older(quick().tickets(&["A-1"]));
    project.git().run(&["switch", "--quiet", "older"]);

    project.run().exits(3).warns("the settings on main count");
    project.log().assert_none(event("TICKET_LANDED"));
}

#[test]
fn a_branch_from_before_woodward_loses_neither_the_settings_nor_the_log() {
    let project = quick().settings("state_dir = '../state'").tickets(&["A-1"]).create();
    project.run().ok();
    project.git().run(&["switch", "--quiet", "--orphan", "pages"]);

    assert_eq!(project.row("A-1")["status"], "done");
    add(&project, "A-2");
    project.run().ok();
    project.git().run(&["switch", "--quiet", "main"]);
    project.git().assert_landed(&["A-1", "A-2"]);
}

#[test]
fn with_untracked_settings_the_targets_workflow_prompt_backlog_and_program_count() {
    let flow = |stage| {
        format!(
            "name = 'own'\nstage = [{{ name = '{stage}', author.task = 'implement' }}, {{ name = 'COMMIT', land = true }}]"
        )
    };
    let program = "#!/bin/sh\ncat >prompt.txt\ncat \"${0%/*}/word\" >word.txt\n";
    let project = sdlc()
        .settings("target = 'main'\nworkflow = 'own'\nagents.default.command = ['./tools/agent']")
        .tickets(&["A-1"])
        .file(".woodward/workflows/own.toml", &flow("MAINS"))
        .file(".woodward/prompts/Backend.md", "The prompt of main.")
        .file("tools/agent", program)
        .file("tools/word", "main")
        .create();
    let git = project.git();
    fs::set_permissions(project.root.join("tools/agent"), fs::Permissions::from_mode(0o755)).unwrap();
    git.run(&["rm", "--quiet", "--cached", "woodward.toml"]);
    git.run(&["commit", "--quiet", "--all", "-m", "Leave the settings untracked"]);
    git.run(&["switch", "--quiet", "--create", "other"]);
    git.commit(".woodward/workflows/own.toml", &flow("OTHERS"));
    git.commit(".woodward/prompts/Backend.md", "The prompt of another branch.");
    git.commit("backlog.md", &ticket("B-1").to_string());
    git.commit("tools/word", "other");

    project.run().ok();

    git.run(&["switch", "--quiet", "main"]);
    git.assert_landed(&["A-1"]);
    assert!(project.log().states("A-1").contains(&"MAINS"));
    assert_contains(git.file("prompt.txt"), "The prompt of main.");
    assert_eq!(git.file("word.txt"), "main");
}

#[test]
fn a_tighter_edit_applies_at_once_and_a_stash_takes_nothing_back() {
    let project = quick().create();
    let server = project.serve();
    let strict = format!("autonomy = 'L2'\nbudget.total_usd = 5.0\n{}", project.read("woodward.toml"));
    project.write("woodward.toml", strict);
    project.woodward(&["status"]).ok();
    project.git().run(&["stash", "--quiet"]);

    add(&project, "A-1");
    let is_settled = |row: &Value| row["status"] == "needs_human" || row["status"] == "done";
    assert_eq!(wait_for_some("A-1 to settle", || Some(project.row("A-1")).filter(is_settled))["status"], "needs_human");
    wait_for_words(&server, "autonomy: L3 → L2");
    wait_for_words(&server, &format!("autonomy, budget.total_usd applies {WAITS}"));

    project.woodward(&["reload"]).ok().prints("autonomy: L2 → L3").prints("budget.total_usd: 5 → none");
    project.log().only(event("RULE_CHANGED").with("setting", "autonomy").with("to", "L3"));
    add(&project, "A-2");
    project.wait_for_status("A-2", "done");
}

#[test]
fn an_edited_workflow_or_prompt_waits_for_reload() {
    let flow = "name = 'own'\nstage = [{ name = 'WORK', author.task = 'implement' }, { name = 'COMMIT', land = true, approval = true }]";
    let project = sdlc().settings("workflow = 'own'").file(".woodward/workflows/own.toml", flow).create();
    let _server = project.serve();
    project.write(".woodward/workflows/own.toml", flow.replace(", approval = true", ""));
    project.write(".woodward/prompts/Backend.md", "Be quick.");

    add(&project, "A-1").prints("woodward reload");
    project.wait_for_status("A-1", "needs_human");
    project.woodward(&["reload"]).ok().prints("workflows.own: version").prints("prompts.Backend: none → version");
    add(&project, "A-2");
    project.wait_for_status("A-2", "done");
}

#[test]
fn a_change_between_runs_is_logged_and_printed_without_its_secrets() {
    let project = quick().settings("budget.ticket_usd = 2.0").tickets(&["A-1"]).create();
    project.run().ok();
    let settings = project.read("woodward.toml");

    project.write("woodward.toml", settings.replace("2.0", "3.0"));
    project.run().ok().warns("budget.ticket_usd: 2 → 3");

    project.write("woodward.toml", settings.replace("[agents.default]", "[agents.default]\nenv.KEY = 'hunter2'"));
    project
        .woodward(&["reload"])
        .ok()
        .prints("budget.ticket_usd: 3 → 2")
        .prints("agents.default")
        .prints("no coordinator");
    assert_lacks(project.woodward(&["export"]).ok().stdout, "hunter2");
}

#[test]
fn reload_is_refused_under_a_worker_and_for_faulty_settings() {
    let reload = format!("'{}' reload 2>&1 | note reload; behave", env!("CARGO_BIN_EXE_woodward"));
    let project = quick().tickets(&["A-1"]).implementer("A-1", &reload).create();
    let _server = project.serve();
    project.wait_for_status("A-1", "done");
    assert_contains(project.note("reload"), "only a person");

    project.write("woodward.toml", "checks = []\n");
    project.woodward(&["reload"]).exits(2).warns("the earlier settings stay in force").warns("names no agent");
    project.log().assert_none(event("RULES_RELOADED"));
}

#[test]
fn a_stop_on_the_target_holds_while_the_checkout_is_elsewhere() {
    let project = quick().settings("target = 'main'").tickets(&["A-1"]).create();
    project.git().run(&["branch", "older"]);
    project.git().commit(".github/guardian/STOP_ALL", "STOP\n");
    project.git().run(&["switch", "--quiet", "older"]);

    project.run().exits(3).prints("STOP_ALL says STOP");

    assert_eq!(project.note("agents"), "");
}
