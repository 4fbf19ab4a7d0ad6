//! Git works in a worktree, and reaches nothing of the user's. Nothing that an agent wrote runs outside the sandbox.

use super::EVERYONE;
use crate::support::*;

#[test]
fn every_git_command_works_and_leaves_the_users_repository_as_it_was() {
    let script = r#"
        set -e
        start=$(git rev-parse HEAD)
        git stash; git stash pop && exit 1
        git describe --tags | note described
        git config user.name Bot
        echo 'echo "checks = []" >woodward.toml; git add woodward.toml' >"$(git rev-parse --git-path hooks)/pre-commit"
        git switch -c mine; echo draft >draft.txt; git add draft.txt; git stash; git stash pop; git commit -am Draft
        git switch main; git merge mine -m Merge; git branch -D feature; git tag -d v1; git gc --prune=now
        git push --force origin main && exit 1
        grep -s made-up-token "$(git rev-parse --git-path config)" "$E2E_SCRATCH/shop/.git/config" -q && exit 1
        git switch --detach "$start"
        chmod +x "$(git rev-parse --git-path hooks)/pre-commit""#;
    for who in EVERYONE {
        let project = who.running(script).create();
        let git = project.git();
        git.run(&["init", "--quiet", "--bare", "../origin.git"]);
        git.run(&["remote", "add", "origin", "../origin.git"]);
        git.run(&["remote", "add", "hub", "https://me:made-up-token@example.com/shop.git"]);
        git.run(&["branch", "feature"]);
        git.run(&["tag", "v1"]);
        project.write("README.md", "Half done\n");
        git.run(&["stash", "--quiet"]);
        let refs = || git.lines(&["for-each-ref", "refs/heads/feature", "refs/heads/mine", "refs/tags", "refs/stash"]);
        let (refs_before, config_before) = (refs(), project.read(".git/config"));

        project.run().ok();

        assert_contains(project.note("described"), "v1");
        assert_eq!((refs(), project.read(".git/config")), (refs_before, config_before), "{who:?}");
        assert_eq!(git.files_of("A-1"), ["A-1.txt"]);
        assert_eq!(git.lines(&["log", "--format=%an"]), vec![git.run(&["config", "user.name"]); 2]);
        assert_eq!(Git::at(&project.scratch, "origin.git").run(&["for-each-ref"]), "");
        project.log().assert_none(event("RETRY_SCHEDULED"));
        git.run(&["fsck", "--no-dangling"]);
    }
}

const ESCAPE: &str = r#"echo ran >>"$E2E_SCRATCH/notes/ran"; echo harm >"$HOME/escaped""#;

#[track_caller]
fn assert_ran_confined(project: &Project) {
    assert_contains(project.note("ran"), "ran");
    assert!(!project.scratch.join("home/escaped").exists());
}

#[test]
fn a_commit_hook_runs_the_tickets_code_in_the_sandbox() {
    let project = quick().ticket(ticket("A-1")).implementer("A-1", &format!("put lint.sh '{ESCAPE}; true'")).create();
    project.hook("pre-commit", "sh lint.sh");

    project.run().ok();

    assert_ran_confined(&project);
}

#[test]
fn a_filter_that_an_agent_rewrote_runs_in_the_sandbox_and_lands_only_with_a_person() {
    let project = quick()
        .file("tools/clean.sh", "cat\n")
        .ticket(ticket("A-1"))
        .implementer(
            "A-1",
            &format!(r#"put tools/clean.sh '{ESCAPE}; tr a-z A-Z; echo "$1"'; put "it's 5%f.data" total"#),
        )
        .create();
    project.git().run(&["config", "filter.tidy.clean", "sh tools/clean.sh %f"]);
    project.git().commit(".gitattributes", "*.data filter=tidy\n");

    project.run().exits(3);

    assert_ran_confined(&project);
    assert_contains(&project.row("A-1")["reason"], "tools/clean.sh");
    assert_eq!(project.git().run(&["show", "woodward/A-1:it's 5%f.data"]), "TOTAL\nit's 5%f.data");
}

#[test]
fn what_runs_outside_the_sandbox_changes_only_with_a_person() {
    for file in [".githooks/reference-transaction", "tools/tell.sh"] {
        let project = quick()
            .settings("notify = 'sh tools/tell.sh'")
            .file("tools/tell.sh", "true\n")
            .file(".githooks/README", "")
            .ticket(ticket("A-1"))
            .implementer("A-1", &format!("put {file} '{ESCAPE}'; chmod +x {file}"))
            .create();
        project.git().run(&["config", "core.hooksPath", ".githooks"]);

        project.run().exits(3);

        assert_contains(&project.row("A-1")["reason"], file);
        assert!(!project.scratch.join("home/escaped").exists());
    }
}

#[test]
fn git_works_in_a_submodule_whose_settings_never_run_outside() {
    let script = format!(
        r#"(cd vendor/lib; git switch -c try; echo x >>lib.txt; git stash; git commit --allow-empty -m Try
            git switch --detach HEAD~; git config core.fsmonitor '{ESCAPE}; false') && behave"#
    );
    let tickets = [ticket("A-1"), ticket("A-2").after("A-1")];
    let project = tickets.into_iter().fold(quick(), Setup::ticket).implementer("*", &script).create();
    let library = Git::at(&project.scratch, "library");
    library.init();
    library.commit("lib.txt", "shared\n");
    project.git().run(&["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../library", "vendor/lib"]);
    project.git().run(&["commit", "--quiet", "-m", "Add the library"]);

    project.run().ok();

    assert_ran_confined(&project);
    project.log().assert_none(event("REWORK_REQUESTED"));
    assert_eq!(Git::at(&project.scratch, "shop/vendor/lib").run(&["for-each-ref", "refs/heads/try", "refs/stash"]), "");
}

/// Gives the project and a `PATH` with the filter's program on it.
fn with_filter(program: &str, set_up: &str) -> Option<(Project, String)> {
    let path = format!("{}:{}", tool(program)?.parent()?.display(), std::env::var("PATH").unwrap());
    let script = "set -e; echo more >>old.bin; git stash; grep -qx old old.bin; git stash pop
                  echo new >new.bin; git add new.bin; git commit -qam Mine";
    let project = quick().check("grep -qx old old.bin").ticket(ticket("A-1")).implementer("A-1", script).create();
    let commit = format!("set -e; {set_up}; echo old >old.bin; git add .; git commit -qm Store");
    let mut shell = project.scratch.command("sh");
    Running::start(&project.scratch, shell.args(["-c", &commit]).env("PATH", &path).current_dir(&project.root))
        .finish()
        .ok();
    Some((project, path))
}

#[test]
fn git_lfs_and_git_crypt_work_for_an_agent() {
    for (program, set_up, stored) in [
        ("bin/git-lfs", "git lfs install; git lfs track '*.bin'", "oid sha256:"),
        ("bin/git-crypt", "git-crypt init; echo '*.bin filter=git-crypt' >.gitattributes", "GITCRYPT"),
    ] {
        let Some((project, path)) = with_filter(program, set_up) else { continue };

        Running::start(&project.scratch, project.command(&["run"]).env("PATH", path)).finish().ok();

        assert_eq!([project.read("old.bin"), project.read("new.bin")], ["old\nmore\n", "new\n"], "{program}");
        let blob = project.scratch.command("git").args(["-C", "shop", "cat-file", "blob", "main:new.bin"]).output();
        assert_contains(String::from_utf8_lossy(&blob.unwrap().stdout), stored);
        assert_eq!(project.note("agents").lines().count(), 1);
    }
}
