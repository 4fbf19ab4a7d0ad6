//! Runs somebody else's command with a bound on its time and on its output.

use std::{
    collections::VecDeque,
    io::{self, PipeReader, Read},
    os::unix::process::CommandExt,
    process::{Command, ExitStatus},
    time::{Duration, Instant},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, WaitId, WaitIdOptions, kill_process_group, waitid},
};

use crate::{Signal, descendants, identity::uninterrupted};

/// How long a command that ran out of time has to tidy up. git removes its lock files on TERM.
const TERM_GRACE: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bounded {
    /// The exit status, or none if the command ran out of time.
    pub status: Option<ExitStatus>,
    /// The end of stdout and stderr, as they came.
    pub output: String,
}

/// The last bytes of a stream.
#[derive(Debug, Clone)]
pub struct Tail {
    bytes: VecDeque<u8>,
    limit: usize,
}

impl Tail {
    pub fn new(limit: usize) -> Self {
        Self { bytes: VecDeque::new(), limit }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let bytes = &bytes[bytes.len().saturating_sub(self.limit)..];
        self.bytes.drain(..(self.bytes.len() + bytes.len()).saturating_sub(self.limit));
        self.bytes.extend(bytes);
    }

    pub fn text(&self) -> String {
        let (front, back) = self.bytes.as_slices();
        String::from_utf8_lossy(&[front, back].concat()).into_owned()
    }
}

/// Runs the command in a process group of its own, and kills that group afterwards. Its stdin is the caller's to set.
pub fn run_bounded(mut command: Command, timeout: Duration, max_output_bytes: usize) -> io::Result<Bounded> {
    let (output, writer) = io::pipe()?;
    let (exit, exit_writer) = io::pipe()?;
    rustix::io::ioctl_fionbio(&output, true)?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).process_group(0).spawn()?;
    drop(command);
    drop(child.stdin.take());
    let leader = Pid::from_child(&child);
    // The leader stays unreaped until its group is killed, which keeps the group's id from being given out again.
    let waiter = std::thread::Builder::new().spawn(move || {
        let _ = uninterrupted(|| waitid(WaitId::Pid(leader), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT));
        drop(exit_writer);
    });

    let mut running = Running { output: Some(output), exit, tail: Tail::new(max_output_bytes) };
    let has_exited = waiter.and_then(|_| running.exits_within(timeout));
    if !matches!(has_exited, Ok(true)) {
        let tree = descendants(child.id());
        let _ = kill_process_group(leader, Signal::Term.into());
        let _ = running.exits_within(TERM_GRACE);
        for process in tree {
            process.signal(Signal::Kill);
        }
    }
    let _ = kill_process_group(leader, Signal::Kill.into());
    let _ = child.kill();
    let status = child.wait()?;
    running.read_available();
    Ok(Bounded { status: has_exited?.then_some(status), output: running.tail.text() })
}

struct Running {
    /// The output's pipe, or none once the output has ended. A process that left the group may hold it open for ever,
    /// so its end is never awaited.
    output: Option<PipeReader>,
    /// This closes when the command has exited.
    exit: PipeReader,
    tail: Tail,
}

impl Running {
    fn exits_within(&mut self, limit: Duration) -> io::Result<bool> {
        let start = Instant::now();
        while let Some(left) = limit.checked_sub(start.elapsed()) {
            let wait = Timespec::try_from(left.min(Duration::from_secs(3600))).ok();
            let mut watched: Vec<_> =
                std::iter::once(&self.exit).chain(&self.output).map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
            uninterrupted(|| poll(&mut watched, wait.as_ref()))?;
            if !watched[0].revents().is_empty() {
                return Ok(true);
            }
            self.read_available();
        }
        Ok(false)
    }

    /// Reads no more than a pipe can hold, so that an endless writer cannot keep the caller here.
    fn read_available(&mut self) {
        let mut chunk = [0; 16 * 1024];
        for _ in 0..64 {
            match self.output.as_mut().map(|output| output.read(&mut chunk)) {
                Some(Ok(0)) => self.output = None,
                Some(Ok(length)) => self.tail.push(&chunk[..length]),
                Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => {}
                Some(Err(_)) | None => return,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ProcessId;

    const LONG: Duration = Duration::from_secs(300);

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn the_tail_of_both_streams_is_kept() {
        let ran = run_bounded(shell("yes | head -c 300000; echo out; echo err >&2; exit 3"), LONG, 10).unwrap();
        assert_eq!((ran.status.unwrap().code(), ran.output.as_str()), (Some(3), "y\nout\nerr\n"));
    }

    #[test]
    fn a_background_child_neither_delays_nor_survives() {
        let ran = run_bounded(shell("trap '' TERM; sleep 600 & echo $!"), LONG, 100).unwrap();
        assert!(ran.status.unwrap().success());
        let start = Instant::now();
        while ProcessId::of(ran.output.trim().parse().unwrap()).is_some() {
            assert!(start.elapsed() < LONG);
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    #[test]
    fn a_tail_keeps_only_its_last_bytes() {
        let mut tail = Tail::new(4);
        for (piece, expected) in
            [("ab", "ab"), ("cde", "bcde"), ("", "bcde"), ("longer", "nger"), ("éaaa", "\u{fffd}aaa")]
        {
            tail.push(piece.as_bytes());
            assert_eq!(tail.text(), expected);
        }
    }

    #[test]
    fn a_missing_program_is_an_error_and_not_a_time_out() {
        let error = run_bounded(Command::new("/no/such/program"), LONG, 100).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }

    #[test]
    fn a_command_that_ignores_term_runs_out_of_time() {
        let ran = run_bounded(shell("trap '' TERM; sleep 600"), Duration::from_millis(50), 100).unwrap();
        assert_eq!(ran.status, None);
    }
}
