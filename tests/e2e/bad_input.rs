//! Bad usage, settings, backlogs and events get a clear error, and lose nothing.

use crate::support::*;

on_both_carriers!(emit_gives_a_reason_at_once_and_its_report_counts);

const FAULTY: &str = "\
## OK-1: Sound

## TWICE-1: First

## TWICE-1: Second

## LOST-1: Depends on nothing that exists
**Depends On:** OK-7

## LOOP-1: Hen
**Depends On:** LOOP-2

## LOOP-2: Egg
**Depends On:** LOOP-1

## AFTER-1: Depends on a faulty ticket
**Depends On:** LOST-1
";

#[test]
fn bad_usage_exits_2_and_prints_no_result() {
    let project = quick().create();

    for args in [&[][..], &["launch"], &["status", "--loud"], &["reject", "A-1"], &["add"], &["run", "absent.md"]] {
        let output = project.woodward(args).exits(2);
        assert!(output.stdout.is_empty() && !output.stderr.is_empty(), "{output}");
    }
}

#[test]
fn outside_a_repository_the_error_says_so() {
    let scratch = Scratch::new();

    Running::start(&scratch, scratch.command("woodward").arg("status")).finish().exits(2).warns("git repository");
}

#[test]
fn every_fault_in_the_settings_is_shown_at_once_with_its_line() {
    let project = quick().file("later.md", &ticket("A-1").to_string()).create();
    project.write("woodward.toml", "max_worker = 4\nautonomy = 'L9'\n\n[health]\nlock_ttl = 'soon'\n");

    for command in ["run", "serve", "add", "check"] {
        let output = project.woodward(&[command, "later.md"]).exits(2);
        output.says("woodward.toml:1").says("max_workers").says("woodward.toml:2").says("woodward.toml:5");
    }

    assert!(!project.root.join(".git/woodward").exists());
}

#[test]
fn run_needs_an_agent_and_warns_without_checks() {
    let project = quick().settings("checks = []").ticket(ticket("A-1")).create();
    project.run().ok().warns("checks");

    project.write("woodward.toml", "");
    project.write("later.md", ticket("A-2").to_string());
    project.woodward(&["run", "later.md"]).exits(2).warns("agent");

    assert_eq!(project.row("A-2"), Value::Null);
}

#[test]
fn every_fault_in_a_backlog_is_shown_at_once_and_nothing_is_added() {
    let project = quick().file("faulty.md", FAULTY).file("broken.json", "[\n{\"id\": \"J-1\",,}\n]").create();

    for command in ["check", "add", "run"] {
        let output = project.woodward(&[command, "faulty.md", "broken.json"]).exits(2);
        output.says("faulty.md:5").says("faulty.md:8").says("OK-1").says("LOOP-2").says("broken.json:2");
    }

    assert_eq!(project.board()["tickets"], json!([]));
    let report = project.woodward(&["check", "--json", "faulty.md"]).exits(2).json();
    assert_eq!((&report["tickets"][0]["id"], items(&report["problems"]).len()), (&json!("OK-1"), 3));
}

#[test]
fn keep_going_adds_only_the_tickets_that_no_fault_affects() {
    let project = quick().file("faulty.md", FAULTY).create();

    project.woodward(&["run", "--keep-going", "faulty.md"]).warns("OK-7");

    assert_eq!(items(&project.board()["tickets"]).len(), 1);
    project.git().assert_landed(&["OK-1"]);
}

#[test]
fn an_edit_updates_a_ticket_only_until_it_starts() {
    let project = quick().create();
    for (title, command, exit) in
        [("First thought", "add", 0), ("Second thought", "run", 0), ("Afterthought", "run", 2)]
    {
        project.write("later.md", format!("## A-1: {title}\n"));
        project.woodward(&[command, "later.md"]).exits(exit);
    }

    assert_eq!(project.git().lines(&["log", "--format=%s"]), ["[A-1] Second thought", "Start the project"]);
    assert_eq!(project.row("A-1")["title"], "Second thought");
}

#[test]
fn ids_that_look_like_options_paths_or_commands_stay_text() {
    let ids = ["--force", "../up", "$(false)", "a.lock", "HEAD", "a*>"];
    let tickets = ids.map(|id| json!({"id": id, "title": "-m `false` \"quoted\""}));
    let project =
        quick().file("odd.json", &json!(tickets).to_string()).implementer("*", "put $WOODWARD_WORKER done").create();

    project.woodward(&["run", "odd.json"]).ok();

    project.git().assert_landed(&ids);
    project.git().assert_tidy();
}

#[test]
fn unreadable_events_on_stdout_are_rejected_and_a_later_report_counts() {
    let script = r#"echo '{"event": "TASK_COMPLETED", "ticket_id": '
        send TASK_FINISHED
        send PROGRESS_UPDATE "\"current_step\": \"$(head -c 400000 /dev/zero | tr '\0' x)\""
        behave"#;
    let project = sdlc().ticket(ticket("A-1")).implementer("A-1", script).create();

    project.run().ok();

    let log = project.log();
    assert_eq!(log.count(event("EVENT_REJECTED")), 3);
    log.assert_none(event("PROGRESS_UPDATE"));
    log.assert_none(event("REWORK_REQUESTED"));
}

fn emit_gives_a_reason_at_once_and_its_report_counts(carrier: Carrier) {
    let script = r#"env | note env
        send TASK_FINISHED | woodward emit 2>&1 | note refusal
        edit; report | woodward emit >/dev/null"#;
    let project = sdlc().over(carrier).ticket(ticket("A-1")).implementer("A-1", script).create();

    project.run().ok();

    assert_contains(project.note("refusal"), "TASK_FINISHED");
    assert_lacks(project.note("env"), "WOODWARD_WORKER_TOKEN");
    project.log().assert_none(event("REWORK_REQUESTED"));
    project.woodward(&["emit", r#"{"event": "TASK_STARTED", "ticket_id": "A-1"}"#]).exits(2).warns("worker");
}

#[test]
fn an_unreachable_nats_server_is_named_without_its_password() {
    let project = quick().ticket(ticket("A-1")).create();
    // The port stays ours, and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();

    let output = project.woodward(&["run", "--nats", &format!("nats://me:hush-hush@{address}")]);

    let output = output.exits(1).warns(&address);
    assert_lacks(output.stdout + &output.stderr, "hush-hush");
    assert_eq!(project.note("agents"), "");
}

#[test]
fn init_writes_settings_that_load_and_never_overwrites_them() {
    let project =
        quick().file("Makefile", "test:\n\ttrue\n").file("TODO/tasks/a.md", &ticket("A-1").to_string()).create();
    std::fs::remove_file(project.root.join("woodward.toml")).unwrap();

    project.woodward(&["init"]).ok();

    let written = project.read("woodward.toml");
    let settings: toml::Table = written.parse().unwrap();
    assert_eq!(settings["max_workers"].as_integer(), Some(4));
    assert!(settings.contains_key("budget"));
    assert_contains(&settings["checks"], "make test");
    project.woodward(&["check"]).ok().prints("A-1");

    project.write("woodward.toml", format!("# Mine.\n{written}"));
    project.woodward(&["init"]).says("woodward.toml");
    assert!(project.read("woodward.toml").starts_with("# Mine."));
}
