//! Puts the other folders together, as one coordinator or as a node of a cluster.

pub(crate) mod coordinator;
pub(crate) mod node;
pub(crate) mod standby;
mod wiring;
