//! The shell around the core: it does the I/O.
