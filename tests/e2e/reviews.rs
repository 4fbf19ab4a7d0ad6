//! Reviews as models really write them, and answers in the shapes of the document protocol.

use crate::{
    plan::{plan, planned},
    support::*,
};

/// A script that prints a report with this Markdown under its head.
fn prints(markdown: &str) -> String {
    format!("echo '**Event:** TASK_COMPLETED'; cat <<'REPORT'\n{markdown}\nREPORT\n")
}

fn first_verdict(reviewer: &str) -> Value {
    let reviewer = format!("if once review; then\n{reviewer}\nelse pass; fi");
    let project = planned(&plan("cart.txt", "", "")).role("Reviewer", &reviewer);
    let project = project.settings("retry_backoff = '1ms'").create();
    project.run().ok();
    let mut verdict = project.log().first(event("VERDICT_RECORDED")).clone();
    verdict["retries"] = project.log().count(event("RETRY_SCHEDULED")).into();
    verdict
}

#[test]
fn a_blank_line_between_findings_loses_none() {
    let verdict =
        first_verdict(&prints("**Verdict:** FAIL\n**Findings:**\n- [minor] A typo\n\n- [high] It drops the tax"));

    assert_eq!(verdict["verdict"], "FAIL");
    assert_eq!(
        [&verdict["findings"], &verdict["minor"]],
        [&json!(["[high] It drops the tax"]), &json!(["[minor] A typo"])]
    );
}

#[test]
fn a_section_gives_its_findings_their_severity() {
    let sections =
        "### Critical\n1. [cart.txt:1] It drops the tax\n   Fix: add it\n\n### Minor (will note for lead)\n- A typo";
    let verdict = first_verdict(&prints(&format!("**Verdict:** PASS\n\n## Review: Task 1\n\n{sections}")));

    assert_eq!(verdict["verdict"], "FAIL");
    assert_eq!(verdict["findings"], json!(["(critical) [cart.txt:1] It drops the tax\nFix: add it"]));
    assert_eq!(verdict["minor"], json!(["(minor) A typo"]));
}

#[test]
fn a_review_that_was_broken_off_is_done_again() {
    let verdict = first_verdict(&(prints("**Verdict:** FAIL\n**Findings:**\n- [minor] A typo") + "kill -9 $$"));

    assert_eq!((&verdict["retries"], &verdict["minor"]), (&json!(1), &Value::Null));
}

#[test]
fn a_pass_that_counts_failed_tests_earns_no_label() {
    let tester = r#"counts='5 passed, 0 failed, 3 xfailed (3 failed before the fix)'
        ! first_attempt || counts='2 passed, 3 failed'
        send TASK_COMPLETED "\"verdict\": \"PASS\", \"test_results\": \"$counts\", \"checklist\": [\"Buy a pen\"]""#;
    let small =
        ticket("A-1").field("Tags", "epic:cart, S").field("Criteria", "It adds up").field("Description", "A total.");
    let project = sdlc().settings("workflow = 'release'").ticket(small).role("Tester", tester).create();

    project.run().exits(3);

    let labelled = |label| event("LABEL_CHANGED").with("to", label);
    project.log().assert_order([labelled("Tests-Failed"), labelled("Tests-Passed")]);
    assert_contains(&project.packets("A-1", "Builder")[1]["feedback"], "2 passed, 3 failed");
}

fn requesting(request: Value) -> Setup {
    sdlc().settings("backlog = ['requests.json']\nretry_backoff = '1ms'").file("requests.json", &request.to_string())
}

#[test]
fn a_review_replaces_a_document_only_by_name_or_with_leave() {
    let review = |id, input| json!({"requestId": id, "agentType": "reviewer", "task": {"type": "review-document"}, "input": input});
    let unnamed = review("UNNAMED", json!({"content": "# New", "documentType": "VISION.md"}));
    let named = review("NAMED", json!({"content": "# New", "metadata": {"path": "docs/PLAN.md"}}));
    let project = requesting(json!([unnamed, named]))
        .file("docs/VISION.md", "# Ours\n")
        .file("docs/PLAN.md", "# Ours\n")
        .role("Generator", r#"put "$(ticket_paths)" '# New'; report"#)
        .role("Reviewer", r#"send TASK_COMPLETED '"verdict": "PASS", "score": 9'"#)
        .create();

    project.run().exits(3).prints("it would replace docs/VISION.md");
    assert_eq!(["docs/VISION.md", "docs/PLAN.md"].map(|path| project.git().file(path)), ["# Ours", "# New"]);

    project.woodward(&["approve", "UNNAMED"]).ok();
    project.run().ok();
    assert_eq!(project.git().file("docs/VISION.md"), "# New");
}

#[test]
fn agents_may_answer_with_an_agent_output() {
    let answer = |output: Value| {
        let answer = json!({"requestId": "V", "agentId": "a-1", "status": "success", "output": output, "quality": {}});
        format!("cat <<'ANSWER'\n{answer:#}\nANSWER\n")
    };
    let in_turn = |first, then| format!("if first_attempt; then\n{}else\n{}fi", answer(first), answer(then));
    let issues = json!([{"type": "content", "severity": "high", "description": "It names no audience"}]);
    let request = json!({"requestId": "V", "agentType": "generator", "task": {"type": "generate-document", "documentType": "V.md"}});
    let reviewer = in_turn(
        json!({"review": {"approved": false, "issues": issues, "score": 8}}),
        json!({"review": {"approved": true, "issues": [], "score": 9}}),
    );
    let project = requesting(request)
        .role("Generator", &in_turn(json!({"content": "# Draft\n"}), json!({"content": "# Vision\n"})))
        .role("Reviewer", &reviewer)
        .role("Advisor", &answer(json!({"guidance": {"answer": "Name the shoppers", "reasoning": "They pay"}})))
        .create();

    project.run().ok();

    assert_eq!(project.git().file("docs/V.md"), "# Vision");
    let packets = project.packets("V", "Generator");
    assert_eq!(packets.len(), 2);
    ["It names no audience", "Name the shoppers"]
        .iter()
        .for_each(|part| assert_contains(&packets[1]["feedback"], part));
}
