use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::{Completion, Confidence, Payload, Verdict};

const HEAD: &str = "**Event:** TASK_COMPLETED\n**Ticket:** SHOP-1\n**Agent:** Backend\n";
const BODY: &str = "**Details:** Added Cart.total.\n**Artifacts:** src/cart.py, tests/test_cart.py\n\
                    **Evidence:** 4 tests pass. Confidence: HIGH\n";
const SCORES: &str = "**Reflection:** correctness 9, completeness 8, convention 9, clarity 8, impact 7\n";
const ECHO: &str = "```\n**Event:** TASK_COMPLETED\n**Ticket:** SHOP-1\n**Details:** <what you did>\n\
                    **Artifacts:** <path>, <path>\n```\n";

fn report_json() -> serde_json::Value {
    json!({"event": "TASK_COMPLETED", "ticket_id": "SHOP-1", "agent_name": "Backend", "details": "Added Cart.total.",
        "evidence": {"artifacts": ["src/cart.py", "tests/test_cart.py"], "test_results": "4 tests pass.",
            "confidence": "HIGH"},
        "reflection": {"correctness": 9, "completeness": 8, "convention": 9, "clarity": 8, "impact": 7}})
}

/// Read by serde, so that the parser is not its own witness.
fn report() -> Found {
    Found::Event(serde_json::from_value(report_json()).unwrap())
}

fn scan(bytes: impl AsRef<[u8]>) -> Vec<Found> {
    let mut scanner = Scanner::new();
    [scanner.push(bytes), scanner.flush()].concat()
}

#[track_caller]
fn completion(fields: &str) -> Completion {
    match parse_event(&format!("{HEAD}{fields}")).unwrap().event.payload {
        Payload::TaskCompleted(completion) => completion,
        other => panic!("{other:?}"),
    }
}

fn ways_to_print_the_report() -> Vec<String> {
    let (block, json, pretty) =
        (format!("{HEAD}{BODY}{SCORES}"), report_json().to_string(), format!("{:#}", report_json()));
    let each =
        |text: &str, before: &str, after: &str| text.lines().map(|line| [before, line, after, "\n"].concat()).collect();
    let table = "| Dimension | Score | Why |\n|---|---|---|\n| **Correctness** | 9/10 | 4 tests |\n| Completeness | 8 | - |\n\
                 | Conventions | **9** | ok |\n| Clarity | 8 | ok |\n| Impact | 7 | ok |\n";
    let lying = "| Correctness | Completeness | Convention | Clarity | Impact |\n|-|-|-|-|-|\n| 9 | 8 | 9 | 8 | 7 |\n";
    let list = "- Correctness: 9/10\n- Completeness: 4/5\n- Convention — 9\n- Clarity (8)\n- **Impact:** 7 out of 10\n";
    vec![
        block.clone(),
        format!("I am done.\n\n{block}\nAnything else?"),
        format!("```markdown\n{block}```\nAnything else?"),
        format!("{block}---\nAnything else?"),
        format!("{ECHO}{block}"),
        format!("{block}\n{ECHO}"),
        format!("\u{feff}{}", block.replace('\n', "\r\n")),
        format!("10%\r100%\r{block}"),
        format!("int main()\n{{\n{block}"),
        each(&block, "    ", "  "),
        each(&block, "> ", ""),
        each(&block, "- ", ""),
        each(&block, "", "\n"),
        each(&block, "\x1b]0;title\x07\x1b[1;32m", "\x1b(B\x1b[0m"),
        block.replace("**", ""),
        block.replace(' ', "\u{a0}"),
        block.replace(":**", "**:"),
        block.replace("TASK_COMPLETED", "`task_completed` ✅").replace("SHOP-1", "`SHOP-1` (Add a total)"),
        block.replace("**Event:** TASK_COMPLETED", "### **Event: TASK\\_COMPLETED**"),
        block.replace("**Details", "**Mood:** fine\n**Summary"),
        block.replace(
            " src/cart.py, tests/test_cart.py",
            "\n\n- `src/cart.py` (new, small)\n- tests/test_cart.py - a, b",
        ),
        block.replace(
            "**Evidence:** 4 tests pass. Confidence: HIGH",
            "**Test Results:** 4 tests pass.\n**Confidence:** 95%",
        ),
        format!("{table}\n{HEAD}{BODY}"),
        format!("{HEAD}{BODY}\n## Self-reflection\n\n{table}"),
        format!("{HEAD}{BODY}**Self-Reflection:**\n\n{lying}"),
        format!("{HEAD}{BODY}**Reflection:**\n{list}"),
        json.clone(),
        format!("My report: `{json}`"),
        format!("```json\n{pretty}\n```"),
        each(&pretty, "  \x1b[34m", "\x1b[0m\r"),
        pretty.replace("\n}", ",\n}"),
        json!({"event": "task_completed", "ticket": "SHOP-1", "agentName": "Backend", "details": "Added Cart.total.",
            "artifacts": "src/cart.py, tests/test_cart.py", "test_results": "4 tests pass.", "confidence": 0.95,
            "reflection": list, "verdict": null})
        .to_string(),
    ]
}

#[test]
fn a_report_reads_the_same_however_it_is_printed() {
    for text in ways_to_print_the_report() {
        assert_eq!(scan(&text), [report()], "{text}");
        assert_eq!(parse_event(&text).map(|claim| Found::Event(claim.into())), Ok(report()), "{text}");
    }
}

#[test]
fn every_event_has_its_fields_in_both_forms() {
    for event in [
        json!({"event": "TASK_STARTED", "timestamp": "2026-01-01T10:00:00Z"}),
        json!({"event": "TASK_FAILED", "error_details": "No schema.", "suggested_action": "Write one."}),
        json!({"event": "PROGRESS_UPDATE", "percent_complete": 40, "current_step": "Tests"}),
        json!({"event": "SCOPE_REQUEST", "paths": ["a b.py", "**/c/**"], "reason": "Shared."}),
        json!({"event": "NEEDS_INPUT_FROM", "target_agent": "Architect", "question": "Which?", "context": "Two ways."}),
        json!({"event": "BLOCKED_BY", "blocker_description": "SHOP-2", "blocker_type": "ticket"}),
        json!({"event": "REQUEST_RESEARCH", "research_question": "Why?"}),
        json!({"event": "REQUIRES_UI_DESIGN", "feature_name": "Cart", "ui_requirements": "Large."}),
        json!({"event": "ESCALATE_TO_PM", "ambiguity_description": "Tax?"}),
        json!({"event": "REQUIRES_STRATEGIC_INPUT", "question": "Split?", "suggested_reviewer": "Security"}),
        json!({"event": "STRATEGIC_REVIEW_REQUIRED", "issue_description": "Slow."}),
        json!({"event": "SDR_PROPOSED", "sdr_id": "SDR-1", "cancel": ["A-1"], "add": [{"id": "A-2", "title": "New"}]}),
        json!({"event": "ARCHITECTURE_RISK_DETECTED", "risk_id": "R1", "severity": "high", "affected_components": ["db/"]}),
        json!({"event": "SCOPE_CONFLICT_DETECTED", "conflict_description": "Twins.", "affected_tickets": ["A-1"]}),
        json!({"event": "REPAIR_COMPLETED", "violation_id": "DRIFT-003", "repair_action": "Wrote it."}),
        json!({"event": "REPAIR_FAILED", "violation_id": "DRIFT-003", "failure_reason": "No room."}),
        json!({"event": "TASK_COMPLETED", "verdict": "FAIL", "score": 7.5, "findings": [{"text": "Bug", "severity": "high"}],
            "usage": {"input_tokens": 10, "cached_tokens": 8, "output_tokens": 2, "cost_usd": 1e-7}}),
    ] {
        let expected: Claim = serde_json::from_value(event.clone()).unwrap();
        assert_eq!(claim_from_json(&event).as_ref(), Ok(&expected));
        if event.get("usage").is_none() {
            let mut block = format!("**Event:** {}\n", event["event"].as_str().unwrap());
            for (key, value) in event.as_object().unwrap().iter().filter(|(key, _)| *key != "event") {
                let value = value.as_str().map_or(value.to_string(), str::to_owned);
                block += &format!("**{}:** {value}\n", key.replace('_', " ").to_uppercase());
            }
            assert_eq!(parse_event(&block), Ok(expected), "{block}");
        }
    }
}

#[test]
fn confidence_is_a_word_or_a_number() {
    use Confidence::*;
    for (text, level) in [
        ("**High** (tests prove it)", Some(High)),
        ("90%", Some(High)),
        ("89.5 %", Some(Medium)),
        ("8/10", Some(Medium)),
        ("medium-high", Some(Medium)),
        ("0.5", Some(Low)),
        ("1%", Some(Insufficient)),
        ("not high", None),
        ("250", None),
        ("<level>", None),
    ] {
        assert_eq!(completion(&format!("Details: x\nConfidence: {text}")).evidence.confidence, level, "{text}");
    }
}

#[test]
fn artifacts_lose_their_decoration_and_nothing_else() {
    for (text, paths) in [
        ("`a.py` and `b c.py`", &["a.py", "b c.py"][..]),
        ("[a.py](a.py), **b.py** (new); pkg/__init__.py.", &["a.py", "b.py", "pkg/__init__.py"]),
        ("app/(shop)/[id].tsx, .env", &["app/(shop)/[id].tsx", ".env"]),
        ("[id]/page.tsx, **/a/**", &["[id]/page.tsx", "**/a/**"]),
        ("\n```\na.py\nb.py\n```", &["a.py", "b.py"]),
        ("\n1. a.py: adds, sums\n2. b.py", &["a.py", "b.py"]),
        ("None.", &[]),
    ] {
        assert_eq!(completion(&format!("**Artifacts:** {text}")).evidence.artifacts, paths, "{text}");
    }
}

#[test]
fn values_run_over_several_lines() {
    let answer = "Use this:\n```python\nx = {\n\n    \"tests\": 1}\n```\n**Why:** it is short.";
    assert_eq!(completion(&format!("**Answer:** {answer}\n\nBye.")).answer, answer);
    let fenced = parse_event(&format!("```\n{HEAD}**Details:** One.\n\nTwo.\n```\nBye.")).unwrap();
    assert_eq!(fenced.event.details, "One.\n\nTwo.");
    assert_eq!(parse_event("{\"event\": \"TASK_STARTED\", \"details\": \"a }\nb\"}").unwrap().event.details, "a }\nb");

    let review =
        completion("**Findings:**\n- **High:** a.py:3 divides\n  by zero\n- Tests: none\n**Verdict:** ❌ Failed");
    let findings: Vec<_> = review.findings.iter().map(|found| (&*found.text, found.severity.as_deref())).collect();
    assert_eq!(findings, [("**High:** a.py:3 divides\nby zero", Some("high")), ("Tests: none", None)]);
    assert_eq!(review.verdict, Some(Verdict::Fail));
}

#[test]
fn what_was_not_said_stays_missing() {
    let report =
        completion("**Verdict:** <PASS or FAIL>\n**Findings:** none\n**Reflection:** clarity 90, impact on 3 files");
    assert_eq!(report, Completion::default());
    let lower = completion(&format!("{BODY}**Reflection:** correctness 5\n\nNow correctness: 9, clarity: 8"));
    assert_eq!(lower.reflection.scores().map(|(_, score)| score), [Some(5.0), None, None, Some(8.0), None]);
}

#[test]
fn what_is_unreadable_has_its_reason() {
    let long = "x".repeat(MAX_EVENT_BYTES);
    for (text, words) in [
        (r#"{"event": "TASK_COMPLETED", "ticket_id": "#.to_owned(), "not valid JSON"),
        (r#"{"event": "TASK_COMP"#.to_owned(), "not valid JSON"),
        ("{'event': 'TASK_COMPLETED'}".to_owned(), "not valid JSON"),
        (r#"{"event": "TASK_COMPLETE"}"#.to_owned(), "the nearest is TASK_COMPLETED"),
        ("**Event:** NEED_INPUT_FROM".to_owned(), "the nearest is NEEDS_INPUT_FROM"),
        ("**Event:** NEEDS_INPUT_FROM\n**Question:** Who?".to_owned(), "lacks `target_agent`"),
        ("**Event:** SDR_PROPOSED\n**Add:** a ticket".to_owned(), "JSON list"),
        (format!("{HEAD}**Verdict:** PASS or FAIL"), "neither PASS nor FAIL"),
        (format!("{HEAD}**Verdict:** not passed"), "neither PASS nor FAIL"),
        (format!("{HEAD}**Details:** {long}"), "larger than 256 KiB"),
        (format!(r#"{{"event": "TASK_FAILED", "details": "{long}{long}{long}"}}"#), "larger than 256 KiB"),
        (format!(r#"{{"details": "{long}", "event": "TASK_FAILED"}}"#), "larger than 256 KiB"),
    ] {
        let error = parse_event(&text).unwrap_err();
        assert!(error.reason.contains(words) && !error.is_reserved, "{error}");
        for next in [report_json().to_string(), format!("{HEAD}{BODY}{SCORES}")] {
            let found = scan(format!("{text}\n{next}"));
            assert!(
                matches!(&found[..], [Found::Unreadable(why), last] if why.reason.contains(words) && *last == report()),
                "{words}: {found:?}"
            );
        }
    }
    for (text, words) in
        [("", "no event"), ("[]", "not a JSON object"), ("{}", "no name"), (&HEAD.repeat(2), "2 events")]
    {
        assert!(parse_event(text).unwrap_err().reason.contains(words), "{text}");
    }
}

#[test]
fn only_woodward_may_use_its_own_events() {
    for name in ["STATE_CHANGED", "TICKET_LANDED", "SDR_APPROVED", "WORKER_SPAWNED", "CHECKS_PASSED"] {
        for text in [format!("**Event:** {name}"), format!(r#"{{"event": "{name}"}}"#)] {
            assert!(matches!(&scan(&text)[..], [Found::Unreadable(error)] if error.is_reserved), "{text}");
        }
    }
}

#[test]
fn the_output_of_other_programs_is_not_an_event() {
    for text in [
        r#"{"event": "user_login", "level": "info"}"#,
        r#"{"event": "worker_started", "pid": 7}"#,
        r#"{"event": "task_completed", "queue": "mail"}"#,
        r#"{"seq": 7, "event": "STATE_CHANGED", "ticket_id": "A-1"}"#,
        r#"{"event": "TASK_COMPLETED", "ticket_id": "A-1", "details": "<what you did>"}"#,
        r#"print('{"event": "TASK_COMPLETED"}')"#,
        "event: message\ndata: {\"broken\": ",
        "    event: TaskStarted,",
        "+**Event:** TASK_COMPLETED",
        "I will print **Event:** TASK_COMPLETED when I am done.",
    ] {
        assert_eq!(scan(text), [], "{text}");
    }
}

#[test]
fn a_report_is_pending_until_its_block_ends() {
    let mut scanner = Scanner::new();
    assert_eq!(scanner.push(format!("{HEAD}{BODY}{SCORES}")), []);
    assert_eq!(scanner.pending().map(|claim| Found::Event(claim.into())), Some(report()));
    assert!(scanner.is_inside_event());
    assert_eq!(scanner.push("\nBye.\n"), [report()]);
    assert!(!scanner.is_inside_event());
    assert_eq!((scanner.pending(), scanner.flush()), (None, vec![]));
}

#[test]
fn endless_output_takes_bounded_memory() {
    for (start, piece) in [("", "x"), ("{\"a\": [\n", "\"0123456789\",\n"), (HEAD, "0123456789 0123456789\n")] {
        let mut scanner = Scanner::new();
        scanner.push(start);
        scanner.push(piece.repeat(4 * MAX_EVENT_BYTES / piece.len()));
        let held = scanner.held_bytes();
        scanner.push(piece.repeat(1000));
        assert!(held <= 2 * MAX_EVENT_BYTES && scanner.held_bytes() == held, "{held}");
        assert_eq!(scanner.push(format!("\n{}\n", report_json())).last(), Some(&report()));
    }
}

fn noise() -> impl Strategy<Value = Vec<u8>> {
    let parts = [
        HEAD,
        BODY,
        SCORES,
        "\n",
        "\r",
        "{",
        "}",
        "]",
        "\"",
        "\\",
        "```",
        "**",
        "|",
        ":",
        "é",
        "\x1b[",
        "> ",
        "<",
        "1e9",
        "{\"event\":",
        "\"TASK_FAILED\"",
        "Confidence",
        "impact",
        "**Findings:**",
        "**Artifacts:**",
        "(",
        "`",
        ",",
        "\u{a0}",
    ];
    let part = prop::sample::select(parts.to_vec()).prop_map(|part| part.as_bytes().to_vec());
    prop::collection::vec(prop_oneof![9 => part, 1 => prop::collection::vec(any::<u8>(), 0..4)], 0..40)
        .prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(woodward_test_support::seeded())]

    #[test]
    fn the_size_of_the_pieces_does_not_matter(bytes in noise(), size in 1..40usize) {
        let mut scanner = Scanner::new();
        let mut found: Vec<_> = bytes.chunks(size).flat_map(|piece| scanner.push(piece)).collect();
        found.extend(scanner.flush());
        prop_assert_eq!(found, scan(&bytes));
    }

    #[test]
    fn nothing_printed_before_a_report_can_hide_it(bytes in noise(), form in 0..3usize) {
        let text = [format!("{HEAD}{BODY}{SCORES}"), report_json().to_string(), format!("{:#}", report_json())];
        let mut scanner = Scanner::new();
        scanner.push(&bytes);
        if form == 2 {
            scanner.flush();
        }
        let found = [scanner.push(format!("\n{}", text[form])), scanner.flush()].concat();
        prop_assert_eq!(found.last(), Some(&report()));
    }

    #[test]
    fn whatever_is_read_survives_the_log(bytes in noise()) {
        for found in scan(bytes) {
            match found {
                Found::Event(claim) => prop_assert_eq!(&serde_json::from_value::<Claim>(json!(claim)).unwrap(), &*claim),
                Found::Unreadable(error) => prop_assert!((1..1024).contains(&error.reason.len())),
            }
        }
    }
}
