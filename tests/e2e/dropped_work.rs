//! Work that is easy to lose. It lands, or it is kept and stops the ticket with the reason.

use std::{fs, path::Path};

use crate::support::*;

/// The file as the one ref in the ticket's reason holds it.
#[track_caller]
fn kept(project: &Project, id: &str, path: &str) -> String {
    let shown = project.woodward(&["show", id]).ok().stdout;
    let name = shown.split_whitespace().find(|word| word.starts_with("refs/woodward/")).expect(&shown);
    project.git().run(&["show", &format!("{name}:{path}")])
}

fn with_ignored_path(setup: Setup) -> Project {
    setup.file(".gitignore", "lib/\n").ticket(ticket("A-1").paths(&["web/lib/util.ts", "web/page.ts"])).create()
}

#[test]
fn a_named_file_that_is_ignored_stops_the_ticket_until_the_rule_is_changed() {
    let project = with_ignored_path(quick());
    project.woodward(&["check"]).ok().says("web/lib/util.ts, which is ignored by `lib/` in .gitignore:1");

    project.run().exits(3).prints("web/lib/util.ts cannot land");
    project.git().assert_landed(&[]);
    assert_eq!(kept(&project, "A-1", "web/lib/util.ts"), "A-1, attempt 1");

    project.git().commit(".gitignore", "/lib/\n");
    project.woodward(&["retry", "A-1"]).ok();
    project.run().ok();
    assert_eq!(project.git().files_of("A-1"), ["web/lib/util.ts", "web/page.ts"]);
}

#[test]
fn a_person_may_land_the_rest_without_the_ignored_file() {
    let project = with_ignored_path(sdlc());
    project.run().exits(3);

    project.woodward(&["approve", "A-1"]).ok();

    project.run().ok();
    assert_eq!(project.git().files_of("A-1"), [MEMORY_BANK, "web/page.ts"]);
}

#[test]
fn an_ignored_file_counts_if_the_report_claims_it_and_not_if_it_is_a_by_product() {
    let project = quick()
        .file(".gitignore", "lib/\n*.o\n")
        .ticket(ticket("A-1").paths(&["web/"]))
        .ticket(ticket("A-2").paths(&["app/"]))
        .implementer("A-1", "put web/lib/util.ts a; put web/page.ts b; report")
        .implementer("A-2", "put app/main.c a; echo x >app/main.o; report")
        .create();

    project.run().exits(3);

    project.git().assert_landed(&["A-2"]);
    assert_eq!(kept(&project, "A-1", "web/lib/util.ts"), "a");
}

#[test]
fn a_scaffold_with_a_repository_of_its_own_lands_as_files() {
    let script = "put app/main.js a; put app/.gitignore out; put app/out b; put app/inner/x.js c; put app/debug.log d
        git -C app/inner init -q; cd app; git init -q; git add main.js
        git -c user.name=A -c user.email=a@example.com commit -qm new; cd ..; append README.md 'See app/'";
    let project = quick()
        .file(".gitignore", "*.log\n")
        .ticket(ticket("A-1"))
        .ticket(ticket("A-2").after("A-1"))
        .implementer("A-1", script)
        .implementer("A-2", "test ! -e app/.git && edit")
        .create();

    project.run().ok();

    assert_eq!(project.git().files_of("A-1"), ["README.md", "app/.gitignore", "app/inner/x.js", "app/main.js"]);
}

/// The submodule is one commit behind its remote.
fn with_submodule(setup: Setup, script: &str) -> Project {
    let project = setup.ticket(ticket("A-1")).implementer("A-1", &format!("put cart.txt a; {script}")).create();
    let library = Git::at(&project.scratch, "library");
    library.init();
    library.commit("lib.txt", "old\n");
    library.commit("lib.txt", "new\n");
    project.git().run(&["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../library", "lib"]);
    project.git().run(&["-C", "lib", "checkout", "--quiet", "HEAD^"]);
    project.git().run(&["commit", "--quiet", "--all", "-m", "Add the library"]);
    project
}

#[test]
fn work_inside_a_submodule_is_kept_and_stops_the_ticket() {
    let commit = "git -C lib -c user.name=A -c user.email=a@example.com commit -qam fix; git -C lib tag v2";
    for (file, then) in [("lib/lib.txt", "true"), ("lib/added.txt", "true"), ("lib/lib.txt", commit)] {
        let project = with_submodule(quick(), &format!("put {file} mended; {then}"));

        project.run().exits(3).prints("inside the submodule lib");
        assert_eq!(kept(&project, "A-1", file), "mended");

        project.woodward(&["approve", "A-1"]).ok();
        project.run().ok();
        assert_eq!(project.git().files_of("A-1"), ["cart.txt"]);
    }
}

#[test]
fn a_submodule_may_move_to_a_commit_of_its_remote_and_setup_may_build_in_it() {
    let setup = quick().settings("setup = ['echo built >lib/built.txt']");
    let project = with_submodule(setup, "git -C lib checkout -q origin/main");

    project.run().ok();

    assert_eq!(project.git().files_of("A-1"), ["cart.txt", "lib"]);
}

/// Commits as a person would, in a worktree of their own.
fn commit_on_branch(project: &Project, path: &str, content: &str) -> String {
    project.git().run(&["worktree", "add", "--quiet", "../mine", "woodward/A-1"]);
    let mine = Git::at(&project.scratch, "mine");
    mine.commit(path, content);
    let commit = mine.tip();
    project.git().run(&["worktree", "remove", "../mine"]);
    commit
}

#[test]
fn a_retry_goes_on_from_a_persons_commit_and_asks_about_files_out_of_scope() {
    let project =
        quick().check("test -e fix.txt || test ! -e cart.txt").ticket(ticket("A-1").paths(&["cart.txt"])).create();
    project.run().exits(3);
    let commit = commit_on_branch(&project, "fix.txt", "mine\n");

    project.woodward(&["retry", "A-1"]).ok();
    project.run().exits(3).prints("commits on its branch change files outside its paths: fix.txt");
    project.woodward(&["approve", "A-1"]).ok();
    project.run().ok();

    assert_eq!(project.git().files_of("A-1"), ["cart.txt", "fix.txt"]);
    assert_ne!(project.git().run(&["for-each-ref", "--contains", &commit]), "");
}

#[test]
fn a_persons_commit_lands_whenever_it_is_made() {
    let library = ". \"$E2E_SCRATCH/library.sh\"";
    let during_the_checks = quick().check(&format!("{library}; [ ! -e A-1.txt ] || gate here"));
    let during_a_later_stage = sdlc().role("Documentation", "gate here; behave");
    for setup in [during_the_checks, during_a_later_stage] {
        let project = setup.ticket(ticket("A-1")).create();
        let run = project.start(&["run"]);
        project.wait_at("here");

        commit_on_branch(&project, "fix.txt", "mine\n");
        project.release("here");

        run.finish().ok();
        assert_eq!(project.git().file("fix.txt"), "mine");
        project.git().assert_landed(&["A-1"]);
        project.git().assert_tidy();
    }
}

#[test]
fn an_agents_own_commit_on_the_branch_is_folded_in() {
    let script =
        "git switch -qC woodward/A-1; put draft.txt a; git add draft.txt; git commit -qm draft; rm draft.txt; edit";
    let project = quick().ticket(ticket("A-1")).implementer("A-1", script).create();

    project.run().ok();

    assert_eq!(project.git().files_of("A-1"), ["A-1.txt"]);
    assert_eq!(project.packets("A-1", "Backend").len(), 1);
}

#[test]
fn a_cancelled_external_agent_cannot_write_into_the_next_tickets_work() {
    let Some(nats) = Carrier::nats() else { return };
    let project = quick().over(nats).settings("agents.Backend.kind = 'external'").ticket(ticket("A-1")).create();
    let write = |offer: &Value, file: &str| fs::write(Path::new(text(&offer["worktree"])).join(file), "x\n").unwrap();
    let mut offers = project.nats().subscribe("woodward.shop.work.Backend");
    let _server = project.serve();
    let cancelled = offers.receive();
    project.woodward(&["cancel", "A-1"]).ok();
    project.wait_for(event("WORKTREE_RELEASED"));

    project.woodward(&["add", "--title", "Next", "--id", "A-2"]).ok();
    let next = offers.receive();
    write(&cancelled, "late.txt");
    write(&next, "cart.txt");
    project.nats().reply(&next, json!({"event": "TASK_COMPLETED", "ticket_id": "A-2", "agent_name": "Backend"}));

    project.wait_for_status("A-2", "done");
    assert_eq!(project.git().files_of("A-2"), ["cart.txt"]);
}

#[test]
fn a_named_file_that_the_agent_left_only_in_its_git_is_kept_and_stops_the_ticket() {
    for set_aside in [
        "echo total >cart.py; git stash -u; echo other >other; git stash -u",
        "git switch -c mine; echo total >cart.py; git add cart.py; git commit -m Cart; git switch --detach HEAD~",
        "git worktree add helper; (cd helper; echo total >cart.py; git add cart.py; git commit -m Cart)",
    ] {
        let project = quick()
            .ticket(ticket("A-1").paths(&["cart.py", "README.md"]))
            .implementer("A-1", &format!("{set_aside}; echo more >>README.md"))
            .create();

        project.run().exits(3).prints("cart.py cannot land");

        assert_eq!(kept(&project, "A-1", "cart.py"), "total", "{set_aside}");
    }
}

#[test]
fn a_stashed_first_try_stops_nothing() {
    let script = "echo first >cart.py; git stash -u; echo second >cart.py";
    let project = quick().ticket(ticket("A-1").paths(&["cart.py"])).implementer("A-1", script).create();

    project.run().ok();

    assert_eq!(project.git().file("cart.py"), "second");
}

#[test]
fn a_product_of_setup_lands_if_the_ticket_names_it() {
    let project = quick()
        .settings("setup = ['echo locked | tee deps.lock >other.txt']")
        .ticket(ticket("A-1").paths(&["deps.lock", "README.md"]))
        .implementer("A-1", "append README.md more")
        .create();

    project.run().ok();

    assert_eq!(project.git().files_of("A-1"), ["README.md", "deps.lock"]);
}

#[test]
fn the_named_edit_of_an_ignored_product_or_of_a_copy_stops_the_ticket() {
    let project = quick()
        .settings("setup = ['echo default >config.ini']\ncopy = ['local.ini']")
        .file(".gitignore", "config.ini\n")
        .ticket(ticket("A-1").paths(&["config.ini", "local.ini", "README.md"]))
        .create();
    project.write("local.ini", "mine\n");

    project.run().exits(3);

    let reason = project.row("A-1")["reason"].to_string();
    assert_contains(&reason, "config.ini cannot land");
    assert_contains(&reason, "the edit of local.ini cannot land");
}

#[test]
fn an_ignored_file_is_untracked_or_asked_for_through_the_agents_index() {
    let project = quick()
        .file("debug.log", "noise\n")
        .ticket(ticket("A-1"))
        .ticket(ticket("A-2").after("A-1"))
        .implementer("A-1", "git rm --cached debug.log; echo '*.log' >.gitignore")
        .implementer("A-2", "echo sample >fixture.log; git add -f fixture.log; echo more >>README.md")
        .create();

    project.run().exits(3).prints("fixture.log cannot land");

    assert_eq!(project.git().files_of("A-1"), [".gitignore", "debug.log"]);
    assert_eq!(kept(&project, "A-2", "fixture.log"), "sample");
}

#[test]
fn a_submodule_can_follow_its_remote_and_can_be_replaced_by_plain_files() {
    let project = quick()
        .settings("target = 'main'")
        .ticket(ticket("A-1"))
        .ticket(ticket("A-2").after("A-1"))
        .implementer("A-1", "git -c protocol.file.allow=always submodule update --remote")
        .implementer("A-2", "text=$(cat lib/lib.txt); git rm -q lib; put lib/lib.txt $text")
        .create();
    let library = Git::at(&project.scratch, "library");
    library.init();
    library.commit("lib.txt", "old\n");
    project.git().run(&["config", "--global", "protocol.file.allow", "always"]);
    project.git().run(&["submodule", "--quiet", "add", "../library", "lib"]);
    project.git().run(&["commit", "--quiet", "-m", "Add the library"]);
    library.commit("lib.txt", "new\n");
    // A filled submodule in the user's checkout would be in the way of the plain files.
    project.git().run(&["switch", "--quiet", "-c", "mine"]);

    project.run().ok();

    assert_eq!(project.git().run(&["show", "main:lib/lib.txt"]), "new");
}
