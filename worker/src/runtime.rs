//! The runtime of the worker and of its helper programs.

/// Builds a runtime with one thread, since each of these programs does one thing at a time.
pub(crate) fn new() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
