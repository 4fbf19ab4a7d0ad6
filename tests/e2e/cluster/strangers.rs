//! A project's name on a NATS server belongs to one repository.

use super::*;

const TAKEN: &str = "the project name `shop` belongs to";

/// Runs a command in another repository, which has the project's settings and nothing else in common with it.
fn as_stranger(project: &Project, args: &[&str]) -> Output {
    let (git, folder) = (Git::at(&project.scratch, "other/shop"), project.scratch.join("other/shop"));
    if !folder.exists() {
        git.init();
        git.commit("woodward.toml", &project.read("woodward.toml"));
    }
    Running::start(&project.scratch, project.command(args).current_dir(folder)).finish()
}

#[test]
fn another_repository_cannot_take_a_projects_tickets() {
    let Some(carrier) = Carrier::nats() else { return };
    let project = quick().over(carrier).create();
    project.run();
    project.nats().publish("woodward.shop.tickets", &[], ticket("A-1").to_string());

    as_stranger(&project, &["run"]).exits(2).warns(TAKEN).warns("another repository").warns("set `project`");
    as_stranger(&project, &["serve", "--http", "127.0.0.1:0"]).exits(2).warns(TAKEN);
    as_stranger(&project, &["doctor", "--quick"]).exits(1).prints(TAKEN);
    std::fs::rename(&project.root, project.scratch.join("away")).unwrap();
    as_stranger(&project, &["run"]).exits(2).warns(TAKEN);
    std::fs::rename(project.scratch.join("away"), &project.root).unwrap();

    project.run().ok();
    project.git().assert_landed(&["A-1"]);
}

#[test]
fn a_second_clone_follows_the_first_only_when_that_is_gone_and_a_fork_never() {
    let Some(carrier) = Carrier::nats() else { return };
    let cluster = Cluster::around(quick().over(carrier).create());
    let run = |clone| cluster.start_on(clone, &["run"]).finish();
    run("first");
    cluster.nats().publish("woodward.shop.tickets", &[], ticket("A-1").to_string());

    run("second").exits(2).warns("another clone");
    std::fs::remove_dir_all(cluster.scratch.join("first")).unwrap();
    cluster.on("fork", &[]);
    Git::at(&cluster.scratch, "fork").run(&["remote", "set-url", "origin", "../fork.git"]);
    run("fork").exits(2).warns("another repository");

    run("second").ok();
    Git::at(&cluster.scratch, "second").assert_landed(&["A-1"]);
}

#[test]
fn a_cluster_takes_a_shallow_clone_and_refuses_a_fork() {
    let Some(cluster) = Cluster::of(quick()) else { return };
    cluster.git().commit("more.txt", "more");
    cluster.git().run(&["push", "--quiet", "origin", "main"]);
    let top = Git::at(&cluster.scratch, "");
    top.run(&["clone", "--quiet", "--bare", "remote.git", "fork.git"]);
    let remote = format!("file://{}", cluster.scratch.join("remote.git").display());
    for (clone, source) in [("fork", &["fork.git"][..]), ("shallow", &["--depth=1", &remote])] {
        top.run(&[&["clone", "--quiet"], source, &[clone]].concat());
        Git::at(&cluster.scratch, clone).set_identity();
    }
    cluster.add("A-1");
    cluster.write("../theirs.md", ticket("B-1").to_string());
    let refuses = |args: &[&str]| drop(cluster.start_on("fork", args).finish().exits(2).warns(TAKEN));

    refuses(&["add", "../theirs.md"]);
    let _leader = cluster.coordinator("leader", LEADS);
    for args in
        [&["add", "../theirs.md"][..], &["status"], &["run"], &["host"], &["dashboard", "--http", "127.0.0.1:0"]]
    {
        refuses(args);
    }
    cluster.start_on("fork", &["doctor", "--quick"]).finish().exits(1).prints(TAKEN);

    let _host = cluster.host("shallow", &[]);
    cluster.wait_for_status("A-1", "done");
    assert_eq!(cluster.hosts_of("A-1", "Backend"), ["shallow"]);
    assert_eq!(cluster.row("B-1"), Value::Null);
}
