//! The log: the engine that commits to it, and its readers.

pub(crate) mod audit;
pub(crate) mod engine;
pub(crate) mod follower;
pub(crate) mod history;
