//! The worker's own socket, which `emit`, `mcp` and `hook` call.

use std::{
    convert::Infallible,
    io,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use tokio::{
    io::AsyncReadExt,
    net::{UnixListener, UnixStream},
    task::JoinSet,
};
use woodward_link::{bind, read_frame, socket_path, write_frame};
use woodward_proto::{AttemptDir, MAX_EVENT_BYTES, parse::parse_event};

use super::{desk::Desk, permit};
use crate::client::{Answer, Call};

const MAX_CALLERS: usize = 32;
/// Leaves room for JSON's escapes, and lets an event that is only somewhat too large hear the reason.
const MAX_CALL_BYTES: u64 = 8 * MAX_EVENT_BYTES as u64;

pub(super) struct Socket {
    path: PathBuf,
    listener: UnixListener,
}

impl Socket {
    pub fn open(dir: &AttemptDir) -> io::Result<Self> {
        let path = socket_path(&dir.0, "worker")?;
        Ok(Self { listener: bind(&path)?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn serve(&self, desk: &Rc<Desk>) -> Infallible {
        let mut callers = JoinSet::new();
        loop {
            tokio::select! {
                Some(_) = callers.join_next() => {}
                caller = self.listener.accept(), if callers.len() < MAX_CALLERS => match caller {
                    Ok((stream, _)) => drop(callers.spawn_local(attend(desk.clone(), stream))),
                    Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
                },
            }
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

async fn attend(desk: Rc<Desk>, mut stream: UnixStream) {
    let Ok(Some(call)) = read_frame(&mut (&mut stream).take(MAX_CALL_BYTES)).await else { return };
    desk.attempt.pulse.touch();
    let _ = write_frame(&mut stream, &answer(&desk, call).await).await;
}

async fn answer(desk: &Rc<Desk>, call: Call) -> Answer {
    match call {
        Call::Event(text) => desk.answer(parse_event(&text).map_err(|reason| desk.refuse(reason))?).await,
        Call::Write(path) => permit::write(desk, &path).map(|()| String::new()),
        Call::Shell(command) => permit::shell(desk, &command).map(|()| String::new()),
    }
}
