//! The private Unix socket. Commands always come this way, and workers do unless there is NATS.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{
    net::{UnixListener, UnixStream},
    task::JoinSet,
};
use woodward_link::{read_frame, write_frame};
use woodward_proto::{Refusal, Reply, Request};

use crate::{
    driver::handle::Handle,
    error::{Error, Result},
    project::{Project, origin},
    util::blocking,
};

/// Past this, callers wait to be accepted.
const MAX_CONNECTIONS: usize = 8192;
const REPAIR_EVERY: Duration = Duration::from_secs(10);

pub(crate) struct SocketServer {
    listener: UnixListener,
    path: PathBuf,
}

impl SocketServer {
    /// Binds the socket. The caller holds the coordinator's lock, and keeps it until the socket is dropped.
    pub fn bind(project: &Project) -> Result<Self> {
        let path = project.socket()?;
        Ok(Self { listener: woodward_link::bind(&path).map_err(|cause| Error::new(cause.to_string()))?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Serves until the driver has ended and every reply that it gave is sent.
    pub async fn serve(mut self, handle: Handle, project: Project) {
        let mut connections = JoinSet::new();
        let mut repair = tokio::time::interval(REPAIR_EVERY);
        loop {
            tokio::select! {
                () = handle.ended() => break,
                Some(_) = connections.join_next() => {}
                _ = repair.tick() => self.repair(&project),
                accepted = self.listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(converse(stream, handle.clone(), project.state_dir.clone()))),
                    Err(cause) => {
                        tracing::warn!("cannot accept a connection: {cause}");
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                },
            }
        }
        drop(self);
        while connections.join_next().await.is_some() {}
    }

    /// Binds the socket again if its file is gone. Systems clear old files out of `/tmp`, and a coordinator may run for
    /// weeks.
    fn repair(&mut self, project: &Project) {
        if !self.path.exists()
            && let Some(listener) = project.socket().ok().and_then(|path| woodward_link::bind(path).ok())
        {
            self.listener = listener;
        }
    }
}

impl Drop for SocketServer {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Answers one connection. A request that the driver did not get to has no reply, since a worker would take any reply
/// for an acknowledgement.
async fn converse(mut stream: UnixStream, handle: Handle, state_dir: PathBuf) {
    loop {
        let request = tokio::select! {
            request = read_frame::<Request>(&mut stream) => request,
            () = handle.ended() => return,
        };
        let reply = match request {
            Ok(Some(request)) => match check_sender(&request, &stream, &state_dir).await {
                Ok(()) => handle.call(request).await,
                Err(refusal) => Ok(Reply::Refused(refusal)),
            },
            Err(cause) if cause.kind() == ErrorKind::InvalidData => {
                if let Ok(reply) = handle.reject(None, &format!("a request cannot be read: {cause}"), None).await {
                    let _ = write_frame(&mut stream, &reply).await;
                }
                return;
            }
            Ok(None) | Err(_) => return,
        };
        let Ok(reply) = reply else { return };
        if write_frame(&mut stream, &reply).await.is_err() {
            return;
        }
    }
}

async fn check_sender(request: &Request, stream: &UnixStream, state_dir: &Path) -> Result<(), Refusal> {
    if !matches!(request, Request::Command(_)) {
        return Ok(());
    }
    let pid = stream.peer_cred().ok().and_then(|peer| u32::try_from(peer.pid()?).ok());
    let pid = pid.ok_or_else(|| Refusal::new("the system does not say which process sent this command"))?;
    let state_dir = state_dir.to_owned();
    blocking(move || {
        origin::refuse_under_worker(&state_dir, pid)?;
        // A sender that is gone has no ancestors to look at. The pid is 0 for a sender outside this container.
        match pid == 0 || woodward_process::ProcessId::of(pid).is_some() {
            true => Ok(()),
            false => Err(Refusal::new("the process that sent this command has ended")),
        }
    })
    .await
}
