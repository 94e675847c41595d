//! Waits for a condition, so that no test sleeps for a fixed time.

use std::time::{Duration, Instant};

use serde_json::Value;

/// Long enough for a machine that is busy with other builds.
const WAIT_TIMEOUT: Duration = Duration::from_secs(40);
const POLL_INTERVAL: Duration = Duration::from_millis(15);

/// Polls until `probe` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(POLL_INTERVAL);
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || if holds() { Some(()) } else { None });
}

pub fn has_fields(object: &Value, fields: &Value) -> bool {
    fields.as_object().unwrap().iter().all(|(name, value)| object[name] == *value)
}
