//! A repository with the real binary in it. When a test fails, its log is printed.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::Command,
};

use serde_json::Value;

use super::{
    Git, Log, Nats, Output, Pattern, Running, Scratch, event, items, scratch::write_file, wait::wait_for_some,
    wait_until,
};

/// The instants of a landing at which `WOODWARD_CRASH_AT` kills the coordinator, in their order.
pub const LANDING_STEPS: [&str; 8] = [
    "LANDING_QUEUED",
    "built",
    "CANDIDATE_BUILT",
    "CHECKS_PASSED",
    "LANDING_STARTED",
    "advanced",
    "TICKET_LANDED",
    "tidied",
];

pub struct Project {
    pub scratch: Scratch,
    pub root: PathBuf,
    /// For every `woodward` that the test starts.
    pub variables: Vec<(&'static str, &'static str)>,
    nats: Option<Nats>,
}

impl Project {
    pub fn new(scratch: Scratch, root: PathBuf, nats: Option<Nats>) -> Self {
        Self { scratch, root, variables: Vec::new(), nats }
    }

    pub fn git(&self) -> Git<'_> {
        Git::at(&self.scratch, &self.root)
    }

    #[track_caller]
    pub fn nats(&self) -> &Nats {
        self.nats.as_ref().expect("the project is not on NATS")
    }

    /// Writes a file in the user's checkout, and does not commit it.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write_file(&self.root.join(path), content);
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).expect(path)
    }

    /// Installs a git hook: the body of a shell script, which may use the words of `agent.sh`.
    pub fn hook(&self, name: &str, script: &str) {
        let path = self.root.join(".git/hooks").join(name);
        write_file(&path, format!("#!/bin/sh\n. \"$E2E_SCRATCH/library.sh\"\n{script}\n"));
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }

    /// A file of the event store, such as `journal` or `index`.
    pub fn store(&self, name: &str) -> PathBuf {
        self.root.join(".git/woodward/log").join(name)
    }

    /// `woodward` with these arguments, for a test that changes its environment before [`Running::start`].
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.scratch.command(env!("CARGO_BIN_EXE_woodward"));
        command.current_dir(&self.root).args(args).envs(self.variables.iter().copied());
        command
    }

    /// Starts `woodward` in the background.
    pub fn start(&self, args: &[&str]) -> Running {
        Running::start(&self.scratch, &mut self.command(args))
    }

    /// Starts a coordinator that kills itself at a crash point, such as one of the [`LANDING_STEPS`].
    pub fn start_doomed(&self, command: &str, step: &str) -> Running {
        Running::start(&self.scratch, self.command(&[command]).env("WOODWARD_CRASH_AT", step))
    }

    /// Runs `woodward` to its end.
    #[track_caller]
    pub fn woodward(&self, args: &[&str]) -> Output {
        self.start(args).finish()
    }

    #[track_caller]
    pub fn run(&self) -> Output {
        self.woodward(&["run"])
    }

    /// Starts `woodward serve`, and waits until it has taken over.
    #[track_caller]
    pub fn serve(&self) -> Running {
        let starts = || self.log().count(event("COORDINATOR_STARTED"));
        let before = starts();
        let mut server = self.start(&["serve"]);
        wait_until("`serve` to start", || {
            assert!(!server.has_ended(), "`serve` ended");
            starts() > before
        });
        server
    }

    #[track_caller]
    pub fn log(&self) -> Log {
        Log::parse(&self.woodward(&["log", "--json"]).ok().stdout)
    }

    #[track_caller]
    pub fn board(&self) -> Value {
        self.woodward(&["status", "--json"]).ok().json()
    }

    /// The ticket's row on the board, or null.
    #[track_caller]
    pub fn row(&self, id: &str) -> Value {
        items(&self.board()["tickets"]).iter().find(|row| row["id"] == id).cloned().unwrap_or_default()
    }

    /// Waits for a record, and gives the first that matches.
    #[track_caller]
    pub fn wait_for(&self, pattern: Pattern) -> Value {
        wait_for_some(&pattern, || self.log().all(pattern.clone()).first().copied().cloned())
    }

    /// Waits for a status such as `needs_human`, and gives the ticket's row.
    #[track_caller]
    pub fn wait_for_status(&self, id: &str, status: &str) -> Value {
        wait_for_some(format!("{id} to be {status}"), || Some(self.row(id)).filter(|row| row["status"] == status))
    }

    /// Waits until a script stands at `gate NAME`.
    #[track_caller]
    pub fn wait_at(&self, gate: &str) {
        wait_until(format!("a script at the gate {gate}"), || self.has_reached(gate));
    }

    pub fn has_reached(&self, gate: &str) -> bool {
        self.scratch.join(format!("gates/{gate}.reached")).exists()
    }

    /// Opens the gate for good.
    pub fn release(&self, gate: &str) {
        write_file(&self.scratch.join(format!("gates/{gate}.open")), "");
    }

    /// What scripts gave to `note NAME`.
    pub fn note(&self, name: &str) -> String {
        fs::read_to_string(self.scratch.join("notes").join(name)).unwrap_or_default()
    }

    /// The packet of each scripted agent that ran for this ticket in this role, in the order of their starts.
    pub fn packets(&self, ticket: &str, role: &str) -> Vec<Value> {
        let read = |worker| serde_json::from_slice(&fs::read(self.scratch.join("packets").join(worker)).unwrap());
        let all: Vec<Value> = self.note("agents").lines().map(|worker| read(worker).unwrap()).collect();
        all.into_iter().filter(|packet| packet["ticket"]["id"] == ticket && packet["role"] == role).collect()
    }

    /// The command lines of this project's live processes that hold the text.
    pub fn processes_like(&self, text: &str) -> Vec<String> {
        self.scratch.processes().into_iter().map(|(_, line)| line).filter(|line| line.contains(text)).collect()
    }

    /// Waits until every process of this project has ended by itself.
    #[track_caller]
    pub fn wait_for_no_processes(&self) {
        wait_until("every process to end", || self.scratch.processes().is_empty());
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        eprintln!("--- processes\n{:#?}", self.scratch.processes());
        self.scratch.kill_everything();
        if let Ok(output) = self.command(&["log", "--json"]).output() {
            eprintln!("--- log");
            for line in String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).lines() {
                eprintln!("{}", woodward_proto::clip(line, 600));
            }
        }
    }
}
