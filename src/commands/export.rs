//! `woodward export`.

use std::io::{self, Write};

use crate::{
    access,
    error::{Exit, Result},
    output,
};

/// Exports the log. The records' bytes are hashed, so they go out as they are.
pub async fn run() -> Result<Exit> {
    let project = access::project()?;
    woodward_coordinator::update_copy(&project).await?;
    let mut stdout = WatchedWriter { inner: io::stdout().lock(), failure: None };
    let exported = woodward_coordinator::export(&project, &mut stdout);
    match stdout.failure {
        Some(cause) => Err(output::stdout_error(cause)),
        None => Ok(exported.map(|_| Exit::Success)?),
    }
}

/// Keeps a writer's own failure, to tell a closed pipe from a damaged log.
struct WatchedWriter<W> {
    inner: W,
    failure: Option<io::Error>,
}

impl<W> WatchedWriter<W> {
    fn keep(&mut self, cause: io::Error) -> io::Error {
        self.failure.insert(cause).kind().into()
    }
}

impl<W: Write> Write for WatchedWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write_all(bytes).map(|()| bytes.len()).map_err(|cause| self.keep(cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush().map_err(|cause| self.keep(cause))
    }
}
