//! GSD plans, from the folder to the commit.

use std::fs;

use crate::support::*;

/// A plan that owns `file`. `front` is more front matter, and `task` the inside of its one task.
pub fn plan(file: &str, front: &str, task: &str) -> String {
    format!(
        "---\nwave: 1\nfiles_modified: [{file}]\n{front}\n---\n<objective>\nWrite {file}. It is needed.\n</objective>\n\
         <tasks>\n<task type=\"auto\">\n<name>Task 1: Write it</name>\n{task}\n</task>\n</tasks>\n"
    )
}

pub const PLAN: &str = ".planning/phases/01-cart/01-01-PLAN.md";
const SUMMARY: &str = ".planning/phases/01-cart/01-01-SUMMARY.md";
const REVIEW: &str = ".planning/phases/01-cart/01-01-REVIEW.md";

pub fn planned(plan: &str) -> Setup {
    sdlc().settings("backlog = ['.planning']").file(PLAN, plan)
}

fn check_real(name: &str) -> Option<Value> {
    let backlog = real_backlog(name)?;
    let report = sdlc().create().woodward(&["check", "--json", backlog.to_str().unwrap()]).ok().json();
    assert!(items(&report["problems"]).iter().all(|problem| problem["severity"] == "warning"));
    assert!(items(&report["tickets"]).iter().all(|ticket| ticket["workflow"] == "plan" && ticket["done"] == false));
    Some(report)
}

fn dependencies<'a>(report: &'a Value, id: &str) -> Vec<&'a str> {
    let ticket = items(&report["tickets"]).iter().find(|ticket| ticket["id"] == id).expect(id);
    items(&ticket["depends_on"]).iter().map(text).collect()
}

#[test]
fn a_real_project_has_its_decimal_phase_in_order() {
    let Some(report) = check_real("gsd-megazord") else { return };

    assert_eq!(items(&report["tickets"]).len(), 36);
    assert_eq!(dependencies(&report, "14.1-01"), ["14-01", "14-02"]);
    assert_eq!(dependencies(&report, "15-01"), ["14.1-01", "14.1-02"]);
    assert_eq!(dependencies(&report, "15-03"), ["15-01", "15-02", "14.1-01", "14.1-02"]);
}

#[test]
fn a_real_project_has_quick_tasks_and_a_plan_that_is_prose() {
    let Some(report) = check_real("gsd-godot") else { return };

    assert_eq!(items(&report["tickets"]).len(), 25);
    for quick in ["1", "260325-r64", "260326-fkr"] {
        assert_eq!(dependencies(&report, quick), [""; 0]);
    }
    let skipped: Vec<_> =
        items(&report["problems"]).iter().filter(|p| text(&p["message"]).contains("skipped")).collect();
    assert!(skipped.len() == 1 && text(&skipped[0]["file"]).ends_with("v2.1-PLAN.md"), "{skipped:?}");
    assert_contains(&report["problems"], "pointed at the ticket's worktree");
}

#[test]
fn the_protocols_own_plan_is_sent_back_until_it_has_what_it_must() {
    let Some(source) = real_backlog("../seeds/003_44d851751204d2aa.txt") else { return };
    let executor = "put agents/mz-reviewer.md SendMessage; put agents/mz-executor.md 'Subagent Mode'
        first_attempt || append agents/mz-executor.md 'Teammate Mode'
        report";
    let project = sdlc().role("Executor", executor).create();
    project.write("plan.txt", fs::read(source).unwrap());

    project.woodward(&["run", "plan.txt"]).ok();

    let (git, log) = (project.git(), project.log());
    assert_eq!(
        log.states("06-02"),
        ["LOCKED", "EXECUTING", "REVIEW", "REWORK", "EXECUTING", "REVIEW", "COMMIT", "DONE"]
    );
    let feedback = &project.packets("06-02", "Executor")[1]["feedback"];
    assert_contains(feedback, "agents/mz-executor.md does not contain `Teammate Mode`");
    assert_lacks(feedback, "mz-reviewer");
    let [reviewer] = &project.packets("06-02", "Reviewer")[..] else { panic!("only sound work is reviewed") };
    assert_contains(&reviewer["ticket"]["review_notes"], "SendMessage.*recipient.*exec-");
    assert_contains(&reviewer["notes"], "1 agents/mz-reviewer.md");
    assert_eq!(items(&reviewer["ticket"]["context"]).len(), 7, "the author's own files are left out");
    assert!(git.has(".planning/phases/06-agent-teams-integration/06-02-SUMMARY.md"));
    git.assert_landed(&["06-02"]);
}

#[test]
fn a_planning_folder_runs_as_it_stands() {
    let verify = "<verify><automated>cd /home/author/shop &amp;&amp; test -f cart.txt</automated></verify>";
    let project = planned(&plan("cart.txt", "", verify))
        .file(".planning/ROADMAP.md", "- [ ] Phase 1: the cart\n")
        .file(".planning/config.json", r#"{"title": "shop"}"#)
        .file(".planning/milestones/v0.1-phases/00-start/00-01-PLAN.md", &plan("old.txt", "", ""))
        .file(".planning/milestones/v0.1-phases/00-start/00-01-SUMMARY.md", "Finished.")
        .file(".planning/phases/01.1-fix/PLAN.md", "# Mend the cart\n")
        .implementer("01-01", &format!("put {SUMMARY} 'My own words.'; put extra.txt x; behave"))
        .create();

    project.woodward(&["run", ".planning"]).ok().says("pointed at the ticket's worktree");

    let git = project.git();
    assert_eq!(git.landed(), ["01-01", "01.1-fix"]);
    assert_eq!(git.files_of("01-01"), [REVIEW, SUMMARY, "cart.txt", "extra.txt"]);
    let summary = git.file(SUMMARY);
    assert!(summary.starts_with("My own words."), "{summary}");
    assert_contains(
        &summary,
        "## File Ownership Deviations\n\n- `extra.txt` was changed, though the ticket does not own it\n\n",
    );
    assert!(git.has(".planning/phases/01.1-fix/SUMMARY.md"));
    assert_eq!(project.packets("01.1-fix", "Executor")[0]["ticket"]["context"], json!([SUMMARY]));
    project.run().ok();
    assert_eq!(git.landed().len(), 2);
    git.assert_tidy();
}

#[test]
fn hard_ownership_sends_a_deviation_back_and_a_checkpoint_waits_for_a_person() {
    let checkpoint = "</task>\n<task type=\"checkpoint:human-verify\">\n<name>Look at the cart</name>";
    let project = planned(&plan("cart.txt", "", checkpoint))
        .settings("scope = 'hard'")
        .role("Executor", "if first_attempt; then put extra.txt x; else rm extra.txt; fi; behave")
        .create();

    project.run().exits(3).says("Look at the cart");
    project.git().assert_landed(&[]);
    project.woodward(&["approve", "01-01"]).ok();
    project.run().ok();

    assert_contains(&project.log().only(event("REWORK_REQUESTED"))["feedback"], "out of scope: extra.txt");
    assert_contains(project.git().file(SUMMARY), "## File Ownership Deviations\n\nNone.");
}

#[test]
fn findings_go_by_their_weight_and_a_later_round_sees_only_the_delta() {
    let reviewer = r#"if first_attempt; then
            gate review
            send TASK_COMPLETED '"verdict": "PASS", "findings": ["[minor] a typo", "[structural] no total"]'
        else send TASK_COMPLETED '"verdict": "FAIL", "findings": ["[minor] a long line"]'; fi"#;
    let project = planned(&plan("cart.txt", "", ""))
        .role("Executor", r#"send SEND_MESSAGE '"recipient": "Lead", "content": "Hello."'; behave"#)
        .role("Reviewer", reviewer)
        .create();
    let run = project.start(&["run"]);
    project.wait_at("review");
    project.git().commit("theirs.txt", "the user's own");
    project.release("review");
    run.finish().ok();

    let feedback = &project.packets("01-01", "Executor")[1]["feedback"];
    assert_eq!(*feedback, json!(["Reviewer: [structural] no total"]));
    let delta = &project.packets("01-01", "Reviewer")[1]["delta"];
    assert_contains(delta, "+01-01, attempt 2");
    assert_lacks(delta, "+01-01, attempt 1");
    assert_lacks(delta, "theirs.txt");
    assert_contains(&project.packets("01-01", "Lead")[0]["question"], "a typo");
    let report = project.git().file(REVIEW);
    for part in ["Round 1, Reviewer: FAIL", "Round 2, Reviewer: PASS", "a typo", "a long line", "An answer from Lead."]
    {
        assert_contains(&report, part);
    }
    assert_contains(&project.log().first(event("EVENT_REJECTED"))["reason"], "teammate");
}

#[test]
fn after_three_rounds_a_person_decides_but_cannot_overrule_a_gate() {
    let unmet = plan("pay.txt", "must_haves:\n  artifacts:\n    - {path: pay.txt, min_lines: 99}", "");
    let project = planned(&plan("cart.txt", "", ""))
        .file(".planning/phases/01-cart/01-02-PLAN.md", &unmet)
        .role("Reviewer", "fail 'no total'")
        .create();

    project.run().exits(3).says("woodward approve 01-01");
    assert_eq!(project.packets("01-01", "Reviewer").len(), 3);
    assert_contains(&project.row("01-02")["reason"], "needs at least 99");
    project.woodward(&["approve", "01-02"]).exits(1);
    project.woodward(&["approve", "01-01"]).ok();
    project.run().exits(3);

    project.git().assert_landed(&["01-01"]);
    assert_eq!(project.packets("01-01", "Executor").len(), 3);
    assert_contains(project.git().file(SUMMARY), "## Unresolved Review Findings\n\n- no total");
}

/// Runs the demo of a workflow, and gives its project.
pub fn demo(workflow: &str) -> Project {
    let scratch = Scratch::new();
    let mut command = scratch.command("woodward");
    Running::start(&scratch, command.args(["demo", "made", "--workflow", workflow])).finish().ok().says("scripted");
    let root = scratch.join("made");
    Project::new(scratch, root, None)
}

#[test]
fn the_demo_shows_what_it_promises() {
    let project = demo("plan");

    let (git, log) = (project.git(), project.log());
    git.assert_landed(&["01-01", "01-02", "02-01"]);
    assert_contains(&log.only(event("REWORK_REQUESTED").of("01-02"))["feedback"], "`stranger`");
    assert_contains(&log.only(event("REWORK_REQUESTED").of("02-01"))["feedback"], "structural");
    assert_contains(git.file(".planning/phases/02-command/02-01-SUMMARY.md"), "`README.md` was changed");
    assert_contains(git.file(".planning/phases/02-command/02-01-REVIEW.md"), "Executor to Reviewer");
    project.woodward(&["verify"]).ok();
}
