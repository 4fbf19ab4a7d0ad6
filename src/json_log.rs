//! With `WOODWARD_LOG_FORMAT=json`, all that goes to stderr is one JSON object a line, for a log collector.

use std::{
    io::{self, Write},
    sync::LazyLock,
};

use tracing_subscriber::EnvFilter;
use woodward_proto::Timestamp;

pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("WOODWARD_LOG_FORMAT").is_some_and(|format| format == "json"));
    *IS_ON
}

pub fn start() {
    let filter = EnvFilter::try_from_env("WOODWARD_LOG").unwrap_or_else(|_| EnvFilter::new("woodward=info"));
    // A failed write would be reported with `eprintln!`, which panics once the terminal is gone.
    tracing_subscriber::fmt()
        .log_internal_errors(false)
        .json()
        .flatten_event(true)
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .init();
}

/// Logs what a person would have read. No filter applies, since it may be the error that ends the program.
pub fn note(message: &str) {
    let message = message.trim();
    let level = match message.split_once(':') {
        _ if message.is_empty() => return,
        Some(("error", _)) => "ERROR",
        Some(("warning", _)) => "WARN",
        _ => "INFO",
    };
    let line =
        serde_json::json!({"timestamp": Timestamp::now(), "level": level, "message": message, "target": "woodward"});
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
