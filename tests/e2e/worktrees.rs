//! Worktrees hold all that the work needs, give up only the work, and go away.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
};

use crate::support::*;

#[test]
fn r3_r4_fifty_tickets_start_at_once_and_a_hundred_landings_leave_nothing() {
    let ids: Vec<_> = (1..=100).map(|number| format!("A-{number}")).collect();
    // Fifty agents that polled a gate would starve the machine.
    let script = r#"flock -s "$E2E_SCRATCH/barrier" true; behave"#;
    let project = quick().settings("max_workers = 50").tickets(&ids).implementer("*", script).create();
    let barrier = File::create(project.scratch.join("barrier")).unwrap();
    barrier.lock().unwrap();

    let run = project.start(&["run"]);
    wait_until("fifty agents", || project.note("agents").lines().count() >= 50);
    barrier.unlock().unwrap();
    run.finish().ok();

    let log = project.log();
    log.assert_none(event("RETRY_SCHEDULED"));
    log.assert_none(event("REWORK_REQUESTED"));
    assert_eq!(project.note("agents").lines().count(), 100);
    project.git().assert_landed(&ids.iter().map(String::as_str).collect::<Vec<_>>());
    project.git().assert_tidy();
    assert_eq!(project.git().lines(&["for-each-ref", "--format=%(refname)"]), ["refs/heads/main"]);
    let left = project.scratch.command("find").args(["state", "-name", "README.md"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&left.stdout), "");
    project.git().run(&["fsck", "--no-dangling"]);
}

#[test]
fn r4_low_disk_stops_new_work_until_there_is_room() {
    let Some(disk) = Disk::mount() else { return };
    let project = quick().on(&disk).settings("min_free_disk = '30MB'").ticket(ticket("A-1")).create();
    fs::write(disk.join("ballast"), vec![0; 30_000_000]).unwrap();

    project.run().exits(3).says("disk");
    let _server = project.serve();
    assert_contains(&project.wait_for_status("A-1", "blocked")["reason"], "disk");
    assert_eq!(project.note("agents"), "");
    disk.free();

    project.wait_for_status("A-1", "done");
}

#[test]
fn r5_an_ignored_env_file_reaches_agent_and_checks_but_no_commit_or_log() {
    const SECRET: &str = "made-up-for-this-test";
    let project = quick()
        .settings("copy = ['.env']")
        .file(".gitignore", ".env\n")
        .check(r#"tee -a "$E2E_SCRATCH/notes/check" <.env; grep -q 'attempt 2' A-1.txt || ! test -e A-1.txt"#)
        .ticket(ticket("A-1"))
        .implementer("A-1", r#"note agent <.env; edit; git add --force .env; report "\"answer\": \"$(cat .env)\"""#)
        .create();
    project.write(".env", format!("API_KEY={SECRET}\n"));

    let run = project.run().ok();

    assert_contains(project.note("agent"), SECRET);
    assert_contains(project.note("check"), SECRET);
    assert_contains(&project.log().first(event("CHECKS_FAILED"))["output"], "API_KEY=");
    assert_eq!(project.git().files_of("A-1"), ["A-1.txt"]);
    assert_lacks(project.git().run(&["log", "--all", "--patch"]), SECRET);
    assert_lacks(project.woodward(&["export"]).ok(), SECRET);
    assert_lacks(project.woodward(&["transcript", "A-1"]).ok().prints("API_KEY=[redacted]"), SECRET);
    assert_lacks(run, SECRET);
}

#[test]
fn r6_submodules_are_filled_and_cleaned_up() {
    let project = quick()
        .check("grep -q shared vendor/lib/lib.txt")
        .ticket(ticket("A-1").paths(&["cart.txt"]))
        .implementer("A-1", "cp vendor/lib/lib.txt cart.txt")
        .create();
    let library = Git::at(&project.scratch, "library");
    library.init();
    library.commit("lib.txt", "shared\n");
    project.git().run(&["-c", "protocol.file.allow=always", "submodule", "--quiet", "add", "../library", "vendor/lib"]);
    project.git().run(&["commit", "--quiet", "-m", "Add the library"]);

    project.run().ok();

    assert_eq!(project.git().files_of("A-1"), ["cart.txt"]);
    assert_eq!([project.read("cart.txt"), project.read("vendor/lib/lib.txt")], ["shared\n"; 2]);
    project.git().assert_tidy();
}

#[test]
fn r6_git_lfs_files_are_whole_in_worktrees_and_pointers_in_commits() {
    let Some(lfs) = tool("bin/git-lfs") else { return };
    let project = quick()
        .check("grep -q 'old picture' old.png")
        .ticket(ticket("A-1").paths(&["new.png"]))
        .implementer("A-1", "cp old.png new.png; echo retouched >>new.png")
        .create();
    let git = project.git();
    for (key, verb) in [("clean", "clean -- %f"), ("smudge", "smudge -- %f"), ("process", "filter-process")] {
        git.run(&["config", &format!("filter.lfs.{key}"), &format!("'{}' {verb}", lfs.display())]);
    }
    git.run(&["config", "filter.lfs.required", "true"]);
    git.commit(".gitattributes", "*.png filter=lfs -text\n");
    git.commit("old.png", "old picture\n");
    // git-lfs installs hooks that look for it on the PATH.
    fs::remove_dir_all(project.root.join(".git/hooks")).unwrap();
    let mut run = project.command(&["run"]);
    let path = format!("{}:{}", lfs.parent().unwrap().display(), std::env::var("PATH").unwrap());

    Running::start(&project.scratch, run.env("PATH", path)).finish().ok();

    assert_eq!(git.files_of("A-1"), ["new.png"]);
    assert_contains(git.file("new.png"), "oid sha256:");
    assert_eq!(project.read("new.png"), "old picture\nretouched\n");
    git.assert_tidy();
}

#[test]
fn r6_line_ends_and_file_modes_are_kept() {
    let script = r"printf 'two\r\n' | tee -a converted.bat >>raw.txt; chmod +x tool.sh; ln -s tool.sh alias.sh";
    let project = quick()
        .file(".gitattributes", "*.bat text eol=crlf\n")
        .file("converted.bat", "one\r\n")
        .file("untouched.bat", "one\r\n")
        .file("raw.txt", "one\r\n")
        .file("tool.sh", "true\n")
        .check("! grep -q two raw.txt || { test -x tool.sh && ./alias.sh; }")
        .ticket(ticket("A-1").paths(&["converted.bat", "raw.txt", "tool.sh", "alias.sh"]))
        .implementer("A-1", script)
        .create();

    project.run().ok();

    let git = project.git();
    assert_eq!(git.files_of("A-1"), ["alias.sh", "converted.bat", "raw.txt", "tool.sh"]);
    assert_eq!([git.file("converted.bat"), git.file("raw.txt")], ["one\ntwo", "one\r\ntwo\r"]);
    assert_eq!([project.read("converted.bat"), project.read("raw.txt")], ["one\r\ntwo\r\n"; 2]);
    assert_eq!(git.lines(&["ls-tree", "--format=%(objectmode)", "HEAD", "alias.sh", "tool.sh"]), ["120000", "100755"]);
    assert_ne!(fs::metadata(project.root.join("tool.sh")).unwrap().permissions().mode() & 0o100, 0);
    git.assert_tidy();
}

#[test]
fn r10_what_checks_and_setup_leave_behind_is_no_change() {
    let project = sdlc()
        .settings("max_workers = 1\nsetup = ['mkdir -p modules; echo installed >modules/lib.txt']")
        .check("test -e modules/lib.txt && mkdir -p build && date >build/out.o && echo stamp >>README.md")
        .ticket(ticket("A-1").paths(&["cart.txt"]).field("Verify", "`touch coverage.xml; grep 'attempt 2' cart.txt`"))
        .ticket(ticket("A-2").paths(&["till.txt"]))
        .create();

    project.run().ok();

    project.log().assert_none(event("PROTOCOL_VIOLATION"));
    assert_eq!(project.git().files_of("A-1"), [MEMORY_BANK, "cart.txt"]);
    assert_eq!(project.git().files_of("A-2"), [MEMORY_BANK, "till.txt"]);
    project.git().assert_tidy();
}
