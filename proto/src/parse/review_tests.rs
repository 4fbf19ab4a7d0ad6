use serde_json::json;

use super::*;
use crate::{Completion, Level, Payload, Verdict};

#[track_caller]
fn completion(text: &str) -> Completion {
    match parse_event(text).unwrap().event.payload {
        Payload::TaskCompleted(completion) => completion,
        other => panic!("{other:?}"),
    }
}

fn review(body: &str) -> Completion {
    completion(&format!("**Event:** TASK_COMPLETED\n**Ticket:** A-1\n{body}"))
}

#[track_caller]
fn assert_typo_and_tax(report: &Completion, written: &str) {
    let level_of = |word| report.findings.iter().find(|found| found.text.contains(word)).map(|found| found.level());
    let found = (report.findings.len(), level_of("typo"), level_of("tax"));
    assert_eq!(found, (2, Some(Level::Low), Some(Level::High)), "{written}\n{:#?}", report.findings);
}

#[test]
fn each_finding_has_its_severity_however_it_is_written() {
    for findings in [
        "**Findings:**\n- [minor] typo\n\n\n- [high] tax",
        "**Findings:**\n\n1. **Minor** — typo\n\n   In the header.\n\n2. 🔴 **High**: tax\n   - Fix: add it\n\nPlease mend it.",
        "**Findings:**\n- [nit] typo\n\nAnd a graver matter.\n\n- [P1] tax\n\n---\nBye.",
        "**Findings:** [low] typo\n**Findings:** cart.py:3 (blocker) tax",
        "### Critical\n1. [a.py:3] tax\n   Fix: add it\n\n### Minor (will note for lead)\n- typo",
        "\n## Findings\n\n### 🟡 Nitpicks\n- typo\n\n### 🔴 Critical issues (1)\n\n#### 1. The sum\n- **Actual:** no tax",
        "\n**Minor:**\n- typo\n\n**Blocking:**\n- tax\n```python\n# Minor\n\nx = 1\n```",
        "**Findings:**\n- Minor\n  - typo\n- Critical\n  - tax",
        "\n### [low] Header\nA typo.\n\n### [high] Sum\n**Details:** no tax",
        "**Findings:**\n- typo\n  - Severity: low\n- tax\n  - **Severity:** High",
        "**Findings:**\n\n| Severity | Issue |\n|---|---|\n| minor | typo |\n| **High** | tax |",
        "\nCritical: 1\nMinor: 1\n\n### Style\n- [minor] typo\n\n### Security\n- [critical] tax",
    ] {
        for verdict in ["PASS", "FAIL"] {
            let verdict = format!("**Verdict:** {verdict}");
            for body in [format!("{verdict}\n{findings}"), format!("{findings}\n\n{verdict}")] {
                assert_typo_and_tax(&review(&body), &body);
            }
        }
        let json = json!({"event": "TASK_COMPLETED", "verdict": "FAIL", "findings": findings}).to_string();
        let gravest = completion(&json).findings.iter().map(|found| found.level() as u8).min();
        assert_eq!(gravest, Some(Level::High as u8), "{json}");
    }
    for fields in [
        json!({"findings": {"critical": ["tax"], "medium": [], "minor": ["typo"]}}),
        json!({"findings": ["[minor] typo"], "critical_issues": ["tax"], "major": 0}),
        json!({"findings": [{"text": "typo", "severity": "P3"}], "issues": [{"description": "[high] tax"}]}),
    ] {
        let mut event = fields.clone();
        event["event"] = json!("TASK_COMPLETED");
        assert_typo_and_tax(&completion(&event.to_string()), &fields.to_string());
    }
    let fenced = "```\n**Event:** TASK_COMPLETED\n**Verdict:** FAIL\n**Findings:**\n- [low] typo\n```\nx\n```\n- [high] tax\n```";
    assert_typo_and_tax(&completion(fenced), fenced);
}

#[test]
fn a_clean_review_has_no_findings() {
    for rest in [
        "**Findings:** none\n\nGood work. High-level design is sound.",
        "\n### Critical\nNone found.\n\n### Major\n- _No major issues._\n\n### Strengths\n- Clear names",
        "\n**Critical:** none\n**High:** 0\n\n| Severity | Count |\n|-|-|\n| Critical | 0 |",
        "\n### Resolved since the last round\n- [high] The tax is added now",
        "**Details:** My earlier finding is mended:\n- [high] tax",
    ] {
        let report = review(&format!("**Verdict:** PASS\n{rest}"));
        assert_eq!((report.verdict, report.findings), (Some(Verdict::Pass), vec![]), "{rest}");
    }
}

#[test]
fn a_failure_is_not_taken_for_minor_while_text_is_left() {
    for rest in [
        "\n\nAbove all, it drops the tax.",
        "\nBut it drops the tax.",
        "\n\n**To mend first:**\n- The tax",
        "\n\n### The sum\n- It drops the tax",
        "\n**Details:**\n- [high] tax",
    ] {
        let report = review(&format!("**Verdict:** FAIL\n### Minor\n- typo{rest}"));
        assert!(
            report.findings.iter().any(|found| found.level() != Level::Low && found.text.contains("tax")),
            "{rest}"
        );
    }
    assert_eq!(review("**Verdict:** PASS\n\nWait.\n\n## Verdict\n\n**FAIL**").verdict, Some(Verdict::Fail));
    let endless = format!("**Event:** TASK_COMPLETED\n**Verdict:** PASS\n\n{}", "More words.\n".repeat(30_000));
    let mut scanner = Scanner::new();
    assert_eq!([scanner.push(endless), scanner.flush()].concat(), [Found::Unreadable(oversized().into())]);
}

#[test]
fn an_agent_output_that_is_not_whole_is_no_pass() {
    let payload = |status, approved| {
        let output = json!({"review": {"approved": approved}, "errors": ["No access"]});
        parse_event(&json!({"requestId": "V", "status": status, "output": output}).to_string()).unwrap().event.payload
    };
    assert!(matches!(payload("partial", true), Payload::ProgressUpdate { .. }));
    assert!(
        matches!(payload("failed", true), Payload::TaskFailed { error_details, .. } if error_details == "No access")
    );
    assert!(
        matches!(payload("failed", false), Payload::TaskCompleted(report) if report.verdict == Some(Verdict::Fail))
    );
}
