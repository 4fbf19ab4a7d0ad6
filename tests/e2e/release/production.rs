//! From Linear, through pull requests, to a web server, while both services misbehave and the coordinator is killed.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::PathBuf,
};

use super::*;

/// The shop is broken while it serves `broken.txt`.
const DEPLOY: &str = r#"set -e
ship() { rm -rf "$E2E_SCRATCH/www/$1"; mkdir -p "$E2E_SCRATCH/www/$1"; git archive "$2" | tar -xf - -C "$E2E_SCRATCH/www/$1"; }
case $1 in
staging) gate staging; ship staging HEAD ;;
deploy) gate deploy; ship live HEAD ;;
health) get live/README.md ;;
smoke) get "live/$WOODWARD_TICKET.txt"; if get live/broken.txt; then exit 1; fi ;;
rollback) ship live HEAD^ ;;
esac"#;

const GET: &str = "import http.client, sys
server = http.client.HTTPConnection('127.0.0.1', int(sys.argv[1]))
server.request('GET', '/' + sys.argv[2])
status = server.getresponse().status
print(sys.argv[2], 'gives HTTP', status)
sys.exit(status != 200)
";

const BUILDER: &str = r#"edit
if [ $WOODWARD_TICKET = SHOP-2 ]; then put specs/SHOP-2/spec.md Spec; put specs/SHOP-2/test-plan.md Plan
elif grep -q 'broken.txt gives HTTP 200' "$WOODWARD_PACKET"; then rm broken.txt
else echo oops >broken.txt; fi
report"#;

const TESTER: &str = r#"printf '\211PNG' >cart.png
if [ $WOODWARD_TICKET = SHOP-2 ] && first_attempt; then
    gate failing
    send TASK_COMPLETED '"verdict": "FAIL", "artifacts": ["cart.png"], "findings": ["No receipt", "Wrong tax"], "steps": ["Pay by card", "Buy a book"]'
    exit
fi
[ "$WOODWARD_STAGE" != On-Staging ] || get staging/SHOP-2.txt || exit 1
send TASK_COMPLETED '"verdict": "PASS", "artifacts": ["cart.png"], "test_results": "3 passed", "checklist": ["Buy a pen"]'"#;

const PM: &str =
    r#"send TASK_COMPLETED '"answer": "**Epic:** epic:cart\n**Size:** S\n## Acceptance Criteria\n- [ ] It adds up"'"#;

fn serve_files(listener: TcpListener, root: PathBuf) {
    for mut stream in listener.incoming().flatten() {
        let head: Vec<_> =
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path = head.first().and_then(|line| line.split(' ').nth(1)?.strip_prefix('/'));
        let status = if path.is_some_and(|path| root.join(path).is_file()) { "200 OK" } else { "404 Not Found" };
        let _ = write!(stream, "HTTP/1.1 {status}\r\nContent-Length: 0\r\n\r\n");
    }
}

#[test]
fn a_small_and_a_large_ticket_reach_production_and_no_crash_repeats_anything() {
    let (Some(fakes), Some(python)) = (Fakes::start(), tool("venv/bin/python")) else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let get = format!("get() {{ '{}' -IS get.py {port} \"$1\"; }}\n", python.display());
    let setup = release()
        .file("get.py", GET)
        .file("deploy.sh", &deploy_script(&format!("{get}{DEPLOY}")))
        .role("PM", PM)
        .role("Builder", BUILDER)
        .role("Tester", &format!("{get}{TESTER}"));
    let project = by_pull_request(on_linear(setup, &fakes), &fakes);
    let www = project.scratch.join("www");
    std::thread::spawn(move || serve_files(listener, www));
    fakes.linear("add_issue", json!({"title": "Show the total", "description": "Guests want to see it."}));
    fakes.linear("add_issue", json!({"title": "Take cards", "description": LARGE, "labels": ["epic:pay", "XL", "ui"]}));
    fakes.linear("misbehave", json!({"period": 23}));
    fakes.github("misbehave", json!({"period": 23}));
    let issue = |key: &str| fakes.linear("show", json!({"key": key}));
    let verify = |key: &str| fakes.linear("label", json!({"key": key, "name": "Human-Verified", "who": "person"}));
    let is_live = |file: &str| project.scratch.join("www/live").join(file).exists();

    let crash_at_each = |points: &[&str]| points.iter().for_each(|point| crash_at(&project, point));
    crash_at_each(&["commented", "published", "commented"]);
    project.release("failing");
    crash_at_each(&["REWORK_REQUESTED", "commented"]);
    project.release("staging");
    crash_at(&project, "COMMAND_ENDED");
    project.run().exits(3);
    assert_eq!(issue("SHOP-1")["labels"], json!(["epic:cart", "S", "Tests-Passed"]));
    assert_eq!(issue("SHOP-2")["labels"], json!(["epic:pay", "XL", "ui", "Staging-Verified"]));
    remote(&project).assert_landed(&[]);

    verify("SHOP-1");
    crash_at(&project, "merged");
    let run = project.start(&["run"]);
    project.wait_at("deploy");
    run.kill();
    project.release("deploy");
    crash_at_each(&["worker-ended", "COMMAND_ENDED", "REVERT_STARTED", "published", "merged", "commented"]);
    project.run().exits(3).says("rolled back");
    assert!(is_live("README.md") && !is_live("broken.txt") && !remote(&project).has("broken.txt"));
    let error = ["Deployment Failure", "broken.txt gives HTTP 200", "**Phase:**", "**Recovery action:**", "`@human`"];
    assert_has_all(comment(&issue("SHOP-1"), "Error: Admin"), &error);

    fakes.linear("comment", json!({"key": "SHOP-1", "text": "/retry", "who": "person"}));
    project.run().exits(3);
    verify("SHOP-1");
    verify("SHOP-2");
    project.run().ok();

    assert!(is_live("SHOP-1.txt") && is_live("SHOP-2.txt") && !is_live("broken.txt"));
    assert_commands(&project, "SHOP-1", &["deploy", "health", "smoke", "rollback", "deploy", "health", "smoke"]);
    assert_commands(&project, "SHOP-2", &["staging", "deploy", "health", "smoke"]);
    assert!(!project.scratch.join("notes/test-plan").exists(), "the issue's command was run");
    assert_eq!(project.git().tip(), remote(&project).tip());
    let pulls = fakes.github("all_pulls", json!({}));
    assert!(items(&pulls).iter().all(|pull| pull["merged_at"].is_string()), "{pulls:#}");
    assert_eq!(items(&pulls).len(), 4, "one for each ticket, the revert, and the second try");

    let (small, large) = (issue("SHOP-1"), issue("SHOP-2"));
    let tested = ["Hand-off: Builder to Tester", "Tests passed"];
    let (briefed, asked, deployed) = (["Hand-off: PM to Builder"], ["Approval needed"], ["Deployed to production"]);
    let rolled_back = ["Sent back", "Error: Admin"];
    assert_eq!(headings(&small), [&briefed[..], &tested, &asked, &rolled_back, &tested, &asked, &deployed].concat());
    let (failed, staged) = ([tested[0], "Tests failed"], ["Deployed to staging", "Tests passed on staging"]);
    assert_eq!(headings(&large), [&briefed[..], &failed, &tested, &staged, &asked, &deployed].concat());
    let labels = "PR-Ready Testing Tests-Failed PR-Ready Testing Tests-Passed On-Staging Staging-Verified";
    let labelled: Vec<_> = items(&large["labelled"]).iter().map(text).collect();
    assert_eq!(labelled.join(" "), format!("epic:pay XL ui {labels} Human-Verified In-Production"));
    for (issue, points) in [(&small, 2.0), (&large, 8.0)] {
        assert_eq!((&issue["state"], &issue["estimate"]), (&json!("completed"), &json!(points)));
        assert_eq!(items(&issue["labels"]).last().unwrap(), "In-Production");
        let fields = ["shop: https://shop.example", "health passed", "smoke passed", "sh deploy.sh rollback"];
        assert_has_all(comment(issue, deployed[0]), &fields);
    }
    let fields = ["acme/shop/pull/", "woodward/SHOP-2", "specs/SHOP-2/spec.md", "sh check.sh", "#pay", "`@tester`"];
    assert_has_all(comment(&large, tested[0]), &fields);
    assert_has_all(comment(&large, "Tests failed"), &["SHOP-3, SHOP-4", "`@builder`"]);
    assert_has_all(comment(&large, "Tests passed"), &["3 passed", "- [ ] Buy a pen", "![1-cart.png]", "`@admin`"]);
    let children = items(&large["children"]);
    assert_eq!(children.iter().map(|child| text(&child["title"])).collect::<Vec<_>>(), ["No receipt", "Wrong tax"]);
    assert_has_all(text(&children[1]["description"]), &["Buy a book", "![1-cart.png]"]);
    assert_eq!(items(&project.board()["tickets"]).len(), 2, "a sub-issue is no ticket");
    for faults in [fakes.linear("faults", json!({})), fakes.github("faults", json!({}))] {
        assert_has_all(&faults.to_string(), &["5xx", "lost", "429"]);
    }
    project.woodward(&["verify"]).ok();
}
