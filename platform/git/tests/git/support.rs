use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use tempfile::TempDir;
use woodward_git::{Landing, Repo, Start, Workspace};
use woodward_proto::{Advanced, Built, Candidate, Oid, Site, Slot, Snapshot, TicketId, Work};

/// Local settings, which outweigh those of whoever runs the tests.
const INIT: &str = r#"git init -q -b main --template= . && mkdir .git/hooks && cat >>.git/config <<END
[user]
name = Tester
email = tester@example.com
[commit]
gpgsign = false
[core]
autocrlf = false
excludesFile = /dev/null
hooksPath = $PWD/.git/hooks
END"#;

/// A repository whose path has spaces and accents, with `a.txt`, `b.txt` and a `.gitignore` on `main`.
pub struct Project {
    pub repo: Repo,
    pub site: Site,
    pub outside: PathBuf,
    _folder: TempDir,
}

impl Project {
    pub fn without_commit() -> Self {
        let folder = TempDir::new().unwrap();
        let outside = folder.path().canonicalize().unwrap();
        let checkout = outside.join(format!("mon dépôt {}", "long ".repeat(24))).join("café");
        fs::create_dir_all(&checkout).unwrap();
        sh(&checkout, INIT);
        let site = Site {
            sandbox: None,
            hidden_tests: None,
            worktree_dir: outside.join("mes créneaux"),
            target: "main".to_owned(),
            setup: Vec::new(),
            copy: Vec::new(),
            command_timeout: Duration::from_secs(120),
            max_file_size: 10_000_000,
            checkout,
        };
        Self { repo: Repo::discover(&site.checkout).unwrap(), site, outside, _folder: folder }
    }

    pub fn new() -> Self {
        let project = Self::without_commit();
        project.commit(r"echo a >a.txt; echo b >b.txt; printf '.env\n*.o\ndeps/\n' >.gitignore");
        project
    }

    /// Runs a script as the user, in their checkout.
    pub fn sh(&self, script: &str) -> String {
        sh(&self.site.checkout, script)
    }

    pub fn commit(&self, script: &str) {
        self.sh(&format!("{script}\ngit add -A; git commit -qm 'By hand'"));
    }

    pub fn hook(&self, name: &str, script: &str) {
        write_program(&self.site.checkout.join(".git/hooks").join(name), script);
    }

    pub fn tip(&self) -> Oid {
        self.repo.tip("main").unwrap().unwrap()
    }

    pub fn status(&self) -> String {
        self.sh("git status --porcelain")
    }

    pub fn prepare(&self, slot: Slot, start: Start) -> Workspace {
        Workspace::prepare(&self.repo, &self.site, slot, start).unwrap()
    }

    pub fn author(&self, ticket: &str, work: Option<&Work>) -> Workspace {
        self.prepare(Slot::Work(0), Start::Author { ticket: &id(ticket), work, rebase: true })
    }

    /// A first attempt, whose agent is the script.
    pub fn attempt(&self, ticket: &str, script: &str) -> Snapshot {
        act(&self.author(ticket, None), script)
    }

    pub fn landing(&self) -> Landing {
        Landing::new(self.repo.clone(), self.site.clone())
    }

    pub fn build(&self, ticket: &str, work: &Work) -> Built {
        self.landing().build(work, None, &format!("[{ticket}] Title\n\nWoodward-Ticket: {ticket}"), false)
    }

    pub fn candidate(&self, ticket: &str, script: &str) -> Candidate {
        candidate(self.build(ticket, &self.attempt(ticket, script).work))
    }

    pub fn land(&self, ticket: &str, work: &Work) -> Candidate {
        let candidate = candidate(self.build(ticket, work));
        assert_eq!(self.landing().advance(&candidate), Advanced::Landed);
        assert_eq!(self.tip(), candidate.commit);
        candidate
    }

    pub fn file(&self, rev: impl std::fmt::Display, path: &str) -> Option<String> {
        self.repo.read_file(rev, path).unwrap().map(|bytes| String::from_utf8(bytes).unwrap())
    }
}

pub fn id(text: &str) -> TicketId {
    TicketId::parse(text).unwrap()
}

pub fn act(workspace: &Workspace, script: &str) -> Snapshot {
    sh(workspace.path(), script);
    workspace.snapshot(&[]).unwrap()
}

#[track_caller]
pub fn candidate(built: Built) -> Candidate {
    let Built::Candidate(candidate) = built else { panic!("{built:?}") };
    candidate
}

pub fn paths(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.changes.iter().map(|change| change.path.as_str()).collect()
}

/// Its stdout. Any command that fails fails the test.
#[track_caller]
pub fn sh(dir: &Path, script: &str) -> String {
    let output = Command::new("sh")
        .args(["-ec", script])
        .current_dir(dir)
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        // Some tests look at lock files and spell out hashes.
        .envs([("GIT_DEFAULT_REF_FORMAT", "files"), ("GIT_DEFAULT_HASH", "sha1")])
        .output()
        .unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{script}\n{stdout}{}", String::from_utf8_lossy(&output.stderr));
    stdout.trim_end().to_owned()
}

pub fn write_program(path: &Path, script: &str) {
    // A file that this process had open for writing while another thread forked could not be run: "text file busy".
    let written =
        Command::new("sh").args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0""#]).arg(path).arg(script).status();
    assert!(written.unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
