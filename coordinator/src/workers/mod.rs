//! Starts, watches and stops workers, on this machine or on a cluster's hosts.

pub(crate) mod fleet;
pub(crate) mod launcher;
pub(crate) mod liveness;
pub(crate) mod roster;
pub(crate) mod sent;
