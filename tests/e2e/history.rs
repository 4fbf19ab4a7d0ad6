//! `verify`, `export`, `import` and `status --at`: the log can be checked, moved and replayed.

use std::fs;

use crate::support::*;

fn finished() -> Project {
    let project = quick().ticket(ticket("A-1")).ticket(ticket("A-2").after("A-1")).create();
    project.run().ok();
    project
}

fn seq(record: &Value) -> String {
    record["seq"].to_string()
}

#[test]
fn verify_names_the_first_altered_record_and_export_saves_what_precedes_it() {
    let project = finished();
    let log = project.log();
    project.woodward(&["verify"]).ok().prints(&log.0.len().to_string());
    let landing = log.only(event("TICKET_LANDED").of("A-2"));
    let mut journal = fs::read(project.store("journal")).unwrap();
    let name = b"TICKET_LANDED";
    let place = journal.windows(name.len()).rposition(|bytes| bytes == name).unwrap();

    journal[place] = b'P';
    fs::write(project.store("journal"), journal).unwrap();

    project.woodward(&["verify"]).exits(1).warns(&format!("record {}", seq(landing)));
    project.write("../good.jsonl", project.woodward(&["export"]).exits(1).stdout);
    fs::rename(project.store(""), project.scratch.join("damaged")).unwrap();
    project.woodward(&["import", "../good.jsonl"]).ok();
    project.run().ok();
    assert_eq!(project.git().landed(), ["A-1", "A-2"]);
    assert_eq!(project.note("agents").lines().count(), 2);
}

#[test]
fn verify_finds_a_done_ticket_whose_commit_left_the_target() {
    let project = finished();
    let tip = project.git().tip();

    project.git().run(&["reset", "--quiet", "--hard", "HEAD^"]);
    assert_lacks(project.woodward(&["verify"]).exits(1).says("A-2"), "A-1");

    project.git().run(&["reset", "--quiet", "--hard", &tip]);
    project.git().commit("later.txt", "the user's own\n");
    project.woodward(&["verify"]).ok();
}

#[test]
fn an_export_taken_beside_a_coordinator_goes_on_in_another_clone() {
    let project = quick().ticket(ticket("A-1")).create();
    let server = project.serve();
    project.wait_for(event("TICKET_TIDIED"));
    project.woodward(&["pause"]).ok();
    project.write("../next.md", ticket("A-2").after("A-1").to_string());
    project.woodward(&["add", "../next.md"]).ok();
    project.woodward(&["verify"]).ok();
    let export = project.woodward(&["export"]).ok().stdout;
    project.write("../export.jsonl", &export);
    drop(server);

    project.git().run(&["clone", "--quiet", ".", "../clone"]);
    let clone = Git::at(&project.scratch, "clone");
    clone.set_identity();
    let in_clone = |args: &[&str]| {
        Running::start(&project.scratch, project.command(args).current_dir(project.scratch.join("clone"))).finish().ok()
    };
    in_clone(&["import", "../export.jsonl"]);

    assert_eq!(in_clone(&["export"]).stdout, export);
    in_clone(&["resume"]);
    in_clone(&["run"]);
    in_clone(&["verify"]);
    assert_eq!(clone.landed(), ["A-1", "A-2"]);
    assert_eq!(project.git().landed(), ["A-1"]);
}

#[test]
fn import_refuses_an_altered_export_and_never_replaces_a_log() {
    let project = finished();
    let export = project.woodward(&["export"]).ok().stdout;
    project.write("../export.jsonl", &export);
    let refused = |file: &str| project.woodward(&["import", file]).exits(2);

    refused("../export.jsonl").warns("already holds a log");
    assert_eq!(project.woodward(&["export"]).ok().stdout, export);

    let added = seq(project.log().only(event("TICKET_ADDED").of("A-2")));
    fs::remove_dir_all(project.root.join(".git/woodward")).unwrap();
    let without_third: Vec<_> = export.lines().take(2).chain(export.lines().skip(3)).collect();
    for (text, line) in [
        (export.replacen("Work on A-2", "Work on A-3", 1), added),
        (without_third.join("\n"), "3".to_owned()),
        (export[..export.len() - 10].to_owned(), export.lines().count().to_string()),
    ] {
        project.write("../bad.jsonl", text);
        refused("../bad.jsonl").warns(&format!("line {line} "));
        assert_eq!(project.log().0.len(), 0);
    }
    refused("../missing.jsonl").warns("missing.jsonl");
    project.woodward(&["import", "../export.jsonl"]).ok();
    assert_eq!(project.row("A-2")["status"], "done");
}

#[test]
fn status_at_shows_the_board_as_it_was_with_or_without_a_coordinator() {
    let setup = quick().ticket(ticket("A-1")).ticket(ticket("A-2").after("A-1"));
    let project = setup.implementer("A-2", "gate working; behave").create();
    let run = project.start(&["run"]);
    project.wait_at("working");
    let spawned = project.log().first(event("WORKER_ASSIGNED").of("A-1")).clone();
    let at = |seq: &str| project.woodward(&["status", "--json", "--at", seq]);
    let column = |board: &Value, name| items(&board["tickets"]).iter().map(|row| row[name].clone()).collect::<Vec<_>>();

    let early = at(&seq(&spawned)).ok().json();
    project.release("working");
    run.finish().ok();

    assert_eq!(at(&seq(&spawned)).ok().json(), early);
    assert_eq!(early["seq"], spawned["seq"]);
    assert_eq!(column(&early, "status"), ["running", "waiting"]);
    assert_eq!(column(&early, "commit"), [Value::Null, Value::Null]);
    assert_eq!(early["workers"][0]["id"], spawned["worker_id"]);
    assert_eq!(at("0").ok().json()["tickets"], json!([]));
    let now = project.board();
    assert_eq!(at(&seq(&now)).ok().json(), now);
    at("99999").exits(2).warns(&seq(&now));
}
