//! How an agent's events and its hook's questions reach the worker: in its output, or over the worker's socket.

mod echo;
pub(super) mod inbox;
mod meter;
pub(super) mod permit;
pub(super) mod reader;
mod script;
pub(super) mod socket;
