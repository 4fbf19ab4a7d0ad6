//! Every process that an agent starts is ended with it, and no other is ever touched.

use std::{fs, os::unix::process::CommandExt};

use crate::support::*;

/// Starts three children that are hard to end, and waits until each runs.
const BROOD: &str = r#"
    child='trap "" TERM HUP INT; : >"$0"; exec sleep 9001'
    born=$E2E_SCRATCH/gates/$WOODWARD_WORKER
    sh -c "$child" "$born.deaf" &
    setsid sh -c "$child" "$born.session" &
    (setsid env -i E2E_SCRATCH="$E2E_SCRATCH" sh -c "$child" "$born.daemon" </dev/null >/dev/null 2>&1 &)
    until [ -e "$born.deaf" ] && [ -e "$born.session" ] && [ -e "$born.daemon" ]; do sleep 0.05; done"#;

fn brood(project: &Project) -> Vec<String> {
    project.processes_like("sleep 9001")
}

fn implementers_end() -> Pattern {
    event("WORKER_TERMINATED").with("pool_role", "Backend")
}

#[test]
fn p1_no_child_outlives_a_finish_or_a_cancel() {
    let script = format!("{BROOD}; gate $WOODWARD_TICKET; behave");
    let project = quick().tickets(&["FINISH-1", "CANCEL-1"]).implementer("*", &script).create();
    let _server = project.serve();
    project.wait_at("FINISH-1");
    project.wait_at("CANCEL-1");
    assert_eq!(brood(&project).len(), 6);

    project.release("FINISH-1");
    project.wait_for(implementers_end().of("FINISH-1"));
    assert_eq!(brood(&project).len(), 3, "the other agent's children are left alone");
    project.woodward(&["cancel", "CANCEL-1"]).ok();
    project.wait_for(implementers_end().of("CANCEL-1"));

    assert_eq!(brood(&project), [""; 0]);
}

#[test]
fn p1_no_child_outlives_a_timeout() {
    let script = format!("if once start; then {BROOD}; gate never; fi; behave");
    let setup = quick().settings("retry_backoff = '1ms'").ticket(ticket("A-1"));
    let project = setup.implementer("A-1", &script).create();
    let limited = project.read("woodward.toml").replace("[agents.default]\n", "[agents.default]\ntimeout = '4s'\n");
    project.git().commit("woodward.toml", &limited);

    project.run().ok();

    assert!(project.has_reached("never"));
    assert_eq!(brood(&project), [""; 0]);
    assert_contains(&project.log().first(event("RETRY_SCHEDULED"))["reason"], "4s");
    assert_eq!(project.row("A-1")["reworks"], 0);
}

/// No test can make the system hand a pid out again, so the dead worker's record is given the bystander's.
#[test]
fn p2_a_namesake_with_a_reused_pid_is_never_touched() {
    let project = quick().ticket(ticket("A-1")).implementer("A-1", "edit; gate never").create();
    let _run = project.start(&["run"]);
    project.wait_at("never");
    let worker = project.implementer("A-1");
    project.scratch.kill_everything();
    let namesake =
        |name: &str| Running::start(&project.scratch, project.scratch.command("sleep").arg0(name).arg("9002"));
    let mut bystanders = [namesake(&worker.id), namesake("woodward")];
    let mut identity: Value = serde_json::from_slice(&fs::read(worker.dir.process()).unwrap()).unwrap();
    identity["pid"] = bystanders[0].pid().into();
    fs::write(worker.dir.process(), identity.to_string()).unwrap();

    project.woodward(&["cancel", "A-1"]).ok();
    project.run().ok();

    project.log().only(implementers_end());
    assert!(!bystanders.iter_mut().any(Running::has_ended));
}

#[test]
fn p3_an_agent_that_reports_and_never_exits_is_reaped_and_counts() {
    let project = quick().ticket(ticket("A-1")).implementer("A-1", "edit; report; exec sleep 9001").create();

    project.run().ok();

    assert_eq!(project.note("agents").lines().count(), 1);
    assert_eq!(brood(&project), [""; 0]);
    project.git().assert_landed(&["A-1"]);
}

#[test]
fn p4_a_silent_agent_is_retried_unless_it_keeps_editing() {
    let busy = r#": >"$E2E_SCRATCH/gates/idle.open"
        until [ -e "$E2E_SCRATCH/gates/busy.open" ]; do echo line >>draft.txt; sleep 0.2; done"#;
    let project = quick()
        .settings("retry_backoff = '1ms'\nhealth = { sweep_every = '200ms', orphan_after = '3s', orphan_grace = '2s' }")
        .tickets(&["BUSY-1", "IDLE-1"])
        .implementer("BUSY-1", busy)
        .implementer("IDLE-1", "if once start; then gate idle; echo Starting; exec sleep 9001; fi; behave")
        .create();

    // BUSY-1 has been silent for longer than IDLE-1 by the time that one is ended.
    let run = project.start(&["run"]);
    project.wait_for_status("IDLE-1", "done");
    project.release("busy");
    run.finish().ok();

    let log = project.log();
    let found = event("HEALTH_CHECK_FAILED").with("check", "orphan");
    log.assert_order([found, event("WORKER_FENCED"), event("RETRY_SCHEDULED")].map(|pattern| pattern.of("IDLE-1")));
    log.first(event("STALL_WARNING").of("IDLE-1"));
    log.assert_none(event("WORKER_FENCED").of("BUSY-1"));
    assert_eq!(project.packets("BUSY-1", "Backend").len(), 1);
    assert_eq!(project.row("IDLE-1")["reworks"], 0);
    assert_eq!(brood(&project), [""; 0]);
}

/// No sweep comes within the test's time, so only noticing the death itself can requeue the ticket.
#[test]
fn p5_a_killed_worker_takes_its_agent_along_and_is_replaced_at_once() {
    let script = format!("alone; if once start; then {BROOD}; gate never; fi; behave");
    let setup = quick().settings("retry_backoff = '1ms'\nhealth.sweep_every = '1h'").ticket(ticket("A-1"));
    let project = setup.implementer("A-1", &script).create();
    let run = project.start(&["run"]);
    project.wait_at("never");

    assert!(project.implementer("A-1").kill());
    run.finish().ok();

    assert_eq!(project.note("twins"), "");
    project.wait_for_no_processes();
    project.log().only(event("RETRY_SCHEDULED"));
    assert_eq!(project.row("A-1")["reworks"], 0);
}

#[test]
fn p6_a_megabyte_prompt_arrives_exactly_or_may_go_unread() {
    let line = "Say \"it's\" `touch $E2E_SCRATCH/ran` $(touch \"$E2E_SCRATCH/ran\") \\n %s {id} é 你好 -- ;|&.";
    let role = vec![line; 1_000_000 / line.len()].join("\n");
    let project = quick()
        .file(".woodward/prompts/Backend.md", &role)
        .tickets(&["READ-1", "DEAF-1", "SHUT-1"])
        .implementer("READ-1", "note prompt; behave")
        .implementer("DEAF-1", "head -c 300000 /dev/zero | tr '\\0' '\\n'; behave")
        .implementer("SHUT-1", "exec <&-; behave")
        .create();

    project.run().ok();

    assert!(role.len() > 1_000_000 && project.note("prompt").contains(&role), "the prompt was changed");
    assert!(!project.scratch.join("ran").exists());
    assert_eq!(project.note("agents").lines().count(), 3);
}

#[test]
fn p6_a_gigabyte_an_endless_line_and_invalid_utf8_cost_little() {
    let flood = r#"yes 'One of very many lines, each about as long as a line of a build log.' | head -c 3000000
        head -c 1000000000 /dev/zero; echo
        printf '\377\376 not \300 text\n'; head -c 100000 /dev/urandom >&2
        gate flooded; behave"#;
    let project = quick().ticket(ticket("A-1")).implementer("A-1", flood).create();
    let run = project.start(&["run"]);
    project.wait_at("flooded");

    let peak = project.implementer("A-1").peak_memory();
    project.release("flooded");
    run.finish().ok();

    assert!(peak < 100 << 20, "the worker held {peak} bytes");
    let used = project.scratch.command("du").args(["-sk", "shop/.git"]).output().unwrap().stdout;
    let kilobytes: u64 = String::from_utf8(used).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!(kilobytes < 16 << 10, "{kilobytes} KiB are on the disk");
    project.log().only(event("TASK_COMPLETED"));
    project.woodward(&["transcript", "A-1"]).ok().prints("One of very many lines").prints("TASK_COMPLETED");
}

on_both_carriers!(p7_nesting_marks_and_secrets_reach_no_agent_check_or_hook);

fn p7_nesting_marks_and_secrets_reach_no_agent_check_or_hook(carrier: Carrier) {
    let project = quick()
        .over(carrier)
        .settings(r#"setup = ['env >>"$E2E_SCRATCH/notes/setup"']"#)
        .check(r#"env >>"$E2E_SCRATCH/notes/check""#)
        .ticket(ticket("A-1"))
        .implementer("A-1", "env | note agent; behave")
        .create();
    project.hook("pre-commit", "env | note hook");
    let withheld = ["CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CODEX_SANDBOX", "LINEAR_API_KEY", "NATS_PASSWORD"];
    let mut command = project.command(&["run"]);
    command.envs(withheld.map(|name| (name, "made-up"))).env("USERS_OWN", "kept");

    Running::start(&project.scratch, &mut command).finish().ok();

    for place in ["agent", "check", "setup", "hook"] {
        // Woodward sets this one itself, and it holds no token.
        let variables = project.note(place).replace("CODEX_REFRESH_TOKEN_URL_OVERRIDE=about:", "");
        assert_contains(&variables, "USERS_OWN=kept");
        for secret in ["made-up", "nats://", "TOKEN"] {
            assert!(!variables.contains(secret), "{secret} reached the {place}:\n{variables}");
        }
    }
}
