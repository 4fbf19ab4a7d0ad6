//! What lands passes `setup` and the checks in a fresh clone: they test the commit, and nothing else.

use std::fs;

use crate::support::*;

const TEST: &str = "import unittest, shop\nclass T(unittest.TestCase):\n    def test(self): assert shop.TOTAL == 1\n";
const UNITTEST: &str = "python3 -B -m unittest discover -s tests";
/// What `pip install -e .` leaves in an environment, with no network.
const INSTALL: &str = r#"echo "$PWD/src" >"$(echo "$VIRTUAL_ENV"/lib/*/site-packages)/__editable__.shop.pth""#;

fn python_project() -> Setup {
    quick()
        .file("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n")
        .file("src/shop/__init__.py", "TOTAL = 1\n")
        .file("tests/test_shop.py", TEST)
}

/// Runs `woodward` in a shell whose active environment was filled by the script.
fn with_active_environment(project: &Project, script: &str, args: &str) -> Output {
    let environment = project.scratch.join("venv");
    let environment = environment.display();
    let line = format!(
        "set -e; test -d {environment} || python3 -m venv --without-pip {environment}
         . {environment}/bin/activate; {script}; exec woodward {args}"
    );
    Running::start(&project.scratch, project.scratch.command("sh").args(["-c", &line]).current_dir(&project.root))
        .finish()
}

#[test]
fn checks_that_import_another_copy_are_refused_before_any_agent_starts() {
    let copy = r#"cp -r src/shop "$VIRTUAL_ENV"/lib/*/site-packages/"#;
    for (install, origin) in [(INSTALL, "shop/src/shop/__init__.py"), (copy, "site-packages/shop/__init__.py")] {
        // The first check does see the worktree, and so would notice a broken file.
        let project = python_project()
            .settings(&format!("checks = ['python3 -B -c \"import src.shop\"', '{UNITTEST}']"))
            .ticket(ticket("A-1"))
            .implementer("A-1", "echo 'TOTAL = 2' >src/shop/__init__.py")
            .create();

        with_active_environment(&project, install, "run").exits(2).says(origin).says("python3 -m venv .venv");
        with_active_environment(&project, "true", "doctor").exits(1).prints("imports shop from").prints(origin);

        assert_eq!(project.note("agents"), "");
        project.git().assert_tidy();
    }
}

#[test]
fn an_install_after_the_first_run_is_noticed() {
    let project = python_project().check(&format!("echo ran >>\"$E2E_SCRATCH/notes/check\"; {UNITTEST}")).create();

    with_active_environment(&project, "true", "run").ok();
    with_active_environment(&project, "true", "run").ok();
    assert_eq!(project.note("check"), "ran\n");

    with_active_environment(&project, INSTALL, "run").exits(2).says("imports shop from");
}

#[test]
fn a_worktrees_own_environment_serves_setup_checks_and_verify_and_the_users_is_left_alone() {
    let project = python_project()
        .settings(&format!(
            "setup = ['test -z \"$VIRTUAL_ENV\" || test -d .venv', 'python3 -m venv --without-pip .venv', '''{INSTALL} ''']"
        ))
        .check(UNITTEST)
        .ticket(ticket("A-1").field("Verify", "`python3 -B -c 'from shop import TAX'`"))
        .implementer("A-1", "if first_attempt; then echo 'TAX = ('; else echo 'TOTAL = TAX = 1'; fi >src/shop/__init__.py")
        .create();

    with_active_environment(&project, INSTALL, "run").ok();

    assert_contains(&project.log().first(event("CHECKS_FAILED"))["output"], "SyntaxError");
    assert_eq!(project.git().file("src/shop/__init__.py"), "TOTAL = TAX = 1");
    assert_eq!(project.git().files_of("A-1"), ["src/shop/__init__.py"]);
    let mut ask = project.scratch.command(project.scratch.join("venv/bin/python"));
    let origin = ask.args(["-B", "-c", "import shop; print(shop.__file__)"]).output().unwrap().stdout;
    assert_contains(String::from_utf8_lossy(&origin), project.root.to_str().unwrap());
}

#[test]
fn init_gives_a_python_project_an_environment_in_each_worktree() {
    let project = python_project().create();
    fs::remove_file(project.root.join("woodward.toml")).unwrap();

    project.woodward(&["init"]).ok();

    let settings = project.read("woodward.toml");
    assert_contains(&settings, r#"setup = ["python3 -m venv .venv", ".venv/bin/python -m pip install --quiet -e ."]"#);
    assert_contains(&settings, r#"checks = [".venv/bin/python -m unittest discover -s tests"]"#);
}

#[test]
fn checks_that_reach_the_checkout_by_a_path_or_a_variable_are_refused() {
    for (check, is_refused) in [
        ("cd ~/shop && grep -q total lib/cart.js", true),
        ("grep -q total \"$NODE_PATH/cart.js\"", true),
        ("test -d ~/shop && grep -q total lib/cart.js", false),
    ] {
        let project =
            quick().folder("home/shop").file("lib/cart.js", "total\n").check(check).ticket(ticket("A-1")).create();
        let mut run = project.command(&["run"]);
        run.envs(check.contains("NODE_PATH").then(|| ("NODE_PATH", project.root.join("lib"))));

        let run = Running::start(&project.scratch, &mut run).finish();

        if is_refused {
            run.exits(2).says("with the worktree's sources broken").says(project.root.to_str().unwrap());
            assert_eq!(project.note("agents"), "");
        } else {
            run.ok();
        }
    }
}

#[test]
fn doctor_says_whether_the_checks_notice_broken_sources() {
    let doctor = |check| quick().file("cart.js", "total\n").check(check).create().woodward(&["doctor"]).ok();
    doctor("grep -q total cart.js").prints("they see the worktree");
    doctor("true").prints("every source file in the worktree is broken");
}

#[test]
fn a_check_never_runs_what_setup_built_from_an_earlier_tree() {
    for setup in [
        "mkdir -p node_modules dist; cp *.sh dist",
        // These two are written for a new worktree only.
        "mkdir node_modules dist && cp *.sh dist",
        "test -d node_modules || { mkdir node_modules dist; cp *.sh dist; }",
    ] {
        let project = quick()
            .settings(&format!("max_workers = 1\nsetup = ['{setup}']"))
            .file(".gitignore", "dist\nnode_modules\n")
            .file("cart.sh", "true\n")
            .check("sh dist/cart.sh")
            .ticket(ticket("A-1"))
            .ticket(ticket("A-2").field("Depends On", "A-1"))
            .implementer("A-2", "if first_attempt; then echo '('; else echo ': mended'; fi >cart.sh")
            .create();

        project.run().ok();

        assert_eq!(project.git().file("cart.sh"), ": mended", "{setup}");
        project.log().assert_none(event("RETRY_SCHEDULED"));
    }
}

#[test]
fn work_that_breaks_setup_goes_back_to_an_agent_who_can_mend_it() {
    let script = "if first_attempt; then echo '('; else note built <dist/built; echo ': mended'; fi >package.json";
    let project = quick()
        .settings("setup = ['sh package.json', 'mkdir -p dist; cp package.json dist/built']")
        .file("package.json", ": first\n")
        .ticket(ticket("A-1"))
        .implementer("A-1", script)
        .create();

    project.run().ok();

    assert_contains(&project.packets("A-1", "Backend")[1]["feedback"], "`sh package.json`");
    assert_eq!([project.note("built"), project.git().file("package.json")], [": first\n", ": mended"]);
    project.log().assert_none(event("RETRY_SCHEDULED"));
}

#[test]
fn commands_run_in_bash() {
    if which::which("bash").is_err() {
        return skip("bash is not installed");
    }
    let project = quick()
        .settings("checks = ['test ! -e first &>/dev/null']\nsetup = ['[[ -e README.md ]]']")
        .ticket(ticket("A-1").field("Verify", "`set -o pipefail; cat second | sort`"))
        .implementer("A-1", "rm -f first; if first_attempt; then put first x; else put second x; fi")
        .create();

    project.run().ok();

    assert_eq!(project.git().files_of("A-1"), ["second"]);
    assert_eq!(project.log().first(event("CHECKS_FAILED"))["command"], "test ! -e first &>/dev/null");
}
