//! The ways in to a running coordinator: the socket, NATS and HTTP.

pub(crate) mod cluster;
pub(crate) mod http;
pub(crate) mod nats;
pub(crate) mod socket;
