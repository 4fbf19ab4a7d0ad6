//! Requests and replies over either transport.

use std::{
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use async_nats::RequestErrorKind;
use tokio::net::UnixStream;
use woodward_proto::{Address, Json, Reply, Request, Subjects};

use crate::{LinkError, connect_nats, read_frame, write_frame};

/// A connection to a coordinator.
pub struct Link(LinkTransport);

enum LinkTransport {
    Socket { path: PathBuf, idle: Option<UnixStream> },
    Nats { client: async_nats::Client, subject: String },
}

impl Link {
    /// Connects to the coordinator at this address. For NATS, the server's URL is read from
    /// [`Address::NATS_URL_VARIABLE`].
    pub async fn connect(address: &Address) -> Result<Self, LinkError> {
        match address {
            Address::Socket(path) => {
                Ok(Self(LinkTransport::Socket { path: path.clone(), idle: Some(dial(path).await?) }))
            }
            Address::Nats(subjects) => {
                let url = std::env::var(Address::NATS_URL_VARIABLE).map_err(|_| LinkError::MissingNatsUrl)?;
                Ok(Self::over_nats(connect_nats(&url).await?, subjects))
            }
        }
    }

    pub fn over_nats(client: async_nats::Client, subjects: &Subjects) -> Self {
        Self(LinkTransport::Nats { client, subject: subjects.worker_calls() })
    }

    /// Sends the request once. On a socket it waits for as long as the coordinator takes; on NATS, ten seconds.
    ///
    /// After an error or a dropped call the link is still usable: the next call connects afresh, and so can never read
    /// the reply to an earlier request.
    pub async fn call(&mut self, request: &Request) -> Result<Reply, LinkError> {
        match &mut self.0 {
            LinkTransport::Socket { path, idle } => {
                let mut stream = match idle.take() {
                    Some(stream) => stream,
                    None => dial(path).await?,
                };
                let reply = exchange(&mut stream, request).await.map_err(|error| {
                    let cause = error.to_string();
                    match error.kind() {
                        ErrorKind::InvalidInput => LinkError::Unsendable { cause },
                        ErrorKind::InvalidData => LinkError::UnreadableReply { cause },
                        _ => LinkError::NoAnswer { cause },
                    }
                })?;
                *idle = Some(stream);
                Ok(reply)
            }
            LinkTransport::Nats { client, subject } => request_over_nats(client, subject, request).await,
        }
    }
}

async fn dial(path: &Path) -> Result<UnixStream, LinkError> {
    UnixStream::connect(path).await.map_err(|cause| match cause.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset => {
            LinkError::NoCoordinator { address: path.display().to_string() }
        }
        _ => LinkError::Socket { path: path.to_owned(), cause },
    })
}

async fn exchange(stream: &mut UnixStream, request: &Request) -> io::Result<Reply> {
    write_frame(stream, request).await?;
    read_frame(stream).await?.ok_or_else(|| io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection"))
}

async fn request_over_nats(client: &async_nats::Client, subject: &str, request: &Request) -> Result<Reply, LinkError> {
    let body = request.to_json().map_err(|cause| LinkError::Unsendable { cause: cause.to_string() })?;
    let message = client.request(subject.to_owned(), body.into()).await.map_err(|error| match error.kind() {
        RequestErrorKind::NoResponders => LinkError::NoCoordinator { address: subject.to_owned() },
        RequestErrorKind::MaxPayloadExceeded => LinkError::Unsendable { cause: error.to_string() },
        _ => LinkError::NoAnswer { cause: error.to_string() },
    })?;
    Reply::from_json(&message.payload).map_err(|cause| LinkError::UnreadableReply { cause: cause.to_string() })
}

#[cfg(test)]
mod tests {
    use woodward_proto::Query;

    use super::*;
    use crate::bind;

    fn ask(id: &str) -> Request {
        Request::Query(Query::Ticket { id: id.to_owned() })
    }

    #[tokio::test]
    async fn a_missing_or_stale_socket_means_no_coordinator() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("s");
        let address = Address::Socket(path.clone());
        assert!(matches!(Link::connect(&address).await, Err(LinkError::NoCoordinator { .. })));
        drop(bind(&path).unwrap());
        assert!(matches!(Link::connect(&address).await, Err(LinkError::NoCoordinator { .. })));
    }

    #[tokio::test]
    async fn a_dropped_or_failed_call_does_not_disturb_the_next() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("s");
        let listener = bind(&path).unwrap();
        let mut link = Link::connect(&Address::Socket(path)).await.unwrap();

        let (mut first, _) = listener.accept().await.unwrap();
        let abandoned = ask("abandoned");
        tokio::select! {
            reply = link.call(&abandoned) => panic!("nobody answered, yet: {reply:?}"),
            received = read_frame::<Request>(&mut first) => assert_eq!(received.unwrap().unwrap(), abandoned),
        }
        assert!(write_frame(&mut first, &Reply::Accepted("late".into())).await.is_err());

        tokio::spawn(async move {
            drop(listener.accept().await.unwrap());
            let (mut stream, _) = listener.accept().await.unwrap();
            while let Some(Request::Query(Query::Ticket { id })) = read_frame(&mut stream).await.unwrap() {
                write_frame(&mut stream, &Reply::Accepted(id)).await.unwrap();
            }
        });
        assert!(matches!(link.call(&ask("cut off")).await, Err(LinkError::NoAnswer { .. })));
        for id in ["one", "two"] {
            assert_eq!(link.call(&ask(id)).await.unwrap(), Reply::Accepted(id.into()));
        }
    }
}
