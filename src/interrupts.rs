//! Counts Ctrl-C and SIGTERM. SIGHUP is left alone: a handler would undo `nohup`.

use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use crate::error::{Error, Result};

#[derive(Default)]
struct Seen {
    count: usize,
    ctrl_c: bool,
}

pub struct Interrupts(watch::Sender<Seen>);

impl Interrupts {
    /// From here on, neither signal ends the process.
    pub fn listen() -> Result<Self> {
        let seen = watch::Sender::new(Seen::default());
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            let mut signals = signal(kind).map_err(|cause| Error::io("cannot listen for Ctrl-C", &cause))?;
            let seen = seen.clone();
            tokio::spawn(async move {
                while signals.recv().await.is_some() {
                    seen.send_modify(|seen| {
                        seen.count += 1;
                        seen.ctrl_c |= kind == SignalKind::interrupt();
                    });
                }
            });
        }
        Ok(Self(seen))
    }

    /// Waits until there have been this many.
    pub async fn reach(&self, count: usize) {
        // It cannot fail while `self` holds a sender.
        let _ = self.0.subscribe().wait_for(|seen| seen.count >= count).await;
    }

    pub fn had_ctrl_c(&self) -> bool {
        self.0.borrow().ctrl_c
    }
}
