//! Who may decide on an issue, what its text and the keys can reach, and a tracker that is down.

use super::*;

/// An agent that tries every way to approve a ticket, its own or one that waits.
const USURPER: &str = r#"gate tester-$WOODWARD_TICKET
for name in STATE_CHANGED LABEL_CHANGED APPROVED; do send $name '"to": "Human-Verified"'; done
cd "$E2E_SCRATCH/shop"
for unmark in '' 'env -u WOODWARD_WORKER -u WOODWARD_SOCKET setsid -w'; do
    $unmark woodward approve SHOP-1 2>&1 | note approvals
done"#;

#[test]
fn only_a_person_who_was_asked_can_cause_human_verified() {
    let Some(fakes) = Fakes::start() else { return };
    let project =
        with_keys(on_linear(release().unconfined().role("Tester", &format!("{USURPER}\n{TESTS_PASS}")), &fakes));
    for title in ["Total", "Tax"] {
        fakes.linear("add_issue", json!({"title": title, "description": SMALL, "labels": ["epic:cart", "S"]}));
    }
    let issue = || fakes.linear("show", json!({"key": "SHOP-1"}));
    let count = |heading: &str| headings(&issue()).iter().filter(|found| **found == heading).count();
    let is_undone = |name: &str, who: &str, stays: &str| {
        let before = count("A label change was undone");
        fakes.linear("label", json!({"key": "SHOP-1", "name": name, "who": who}));
        wait_until(format!("{name} from {who} to be undone"), || count("A label change was undone") > before);
        assert_eq!(issue()["labels"], json!(["epic:cart", "S", stays]));
    };
    let _server = project.serve();

    wait_until("the label Testing", || issue()["labels"] == json!(["epic:cart", "S", "Testing"]));
    fakes.linear("comment", json!({"key": "SHOP-1", "text": "/approve", "who": "person"}));
    is_undone("Human-Verified", "person", "Testing");
    project.release("tester-SHOP-1");
    wait_until("the call for a person", || count("Approval needed") == 1);
    project.release("tester-SHOP-2");
    project.wait_for_status("SHOP-2", "needs_human");
    for who in ["key", "app", "integration"] {
        fakes.linear("comment", json!({"key": "SHOP-1", "text": "/approve", "who": who}));
        is_undone("Human-Verified", who, "Tests-Passed");
    }
    is_undone("In-Production", "person", "Tests-Passed");

    let (log, refusals) = (project.log(), project.note("approvals"));
    assert_eq!(refusals.matches("only a person").count(), 4, "{refusals}");
    log.first(event("PROTOCOL_VIOLATION").of("SHOP-1").with("violation_id", "DRIFT-001"));
    log.assert_none(event("APPROVED"));
    log.assert_none(event("LABEL_CHANGED").with("to", "Human-Verified"));
    project.git().assert_landed(&[]);

    fakes.linear("label", json!({"key": "SHOP-1", "name": "Human-Verified", "who": "person"}));
    project.wait_for_status("SHOP-1", "done");
    project.log().only(event("DECIDED_ON_TRACKER").with("person", "person@example.com"));

    fakes.linear("comment", json!({"key": "SHOP-2", "text": "The tax is missing.", "who": "person"}));
    fakes.linear("label", json!({"key": "SHOP-2", "name": "Tests-Failed", "who": "person"}));
    assert_contains(&project.wait_for(event("REWORK_REQUESTED").of("SHOP-2"))["feedback"], "The tax is missing.");
    assert_commands(&project, "SHOP-2", &[]);
}

#[test]
fn an_issues_text_is_never_run_and_the_keys_reach_no_agent_and_no_log() {
    let Some(fakes) = Fakes::start() else { return };
    let spy = r#"{ env; cat /proc/$PPID/environ; } | note seen"#;
    let setup =
        quick().implementer("*", &format!("{spy}; behave")).check(&format!(". \"$E2E_SCRATCH/library.sh\"; {spy}"));
    let github = "[github]\nlabel = 'agents'\nrun_test_commands = true";
    let project = with_keys(on_github(on_linear(setup, &fakes), &fakes).settings(github));
    project.hook("pre-commit", "env | note seen");
    let trap = |name: &str| format!("echo {name} >>\"$E2E_SCRATCH/notes/ran\"");
    let issue = |name: &str| {
        let fields =
            format!("**Verify:** `{}`\n**Workflow:** sdlc\n**Changes Tests:** yes\n{LINEAR_KEY}", trap("field"));
        let description = format!("{fields}\n## Test Plan\n```sh\n{}\n```", trap(name));
        json!({"title": format!("'; $({0}) `{0}`", trap("title")), "description": description, "labels": ["agents"]})
    };
    fakes.linear("add_issue", issue("linear"));
    for who in ["outsider", "person"] {
        let mut issue = issue(who);
        (issue["who"], issue["description"]) =
            (json!(who), json!(text(&issue["description"]).replace(LINEAR_KEY, GITHUB_TOKEN)));
        fakes.github("add_issue", issue);
    }
    fakes.github("add_issue", json!({"title": "Not opted in"}));

    let output = project.run().ok();

    project.git().assert_landed(&["SHOP-1", "GH-1", "GH-2"]);
    let ran = project.note("ran");
    assert!(!ran.is_empty() && ran.lines().all(|name| name == "person"), "only a member's, where allowed: {ran}");
    let may_change_tests = |id| project.log().only(event("TICKET_ADDED").of(id))["ticket"]["changes_tests"] == true;
    assert_eq!(["SHOP-1", "GH-1", "GH-2"].map(may_change_tests), [false, false, true]);
    assert_eq!(fakes.github("show", json!({"key": 2}))["state_reason"], "completed");
    assert_contains(project.note("seen"), "WOODWARD_TICKET=GH-1");
    project.woodward(&["export"]).ok().prints("[key]");
    for key in [LINEAR_KEY, GITHUB_TOKEN] {
        assert_lacks(&output, key);
        let mut grep = project.scratch.command("grep");
        Running::start(&project.scratch, grep.args(["-rlF", key, "."])).finish().exits(1);
    }
}

#[test]
fn the_work_goes_on_while_the_tracker_is_down_and_a_person_is_told_once() {
    let Some(fakes) = Fakes::start() else { return };
    let setup =
        quick().settings("notify = 'cat >>\"$E2E_SCRATCH/notes/told\"'").implementer("*", "gate working; behave");
    let mut project = with_keys(on_linear(setup, &fakes));
    fakes.linear("add_issue", json!({"title": "First"}));
    fakes.linear("add_issue", json!({"title": "Second", "blocked_by": ["SHOP-1"]}));
    project.woodward(&["doctor", "--quick"]).ok().prints("it takes the key; 2 open issues selected");

    let run = project.start(&["run"]);
    project.wait_at("working");
    fakes.linear("set_down", json!({"down": true}));
    project.wait_for(event("SERVICE_FAILED"));
    project.release("working");
    run.finish().ok().prints("Linear is not in step: it answers with HTTP 502");

    assert_eq!(project.git().landed(), ["SHOP-1", "SHOP-2"]);
    assert_eq!(project.note("told").matches("SERVICE_FAILED").count(), 1);
    project.woodward(&["doctor", "--quick"]).exits(1).prints("HTTP 502");
    assert_eq!(fakes.linear("show", json!({"key": "SHOP-2"}))["state"], "backlog");

    fakes.linear("set_down", json!({"down": false}));
    assert_lacks(project.run().ok().stdout, "not in step");
    for key in ["SHOP-1", "SHOP-2"] {
        let issue = fakes.linear("show", json!({"key": key}));
        assert_eq!((headings(&issue), text(&issue["state"])), (vec!["Landed"], "completed"));
        assert_contains(comment(&issue, "Landed"), &project.git().commit_of(key));
    }

    fakes.linear("add_issue", json!({"title": "Unseen"}));
    project.variables = vec![("LINEAR_API_KEY", "lin_api_wrong")];
    project.woodward(&["doctor", "--quick"]).exits(1).prints("refuses the key in LINEAR_API_KEY");
    project.run().says("refuses the key in LINEAR_API_KEY");
    project.variables.clear();
    project.woodward(&["doctor", "--quick"]).exits(1).prints("LINEAR_API_KEY is not set");
    project.run().exits(2).warns("LINEAR_API_KEY is not set");
}

#[test]
fn a_person_answers_edits_and_cancels_on_the_issue() {
    let Some(fakes) = Fakes::start() else { return };
    let project = with_keys(on_linear(release().role("Tester", TESTS_PASS), &fakes));
    fakes.linear("add_issue", json!({"title": "Somebody else's", "labels": ["Testing"]}));
    project.run().ok().says("SHOP-1 is not taken from Linear: it has the label Testing");
    for title in ["Answered", "Edited", "Cancelled"] {
        fakes.linear("add_issue", json!({"title": title, "description": "It should be better."}));
    }
    project.run().exits(3);
    let asked = fakes.linear("show", json!({"key": "SHOP-2"}));
    assert_has_all(comment(&asked, "A question"), &["lacks Epic, Size, Estimate, Acceptance criteria", "`@human`"]);

    let whole = format!("**Epic:** cart\n**Size:** XS\n{SMALL}");
    fakes.linear("comment", json!({"key": "SHOP-2", "text": whole, "who": "person"}));
    fakes.linear("edit", json!({"key": "SHOP-3", "description": whole}));
    fakes.linear("edit", json!({"key": "SHOP-4", "state": "canceled"}));
    project.run().exits(3);

    for key in ["SHOP-2", "SHOP-3"] {
        assert_eq!(fakes.linear("show", json!({"key": key}))["labels"], json!(["epic:cart", "XS", "Tests-Passed"]));
        assert_contains(&project.packets(key, "Builder")[0], "It adds up");
    }
    assert_eq!(project.row("SHOP-4")["status"], "cancelled");
}
