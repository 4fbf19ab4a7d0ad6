//! What a coordinator reads from NATS, and what it publishes there.

pub(crate) mod inbox;
mod outputs;
pub(crate) mod records;
