//! Process identity and whole process trees. Whatever only Linux offers has a portable fallback behind the same name.

mod bounded;
mod environment;
mod identity;
mod machine;
pub mod python;
mod replace;
pub mod sandbox;
mod shell;
mod table;
mod tree;

pub use bounded::{Bounded, Tail, run_bounded};
pub use environment::{withheld_variables, withhold};
pub use identity::{ProcessId, Signal};
pub use machine::{allow_many_open_files, free_descriptors, free_disk, free_memory, host_name};
pub use replace::{FileAccess, Survives, replace_file};
pub use shell::{own_program, shell};
pub use tree::{adopt_orphans, descendants, has_ancestor, kill_marked, name_process};
