//! The core, driven from outside as the shell drives it.

mod protocol;
mod simulator;
