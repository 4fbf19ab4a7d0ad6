//! Counts Ctrl-C, SIGTERM and the loss of the terminal.

use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use crate::error::{Error, Result};

#[derive(Default)]
struct SeenSignals {
    count: usize,
    ctrl_c: bool,
    hang_up: bool,
}

pub struct Interrupts(watch::Sender<SeenSignals>);

impl Interrupts {
    /// Starts to count the signals. From here on, none of these signals ends the process.
    pub fn listen() -> Result<Self> {
        let seen = watch::Sender::new(SeenSignals::default());
        // A handler would undo `nohup`.
        let hang_up = (!is_ignored(SignalKind::hangup())).then_some(SignalKind::hangup());
        for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hang_up) {
            let mut signals = signal(kind).map_err(|cause| Error::io("cannot listen for Ctrl-C", &cause))?;
            let seen = seen.clone();
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    seen.send_modify(|seen| {
                        // The shell and the kernel each send a hang-up, and neither means "leave at once".
                        let is_hang_up = kind == SignalKind::hangup();
                        seen.count = if is_hang_up { seen.count.max(1) } else { seen.count + 1 };
                        seen.ctrl_c |= kind != SignalKind::terminate();
                        seen.hang_up |= is_hang_up;
                    });
                }
            });
        }
        Ok(Self(seen))
    }

    /// Waits until there have been this many.
    pub async fn reach(&self, count: usize) {
        // The wait cannot fail while `self` holds a sender.
        let _ = self.0.subscribe().wait_for(|seen| seen.count >= count).await;
    }

    /// Returns whether a Ctrl-C has come. A hang-up counts as one.
    pub fn had_ctrl_c(&self) -> bool {
        self.0.borrow().ctrl_c
    }

    pub fn had_hang_up(&self) -> bool {
        self.0.borrow().hang_up
    }
}

#[allow(unsafe_code)]
fn is_ignored(kind: SignalKind) -> bool {
    // SAFETY: Zeroes are a valid `sigaction`, and with no new action the call only fills in the present one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(kind.as_raw_value(), std::ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
