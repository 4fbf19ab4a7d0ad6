//! Process identity and whole process trees. Whatever only Linux offers has a portable fallback behind the same name.

mod bounded;
mod environment;
mod identity;
mod machine;
mod table;
mod tree;

pub use bounded::{Bounded, Tail, run_bounded};
pub use environment::withheld_variables;
pub use identity::{ProcessId, Signal};
pub use machine::{free_disk, free_memory, host_name};
pub use tree::{adopt_orphans, descendants, has_ancestor, kill_marked, name_process};
