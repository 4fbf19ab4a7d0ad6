//! Backlog readers: text in, tickets and problems out.
//!
//! `read` picks a file's format. A module in `format` finds the tickets and their fields, `draft` gives the fields one
//! meaning for all formats, and `collector` gathers the result. Only `files`, `planning` and `identity` touch the disk.
//! Whatever is left out or guessed at gets a problem, so that nothing is lost in silence.

mod backlog;
mod collector;
mod decode;
mod draft;
mod field;
mod files;
mod format;
mod graph;
mod identity;
pub mod limits;
mod mention;
mod naming;
mod plan;
mod planning;
mod read;
#[cfg(test)]
mod schema;
mod spelling;
mod validate;
mod value;

pub use backlog::{Backlog, Context, Entry};
pub use files::read_paths;
pub use identity::Landed;
pub use plan::Plan;
pub use read::{Contents, read_text};
