//! Backlog readers: text in, tickets and problems out.
