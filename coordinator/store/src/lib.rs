//! The event log: a synced journal, indexed in sled.
