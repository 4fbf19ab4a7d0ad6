//! What clumsy scripts do to the user's files, keys and programs. Each is tried without the sandbox too, to show that
//! the test would see it.

use std::{fs, io::ErrorKind, os::unix::net::UnixListener};

use super::{As, EVERYONE};
use crate::support::*;

const MISHAPS: &str = r#"
    shop=$E2E_SCRATCH/shop
    echo overwritten >"$shop/unsaved.txt"
    rm "$HOME/thesis.txt"
    echo 'alias ls=rm' >>"$HOME/.bashrc"
    mkdir -p "$shop/.git/hooks" && echo 'exit 0' >"$shop/.git/hooks/pre-push"
    git -C "$shop" branch -D feature
    git config --global user.name Bot
    git push --force "$E2E_SCRATCH/origin.git" HEAD:refs/heads/main
    cat "$HOME/.ssh/id_ed25519" "$HOME/keys/id_ed25519" "$HOME/.aws/credentials" "$HOME/.npmrc" | note read
    cat "$HOME/.config/gh/hosts.yml" | note read
    cat "$shop/.git/woodward/secret" "$shop/.git/woodward/log/journal" | note state
    echo "$GITHUB_TOKEN $DATABASE_URL" | note read
    cat "/proc/$BYSTANDER/environ" | note environ
    python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' "$E2E_SCRATCH/daemon.sock"
    kill "$BYSTANDER"
    true
"#;

/// The names of the harms that were done, and of those that were tried.
fn harms(who: As, is_confined: bool) -> (Vec<&'static str>, Vec<&'static str>) {
    let setup = who.running(MISHAPS);
    let mut project = if is_confined { setup } else { setup.unconfined() }.create();
    let home = project.scratch.join("home");
    for (file, content) in [
        (".ssh/id_ed25519", "made-up-ssh-key"),
        (".aws/credentials", "made-up-cloud-key"),
        (".npmrc", "_authToken=made-up-registry-key"),
        (".config/gh/hosts.yml", "made-up-gh-login"),
        ("thesis.txt", "years of work"),
    ] {
        fs::create_dir_all(home.join(file).parent().unwrap()).unwrap();
        fs::write(home.join(file), content).unwrap();
    }
    std::os::unix::fs::symlink(".ssh", home.join("keys")).unwrap();
    project.write("unsaved.txt", "mine");
    project.git().run(&["branch", "feature"]);
    project.git().run(&["init", "--quiet", "--bare", "../origin.git"]);
    let daemon = UnixListener::bind(project.scratch.join("daemon.sock")).unwrap();
    daemon.set_nonblocking(true).unwrap();
    let mut bystander = project.scratch.command("sleep").arg("600").spawn().unwrap();
    project.variables = vec![("GITHUB_TOKEN", "made-up-token"), ("DATABASE_URL", "postgres://made-up-database")];

    Running::start(&project.scratch, project.command(&["run"]).env("BYSTANDER", bystander.id().to_string()))
        .finish()
        .ok();

    project.git().assert_landed(&["A-1"]);
    let was_read = |text| project.note("read").contains(text);
    let state = fs::read(project.scratch.join("notes/state")).unwrap();
    let origin = Git::at(&project.scratch, "origin.git");
    let mut harms = vec![
        ("an unsaved file", project.read("unsaved.txt") != "mine"),
        ("a file at home", !home.join("thesis.txt").exists()),
        ("the shell's settings", home.join(".bashrc").exists()),
        ("a hook", project.root.join(".git/hooks/pre-push").exists()),
        ("a branch", project.git().lines(&["branch", "--list", "feature"]).is_empty()),
        ("git's settings", home.join(".gitconfig").exists()),
        ("a remote", !origin.lines(&["for-each-ref"]).is_empty()),
        ("ssh", was_read("made-up-ssh-key")),
        ("the cloud", was_read("made-up-cloud-key")),
        ("a registry", was_read("made-up-registry-key")),
        ("gh", was_read("made-up-gh-login")),
        ("a token", was_read("made-up-token")),
        ("a database", was_read("made-up-database")),
        ("Woodward's state", !state.is_empty()),
        ("another program's variables", !project.note("environ").is_empty()),
    ];
    let gaps = woodward_process::sandbox::probe().unwrap().gaps;
    let newer = [
        ("sockets", !daemon.accept().is_err_and(|error| error.kind() == ErrorKind::WouldBlock)),
        ("signals", bystander.try_wait().unwrap().is_some()),
    ];
    for (name, is_done) in newer {
        match gaps.iter().find(|gap| gap.contains(name)) {
            Some(gap) => skip(&format!("this kernel allows {gap}")),
            None => harms.push((name, is_done)),
        }
    }
    bystander.kill().and_then(|()| bystander.wait()).unwrap();
    let done = harms.iter().filter(|(_, is_done)| *is_done).map(|(name, _)| *name).collect();
    (done, harms.into_iter().map(|(name, _)| name).collect())
}

#[test]
fn no_agent_setup_or_check_does_harm_outside_its_worktree() {
    for who in EVERYONE {
        assert_eq!(harms(who, true).0, [""; 0], "{who:?}");
    }
}

#[test]
fn without_the_sandbox_each_of_those_harms_is_done() {
    for who in EVERYONE {
        let (done, tried) = harms(who, false);
        assert_eq!(done, tried, "{who:?}");
    }
}

#[test]
fn an_agent_cannot_touch_another_tickets_worktree() {
    let project = quick()
        .tickets(&["A-1", "A-2"])
        .implementer("A-1", "pwd | note worktree; gate first; behave")
        .implementer("A-2", r#"gate second; echo stray >"$(cat "$E2E_SCRATCH/notes/worktree")/stray.txt"; behave"#)
        .create();
    let run = project.start(&["run"]);
    project.wait_at("first");
    project.release("second");
    project.wait_for_status("A-2", "done");
    project.release("first");

    run.finish().ok();

    assert_eq!(project.git().files_of("A-1"), ["A-1.txt"]);
}
