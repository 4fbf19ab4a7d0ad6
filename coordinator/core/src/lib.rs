//! Every rule, with no I/O.
