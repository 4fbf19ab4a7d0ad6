//! Tests wait for conditions, never for time.

use std::time::{Duration, Instant};

/// Long enough for a loaded machine. `E2E_PATIENCE`, in seconds, makes a failing test give up sooner.
pub fn patience() -> Duration {
    Duration::from_secs(std::env::var("E2E_PATIENCE").ok().and_then(|text| text.parse().ok()).unwrap_or(240))
}

#[track_caller]
pub fn wait_until(what: impl std::fmt::Display, mut holds: impl FnMut() -> bool) {
    wait_for_some(what, || holds().then_some(()));
}

#[track_caller]
pub fn wait_for_some<T>(what: impl std::fmt::Display, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < patience(), "gave up waiting for {what}");
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_millis(10), Duration::from_millis(200)));
    }
}
