//! `woodward guard`: the parent of one command and, as a subreaper, of all that the command leaves behind. The guard
//! outlives a killed worker for just long enough to end that tree, and holds the attempt's lock until then.
//!
//! Its stdin is a socket to the worker. Over it come the command's stdin and the lock; its end, whether the worker
//! closed it or died, is the order to stop. The guard answers with one [`ProcessExit`] when the whole tree is gone.

use std::{
    ffi::OsString,
    io::{self, IoSlice, IoSliceMut, Write},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::ExitCode,
    time::Duration,
};

use rustix::{
    io::{Errno, FdFlags, fcntl_setfd},
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        recvmsg, sendmsg,
    },
    process::{Pid, WaitOptions, kill_process_group, wait},
};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::{
    io::AsyncReadExt,
    signal::unix::{self, SignalKind},
    time::{Instant, timeout},
};
use woodward_process::{Signal, descendants, kill_marked, sandbox};

/// Sent before the order to stop, this byte gives the command a Ctrl-C and a moment to act on it.
pub(crate) const INTERRUPT: u8 = 3;
const INTERRUPT_GRACE: Duration = Duration::from_secs(5);
const TERM_GRACE: Duration = Duration::from_secs(2);
/// Only a process that is stuck in the kernel, or that became another user's, outlasts this.
const KILL_PATIENCE: Duration = Duration::from_secs(10);
/// The longest that a guard takes to stop, with time to spare.
pub(crate) const STOP_LIMIT: Duration = Duration::from_secs(30);
/// Where there are no subreapers, this variable is how orphans are found.
const TREE_MARK: &str = "WOODWARD_TREE";

/// Holds the command's sandbox, as JSON. The guard itself stays outside, where the command cannot signal it.
pub(crate) const SANDBOX: &str = "WOODWARD_SANDBOX";

/// How the command ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ProcessExit {
    Code(i32),
    Signal(i32),
    Unstartable(String),
}

/// Sends the command's stdin and the attempt's lock to the guard. A descriptor in flight is open too, so the lock has
/// no gap.
pub(crate) fn hand_over(socket: &UnixStream, stdin: BorrowedFd<'_>, lock: BorrowedFd<'_>) -> io::Result<()> {
    let descriptors = [stdin, lock];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut message = SendAncillaryBuffer::new(&mut space);
    message.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(socket, &[IoSlice::new(&[0])], &mut message, SendFlags::empty())?;
    Ok(())
}

fn take_over(socket: &UnixStream) -> io::Result<[OwnedFd; 2]> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut message = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut message, RecvFlags::empty())?;
    let descriptors: Vec<OwnedFd> = match message.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(descriptors)) => descriptors.collect(),
        _ => Vec::new(),
    };
    descriptors.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
    descriptors.try_into().map_err(|_| io::Error::other("no worker is at the other end of stdin"))
}

/// Runs `woodward guard -- PROGRAM [ARGUMENT…]`.
pub fn guard(args: Vec<OsString>) -> ExitCode {
    woodward_process::name_process("woodward-guard");
    let command = args.strip_prefix(&["--".into()]).unwrap_or(&args);
    match crate::runtime::new().and_then(|runtime| runtime.block_on(run_guarded(command))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            crate::files::complain(format_args!("`guard` is for workers to start, and it failed: {error}"));
            ExitCode::FAILURE
        }
    }
}

async fn run_guarded(command: &[OsString]) -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let [stdin, _lock] = take_over(&socket)?;
    socket.set_nonblocking(true)?;
    let mut worker = tokio::net::UnixStream::from_std(socket.try_clone()?)?;
    let mut term = unix::signal(SignalKind::terminate())?;
    // A group that is orphaned while one of its members is stopped gets HUP, which must not end the guard.
    let mut hangup = unix::signal(SignalKind::hangup())?;

    let exit = match ProcessTree::start(command, stdin) {
        Ok(mut tree) => {
            tokio::select! {
                () = tree.command_ended() => {}
                order = worker.read_u8() => if matches!(order, Ok(INTERRUPT)) {
                    tree.interrupt().await;
                },
                _ = term.recv() => {}
                _ = hangup.recv() => {}
            }
            tree.end().await
        }
        Err(error) => ProcessExit::Unstartable(error.to_string()),
    };
    // A worker that died needs no answer.
    let _ = socket.write_all(&serde_json::to_vec(&exit)?);
    Ok(())
}

struct ProcessTree {
    command: Pid,
    exit: Option<ProcessExit>,
    child_ended: unix::Signal,
    /// The value that marks the tree, on a system where orphans escape to init.
    mark: Option<String>,
    /// The command's private `TMPDIR`, which goes when its tree has.
    _temp: Option<TempDir>,
}

impl ProcessTree {
    fn start(words: &[OsString], stdin: OwnedFd) -> io::Result<Self> {
        let (program, args) = words.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
        let child_ended = unix::signal(SignalKind::child())?;
        let mark = (!woodward_process::adopt_orphans()).then(|| uuid::Uuid::new_v4().to_string());
        let sandbox =
            std::env::var_os(SANDBOX).map(|json| serde_json::from_slice(json.as_encoded_bytes())).transpose()?;
        let (mut command, _temp) = sandbox::command(sandbox.as_ref(), program)?;
        command.env_remove(SANDBOX);
        // In a group of its own, a script's `kill 0` spares the guard.
        command.args(args).stdin(stdin).process_group(0).envs(mark.iter().map(|mark| (TREE_MARK, mark)));
        Ok(Self { command: Pid::from_child(&command.spawn()?), exit: None, child_ended, mark, _temp })
    }

    /// Collects every child that has ended, and says whether any is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid == self.command && self.exit.is_none() => {
                    self.exit = status
                        .exit_status()
                        .map(ProcessExit::Code)
                        .or(status.terminating_signal().map(ProcessExit::Signal));
                }
                Ok(Some(_)) | Err(Errno::INTR) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    async fn command_ended(&mut self) {
        while self.reap() && self.exit.is_none() {
            self.child_ended.recv().await;
        }
    }

    async fn interrupt(&mut self) {
        if self.exit.is_none() && kill_process_group(self.command, rustix::process::Signal::INT).is_ok() {
            let _ = timeout(INTERRUPT_GRACE, self.command_ended()).await;
        }
    }

    async fn is_gone_within(&mut self, limit: Duration) -> bool {
        let all_ended = async {
            while self.reap() {
                self.child_ended.recv().await;
            }
        };
        timeout(limit, all_ended).await.is_ok()
    }

    fn signal(&self, signal: Signal) {
        let tree = descendants(std::process::id());
        // The group's id is ours only until its leader is reaped. One signal to it also stops a burst of forks.
        if signal == Signal::Kill && self.exit.is_none() {
            let _ = kill_process_group(self.command, signal.into());
        }
        for process in tree {
            process.signal(signal);
        }
    }

    async fn end(mut self) -> ProcessExit {
        // A subreaper with no child has no descendant, so the usual end needs no look at the process table.
        if self.reap() {
            self.signal(Signal::Term);
            let give_up = Instant::now() + TERM_GRACE + KILL_PATIENCE;
            let mut limit = TERM_GRACE;
            while !self.is_gone_within(limit).await && Instant::now() < give_up {
                self.signal(Signal::Kill);
                limit = Duration::from_millis(20);
            }
        }
        if let Some(mark) = &self.mark {
            kill_marked(TREE_MARK, mark);
        }
        self.exit.unwrap_or(ProcessExit::Signal(rustix::process::Signal::KILL.as_raw()))
    }
}
