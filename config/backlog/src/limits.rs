//! Bounds on input, far above real use. Past one comes an error that names it.

pub const MAX_FILE_BYTES: usize = 64 << 20;
pub const MAX_FILE_LINES: usize = 4_000_000;
/// The limit for all the files that are read together.
pub const MAX_TOTAL_BYTES: usize = 256 << 20;
pub const MAX_TICKETS: usize = 200_000;
/// The limit for all the fields of one ticket.
pub const MAX_TICKET_BYTES: usize = 256 << 10;
/// The limit for one ticket as JSON, with the keys that are not read. Parsed, JSON takes many times its size.
pub const MAX_OBJECT_BYTES: usize = 4 << 20;
/// A longer title is cut, and kept whole in the description.
pub const MAX_TITLE_BYTES: usize = 300;
/// The limit for the depth of folders, of JSON values within a ticket, and of issues under parents.
pub const MAX_NESTING: usize = 32;
/// The limit for the dependencies that issues take over from their parents, in one file.
pub const MAX_INHERITED: usize = 1_000_000;
pub const MAX_PROBLEMS: usize = 10_000;
