//! One stage of one ticket. A worker reads its assignment, does the job in a worktree, tells the coordinator what it
//! can while one listens, and leaves its outcome on disk. It decides nothing: the rules are the coordinator's.

mod agent;
mod attach;
mod attempt;
mod client;
mod confine;
mod edit;
mod environment;
mod excerpt;
mod expect;
mod files;
mod guard;
mod heartbeat;
mod hook;
mod job;
mod mcp;
mod memory;
mod outbox;
mod program;
mod reports;
mod secrets;
mod setup;
mod shell;
mod supervise;
mod transcript;
mod uplink;

pub use agent::{agent_command, is_codex_unconfined};
pub use client::emit;
pub use confine::confine;
pub use environment::is_under_worker;
pub use guard::guard;
pub use hook::hook;
pub use mcp::mcp;
pub use program::run;

/// Every program here does one thing at a time, so one thread serves.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
