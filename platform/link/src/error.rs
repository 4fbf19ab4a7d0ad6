use std::{io, path::PathBuf};

use woodward_proto::Address;

/// No variant holds a NATS URL's user, password or token.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// Nobody listens, so the request was not delivered.
    #[error("no coordinator listens at {address}")]
    NoCoordinator { address: String },
    #[error("cannot connect to {}: {cause}", path.display())]
    Socket { path: PathBuf, cause: io::Error },
    /// The request may or may not have been carried out.
    #[error("the coordinator did not answer: {cause}")]
    NoAnswer { cause: String },
    #[error("the request cannot be sent: {cause}")]
    Unsendable { cause: String },
    #[error("the coordinator's reply cannot be read: {cause}")]
    UnreadableReply { cause: String },
    #[error("{} is not set", Address::NATS_URL_VARIABLE)]
    MissingNatsUrl,
    #[error("the NATS URL is not valid")]
    InvalidNatsUrl,
    #[error("the NATS URL's option `{name}` cannot be used: {cause}")]
    NatsOption { name: String, cause: String },
    #[error("the NATS server at {servers} refused the login")]
    NatsLogin { servers: String },
    #[error("cannot connect to the NATS server at {servers}: {cause}")]
    NatsUnreachable { servers: String, cause: String },
}

impl LinkError {
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoCoordinator { .. } => "start one with `woodward run` or `woodward serve`",
            Self::Socket { .. } => "run the command as the user who runs the coordinator, outside any sandbox",
            Self::NoAnswer { .. } => "see with `woodward status` whether the request took effect, then try again",
            Self::Unsendable { .. } => "send less at once",
            Self::UnreadableReply { .. } => "restart the coordinator, so that both are the same version of Woodward",
            Self::MissingNatsUrl => "set it to the URL of the coordinator's NATS server",
            Self::InvalidNatsUrl => "write it as nats://HOST:PORT, and separate several with commas",
            Self::NatsOption { .. } => "the options are ca, cert with key, creds and password_file; each names a file",
            Self::NatsLogin { .. } => "write the URL as nats://USER:PASSWORD@HOST:PORT or nats://TOKEN@HOST:PORT",
            Self::NatsUnreachable { .. } => "start it with `nats-server --jetstream`, or correct the URL",
        };
        Some(hint.to_owned())
    }
}
