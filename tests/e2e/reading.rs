//! The commands that only read: their shapes, and that they say the same with and without a coordinator.

use crate::support::*;

on_both_carriers!(every_reading_command_works_with_and_without_a_coordinator);

#[track_caller]
fn assert_fields(object: &Value, fields: &[&str]) {
    for field in fields {
        assert!(object.get(field).is_some(), "no {field:?} in {object}");
    }
}

fn every_reading_command_works_with_and_without_a_coordinator(carrier: Carrier) {
    let project = quick()
        .over(carrier)
        .ticket(ticket("DONE-1").paths(&["cart.txt"]))
        .ticket(ticket("HELD-1").after("DONE-1"))
        .ticket(ticket("NEXT-1").after("HELD-1"))
        .implementer("DONE-1", r#"echo Counting the cart.; edit; report '"usage": {"cost_usd": 0.25}'"#)
        .implementer("HELD-1", "true")
        .create();
    project.run().exits(3).prints("DONE-1").prints("HELD-1");

    read_everything(&project);
    let server = project.serve();
    read_everything(&project);

    project.woodward(&["stop"]).ok();
    server.finish().ok();
}

fn read_everything(project: &Project) {
    let read = |args: &[&str]| {
        let output = project.woodward(args).ok();
        assert_lacks(&output, "\x1b");
        output
    };
    let commit = project.git().commit_of("DONE-1");

    let (board, log) = (project.board(), project.log());
    assert_eq!((&board["seq"], &board["workers"]), (&json!(log.0.len()), &json!([])));
    let rows = items(&board["tickets"]);
    rows.iter()
        .for_each(|row| assert_fields(row, &["id", "state", "status", "reason", "reworks", "commit", "cost_usd"]));
    assert_eq!(rows.iter().map(|row| &row["status"]).collect::<Vec<_>>(), ["done", "needs_human", "waiting"]);
    assert_eq!(
        [&rows[0]["state"], &rows[0]["commit"], &rows[0]["cost_usd"]],
        [&json!("DONE"), &json!(commit), &json!(0.25)]
    );
    read(&["status"]).prints("HELD-1");

    for (index, record) in log.0.iter().enumerate() {
        assert_eq!(record["seq"], index + 1);
        assert_fields(record, &["time", "event"]);
    }
    let implementing = log.first(event("STATE_CHANGED").with("from", "LOCKED").with("to", "IMPLEMENTING"));
    let earlier = read(&["status", "--json", "--at", &implementing["seq"].to_string()]).json();
    assert_eq!((&earlier["seq"], &earlier["tickets"][0]["state"]), (&implementing["seq"], &implementing["to"]));
    let of_one: Vec<_> = log.0.iter().filter(|record| record["ticket_id"] == "HELD-1").cloned().collect();
    assert_eq!(Log::parse(&read(&["log", "--json", "--ticket", "HELD-1"]).stdout).0, of_one);
    read(&["log"]).prints("TICKET_LANDED");

    read(&["show", "DONE-1"]).prints("Work on DONE-1").prints(&commit[..7]);
    assert_eq!(read(&["show", "DONE-1", "--json"]).json()["commit"], commit);
    read(&["show", "NEXT-1", "--prompt"]).prints("Work on NEXT-1");
    read(&["why", "NEXT-1"]).prints("HELD-1");
    read(&["diff", "DONE-1"]).prints("cart.txt").prints("+DONE-1, attempt 1");
    read(&["transcript", "DONE-1"]).prints("Counting the cart.");
    read(&["report"]).prints("DONE-1").prints("HELD-1").prints("$0.25");
    let report = read(&["report", "--json"]).json();
    assert_eq!([&report["landed"][0]["id"], &report["needs_human"][0]["id"]], ["DONE-1", "HELD-1"]);
    read(&["budget"]).prints("$0.25");
    read(&["check"]).prints("NEXT-1");
    read(&["verify"]);
    assert!(read(&["export"]).stdout.lines().count() >= log.0.len());

    for command in ["show", "why", "diff", "transcript"] {
        assert_eq!(project.woodward(&[command, "DONE-7"]).exits(2).warns("DONE-1").stdout, "");
    }
    assert_eq!(project.log().0.len(), log.0.len(), "reading adds nothing to the log");
}

#[test]
fn check_prints_the_agreed_shape_from_any_folder_and_changes_nothing() {
    let cart = ticket("A-2").field("Owner", "QA Engineer").field("Priority", "high").after("A-1");
    let project = sdlc()
        .folder("the shop é")
        .file("src/deep/keep.txt", "")
        .ticket(ticket("A-1").field("Status", "DONE"))
        .ticket(cart.paths(&["src/cart.py (new)", "../outside.txt"]).field("Acceptance Criteria", "\n- [ ] It adds up"))
        .create();

    let mut command = project.command(&["check", "--json"]);
    let report =
        Running::start(&project.scratch, command.current_dir(project.root.join("src/deep"))).finish().ok().json();

    let expected = json!({"id": "A-2", "title": "Work on A-2", "role": "QA", "priority": "P1", "depends_on": ["A-1"],
        "paths": ["src/cart.py"], "criteria": ["It adds up"], "workflow": "sdlc", "done": false});
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(report["tickets"][1][field], *value, "{field}");
    }
    assert_eq!(report["tickets"][0]["done"], true);
    let [warning] = items(&report["problems"]) else { panic!("expected one problem: {report}") };
    assert_fields(warning, &["file", "line"]);
    assert_eq!(warning["severity"], "warning");
    assert_contains(&warning["message"], "../outside.txt");
    assert!(!project.root.join(".git/woodward").exists());
    project.git().assert_tidy();
}

#[test]
fn log_and_transcript_follow_the_work_as_it_happens() {
    let script = "echo Before the gate.; gate first; echo After the gate.; gate second; behave";
    let project = quick().ticket(ticket("A-1")).implementer("A-1", script).create();
    let _server = project.serve();
    project.wait_at("first");
    let log = project.start(&["log", "--json", "--follow"]);
    let transcript = project.start(&["transcript", "A-1", "--follow"]);
    let wait_for_text = |reader: &Running, text: &str| wait_until(text, || reader.output().stdout.contains(text));

    wait_for_text(&transcript, "Before the gate.");
    wait_for_text(&log, "WORKER_SPAWNED");
    project.release("first");
    wait_for_text(&transcript, "After the gate.");
    project.release("second");
    wait_for_text(&log, "TICKET_LANDED");
}

#[test]
fn an_export_rebuilds_the_same_board() {
    let project = quick().ticket(ticket("A-1")).create();
    project.run().ok();
    let board = project.board();
    project.write("../export.jsonl", project.woodward(&["export"]).ok().stdout);

    project.git().run(&["clean", "-ffdx"]);
    assert_eq!(project.board(), board);
    std::fs::remove_dir_all(project.root.join(".git/woodward")).unwrap();
    project.woodward(&["import", "../export.jsonl"]).ok();

    assert_eq!(project.board(), board);
}

#[test]
fn escape_sequences_in_tickets_and_agents_text_reach_no_terminal() {
    let tickets = json!([{"id": "A-1", "title": "Plain", "description": "Before\u{1b}[2J\u{9b}after"}]);
    let script = r#"printf 'Said\033]0;title\007 this.\n'; put a.txt "$(printf 'Wrote\033[2J this.')"
        send TASK_FAILED '"error_details": "Failed\u001b[2J here."'"#;
    let project = quick().file("odd.json", &tickets.to_string()).implementer("A-1", script).create();
    let is_harmless = |output: Output| {
        assert!(!output.to_string().contains(['\x1b', '\x07', '\u{9b}']), "{output}");
        output
    };

    is_harmless(project.woodward(&["run", "odd.json"])).exits(3).warns("Failed here.");

    for (args, expected) in [
        (&["transcript", "A-1"][..], "Said this."),
        (&["diff", "A-1"], "+Wrote this."),
        (&["show", "A-1"], "Failed here."),
        (&["show", "A-1", "--prompt"], "Failed here."),
        (&["log"], "Failed here."),
        (&["log", "--json"], r"Failed\u001b[2J here."),
    ] {
        is_harmless(project.woodward(args)).ok().prints(expected);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = quick().ticket(ticket("A-1")).create();
    project.run().ok();

    for line in ["log", "log --follow", "status", "export", "diff A-1", "transcript A-1", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = project.command(&line.split(' ').collect::<Vec<_>>()).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""), "{line}");
    }
}

#[test]
fn doctor_runs_the_checks_in_a_fresh_worktree_and_leaves_nothing_behind() {
    let project = quick().file(".gitignore", ".env\n").check("cat .env").ticket(ticket("A-1")).create();
    project.write(".env", "only in the checkout");

    project.woodward(&["doctor"]).exits(1).prints("`sh check.sh` fails").prints("`copy`");
    project.woodward(&["doctor", "--quick"]).ok();
    project.git().commit("woodward.toml", &format!("copy = ['.env']\n{}", project.read("woodward.toml")));
    project.woodward(&["doctor"]).ok().prints("`sh check.sh` passes");

    assert_eq!(project.note("agents"), "");
    project.git().assert_tidy();
}

#[test]
fn doctor_withholds_from_checks_what_a_run_would() {
    let mut project = quick().check(r#"test -z "${LINEAR_API_KEY:-}""#).create();
    project.variables.push(("LINEAR_API_KEY", "fake"));
    project.woodward(&["doctor"]).ok().prints("passes");
}

#[test]
fn doctor_warns_of_a_check_that_passes_with_no_test() {
    quick().check("echo Ran 0 tests in 0.000s >&2").create().woodward(&["doctor"]).ok().prints("it ran no test");
}

#[test]
fn doctor_shows_every_failure_with_a_remedy() {
    let project = sdlc().settings("min_free_disk = '9000TB'").ticket(ticket("A-1").after("A-7")).create();
    let settings = project.read("woodward.toml").replace("agents.default", "agents.QA").replace("\"sh\"", "\"absent\"");
    project.write("woodward.toml", settings);
    project.git().run(&["switch", "--quiet", "--detach"]);

    let output = project.woodward(&["doctor"]).exits(1);

    let lines: Vec<_> = output.stdout.lines().collect();
    let failures: Vec<_> = lines.windows(2).filter(|pair| pair[0].starts_with("FAIL")).collect();
    let causes = ["detached", "1 error", "`absent`", "Validator", "free for worktrees"];
    assert_eq!(failures.len(), causes.len(), "{output}");
    for (pair, cause) in failures.into_iter().zip(causes) {
        assert_contains(pair[0], cause);
        assert_contains(pair[1], "remedy:");
    }
}

#[test]
fn doctor_looks_into_shell_lines_and_runs_none() {
    for (settings, exit, said) in [
        ("agents.default.command = 'no-such-agent --yes \"$(cat)\"'", 1, "no program `no-such-agent`"),
        ("agents.default.command = 'true \"unclosed'", 1, "cannot read"),
        ("notify = './check.sh now'", 1, "no program `./check.sh`"),
        ("notify = 'touch told'", 0, "`touch` is there"),
    ] {
        let project = quick().settings(settings).create();
        project.woodward(&["doctor", "--quick"]).exits(exit).prints(said);
        project.git().assert_tidy();
    }
}
