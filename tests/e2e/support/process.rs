//! A program that a test started, and what it printed.

use std::{
    fmt,
    fs::{self, File},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command},
    sync::atomic::{AtomicU32, Ordering},
};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use super::{Scratch, assert_contains, wait::wait_for_some};

/// It is killed when dropped. Its output goes to files, so that it never waits for the test to read.
pub struct Running {
    child: Child,
    label: String,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Running {
    #[track_caller]
    pub fn start(scratch: &Scratch, command: &mut Command) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let [stdout, stderr] = ["out", "err"].map(|end| scratch.join(format!("output/{number}.{end}")));
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let label = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap()).process_group(0);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start `{label}`: {error}"));
        Self { child, label, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Signals its whole process group, as a terminal does for Ctrl-C.
    pub fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// `kill -9` of this one process.
    pub fn kill(mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// What it has printed so far.
    pub fn output(&self) -> Output {
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        Output { label: self.label.clone(), code: None, stdout: read(&self.stdout), stderr: read(&self.stderr) }
    }

    #[track_caller]
    pub fn finish(mut self) -> Output {
        let status = wait_for_some(format!("the end of `{}`", self.label), || self.child.try_wait().unwrap());
        Output { code: status.code(), ..self.output() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("{}", self.output());
        }
    }
}

pub struct Output {
    label: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "wrong exit code of {self}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Stdout holds this text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on the stdout of {self}");
        self
    }

    /// Stderr holds this text.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on the stderr of {self}");
        self
    }

    /// Stdout or stderr holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert_contains(format!("{}{}", self.stdout, self.stderr), text);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("not JSON ({error}): {self}"))
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`\n--- stdout\n{}--- stderr\n{}", self.label, self.stdout, self.stderr)
    }
}
