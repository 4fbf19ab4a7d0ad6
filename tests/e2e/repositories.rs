//! The user's repository is theirs: their uncommitted work, their other worktrees and their hooks.

use std::fs;

use crate::support::*;

/// Everything that the user has not committed, as git and as the disk see it.
fn uncommitted(project: &Project) -> [String; 3] {
    let status = ["status", "--porcelain", "--ignored"];
    [&status[..], &["diff", "--binary"], &["diff", "--cached", "--binary"]].map(|args| project.git().run(args))
}

#[test]
fn r1_staged_unstaged_and_untracked_work_survives_a_landing() {
    let setup = quick().file("cart.txt", "old\n").file("till.txt", "old\n").file("gone.txt", "old\n");
    let project = setup.file(".gitignore", "*.log\n").ticket(ticket("A-1").paths(&["cart.txt", "new/a.txt"])).create();
    project.write("till.txt", "staged\n");
    project.write("added.bin", b"\0\xff staged");
    project.git().run(&["add", "till.txt", "added.bin"]);
    project.write("till.txt", "staged\nand then edited");
    project.write("new/notes.txt", "untracked\r\n");
    project.write("debug.log", "ignored");
    fs::remove_file(project.root.join("gone.txt")).unwrap();
    let before = uncommitted(&project);

    project.run().ok();

    // Once the folder has a tracked file, git names the untracked one in it.
    assert_eq!(uncommitted(&project), before.map(|listing| listing.replace("?? new/\n", "?? new/notes.txt\n")));
    assert_eq!([project.read("new/notes.txt"), project.read("debug.log")], ["untracked\r\n", "ignored"]);
    assert_eq!(project.read("cart.txt"), "old\nA-1, attempt 1\n");
    assert_eq!(project.git().files_of("A-1"), ["cart.txt", "new/a.txt"]);
    assert_eq!(project.git().run(&["stash", "list"]), "");
}

#[test]
fn r1_a_landing_that_would_touch_the_users_work_waits_for_it() {
    let cases = [("EDITED-1", "edited.txt"), ("UNTRACKED-1", "untracked.txt")];
    let setup = quick().file("edited.txt", "old\n").ticket(ticket("FREE-1"));
    let project = cases.iter().fold(setup, |setup, (id, file)| setup.ticket(ticket(id).paths(&[file]))).create();
    cases.iter().for_each(|(_, file)| project.write(file, "the user's\n"));

    project.run().exits(3);

    project.git().assert_landed(&["FREE-1"]);
    let _server = project.serve();
    for (id, file) in cases {
        assert_eq!(project.read(file), "the user's\n");
        project.wait_for_status(id, "blocked");
        project.woodward(&["why", id]).ok().prints(file);
    }
    project.write("edited.txt", "old\n");
    fs::remove_file(project.root.join("untracked.txt")).unwrap();
    for (id, _) in cases {
        assert_eq!(project.wait_for_status(id, "done")["reworks"], 0);
    }
    assert_eq!(project.note("agents").lines().count(), 3);
    assert_eq!(project.git().run(&["status", "--porcelain"]), "");
}

#[test]
fn r2_the_target_may_be_checked_out_nowhere_or_in_another_worktree() {
    let project = quick().settings("target = 'main'").ticket(ticket("A-1")).create();
    let start = project.git().tip();
    project.git().run(&["switch", "--quiet", "--create", "feature"]);

    project.run().ok();
    project.git().run(&["worktree", "add", "--quiet", "../other", "main"]);
    let other = Git::at(&project.scratch, "other");
    project.write("../other/A-2.txt", "in the way");
    project.write("../next.md", ticket("A-2").to_string());
    project.woodward(&["run", "../next.md"]).exits(3);
    project.woodward(&["why", "A-2"]).ok().prints("A-2.txt").prints("other");
    fs::remove_file(project.scratch.join("other/A-2.txt")).unwrap();
    project.run().ok();

    assert_eq!(other.landed(), ["A-1", "A-2"]);
    assert_eq!(project.read("../other/A-2.txt"), "A-2, attempt 1\n");
    assert_eq!(other.run(&["status", "--porcelain"]), "");
    assert_eq!((project.git().tip(), project.git().run(&["status", "--porcelain"])), (start, String::new()));
}

#[test]
fn r7_a_hook_that_rejects_sends_the_work_back_and_one_that_rewrites_is_checked() {
    let project = quick()
        .check(r#"cat A-1.txt >>"$E2E_SCRATCH/notes/checked""#)
        .ticket(ticket("A-1"))
        .implementer("A-1", "if first_attempt; then put A-1.txt debugger; else put A-1.txt tidy; fi")
        .create();
    let lint = "! grep -q debugger A-1.txt || { echo 'A-1.txt:1 has a debugger'; exit 1; }
        echo TIDY >A-1.txt; git add A-1.txt";
    project.hook("pre-commit", lint);
    project.hook("commit-msg", r#"echo 'Reviewed-by: the hook' >>"$1""#);

    project.run().ok();

    assert_contains(&project.packets("A-1", "Backend")[1]["feedback"], "A-1.txt:1 has a debugger");
    assert_eq!(project.git().file("A-1.txt"), "TIDY");
    assert_eq!(project.note("checked").lines().last(), Some("TIDY"), "the checks ran on the tree that landed");
    assert_contains(project.git().run(&["log", "-1"]), "Reviewed-by: the hook");
    project.git().assert_landed(&["A-1"]);
    project.git().assert_tidy();
}

/// The hook is never bypassed, the work is kept, and it lands with no new agent once the hook is mended.
fn a_broken_hook_calls_a_person(setup: Setup, hook: &str, reason: &str) {
    let project = setup.settings("retry_backoff = '1ms'").ticket(ticket("A-1")).create();
    project.hook("pre-commit", hook);

    project.run().exits(3);

    project.woodward(&["why", "A-1"]).ok().prints(reason);
    assert_eq!(project.row("A-1")["status"], "needs_human");
    assert_eq!(project.git().run(&["show", "woodward/A-1:A-1.txt"]), "A-1, attempt 1");
    project.git().assert_landed(&[]);
    project.wait_for_no_processes();

    project.hook("pre-commit", "true");
    project.write("woodward.toml", project.read("woodward.toml").replace("\"1s\"", "\"30m\""));
    project.woodward(&["retry", "A-1"]).ok();
    project.run().ok();
    assert_eq!(project.note("agents").lines().count(), 1);
}

#[test]
fn r7_a_hook_that_hangs_is_ended_and_reported() {
    a_broken_hook_calls_a_person(quick().settings("check_timeout = '1s'"), "sleep 9001", "did not end");
}

#[test]
fn r7_a_hook_that_lacks_its_helper_is_reported() {
    a_broken_hook_calls_a_person(quick(), "no-such-linter --staged", "no-such-linter");
}

#[test]
fn r8_paths_may_be_long_and_have_spaces_and_accents() {
    let folder = format!("{}/it's my shöp", ["un dossier très long"; 8].join("/"));
    let file = "src/[id]/café $(menu) 表.txt";
    let emitting = "edit; report | woodward emit";
    let project = sdlc().folder(&folder).ticket(ticket("A-1").paths(&[&format!("`{file}`")]));
    let project = project.implementer("A-1", emitting).create();
    let _server = project.serve();

    assert_eq!(project.wait_for_status("A-1", "done")["reworks"], 0);

    assert_eq!(project.git().files_of("A-1"), [MEMORY_BANK, file]);
    assert_eq!(project.read(file), "A-1, attempt 1\n");
    project.woodward(&["diff", "A-1"]).ok().prints("+A-1, attempt 1");
}

#[test]
fn r9_no_commit_a_detached_head_or_no_identity_is_named_before_any_agent_starts() {
    let project = quick().ticket(ticket("A-1")).create();
    let (git, tip) = (project.git(), project.git().tip());
    let refused = |cause, remedy| {
        project.run().exits(2).warns(cause).warns(remedy);
        assert_eq!(project.note("agents"), "");
    };

    git.run(&["update-ref", "-d", "refs/heads/main"]);
    refused("no commit", "git commit");
    git.run(&["update-ref", "refs/heads/main", &tip]);
    git.run(&["switch", "--quiet", "--detach"]);
    refused("detached", "git switch");
    git.run(&["switch", "--quiet", "main"]);
    git.run(&["config", "--remove-section", "user"]);
    git.run(&["config", "user.useConfigOnly", "true"]);
    refused("name", "git config user.name");
    git.set_identity();

    project.run().ok();
    git.assert_landed(&["A-1"]);
}

#[test]
fn a_git_that_cannot_be_told_the_merge_base_merges_all_the_same() {
    let script = r#"echo "- By $WOODWARD_TICKET" >>CHANGELOG.md; edit"#;
    let setup = quick().file("CHANGELOG.md", "# Changes\n").tickets(&["A-1", "A-2"]);
    let project = setup.implementer("*", &format!("gate $WOODWARD_TICKET; {script}")).create();
    let (real, wrapper) = (which::which("git").unwrap(), project.scratch.join("old/git"));
    let refuse = r#"case "$*" in *--merge-base=*) : >"$0.refused"; exit 129 ;; esac"#;
    project.hook("git", &format!("{refuse}\nexec '{}' \"$@\"", real.display()));
    fs::create_dir(project.scratch.join("old")).unwrap();
    fs::rename(project.root.join(".git/hooks/git"), &wrapper).unwrap();
    let path = format!("{}:{}", project.scratch.join("old").display(), std::env::var("PATH").unwrap());

    let run = Running::start(&project.scratch, project.command(&["run"]).env("PATH", path));
    project.wait_at("A-1");
    project.wait_at("A-2");
    project.release("A-1");
    project.wait_for_status("A-1", "done");
    project.release("A-2");
    run.finish().ok();

    assert!(wrapper.with_extension("refused").exists());
    assert_eq!(project.read("CHANGELOG.md"), "# Changes\n- By A-1\n- By A-2\n");
}
