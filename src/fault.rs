//! Faults that tests can switch on in a debug build. A release build has no way to set them.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

/// Added to every reading of the wall clock.
pub static CLOCK_AHEAD_SECONDS: AtomicI64 = AtomicI64::new(0);
/// File events are thrown away, as when the kernel's queue overflows.
pub static LOSES_FILE_EVENTS: AtomicBool = AtomicBool::new(false);
/// No folder can be watched, as when the system's limit is reached.
pub static WATCHES_EXHAUSTED: AtomicBool = AtomicBool::new(false);

pub fn is_on(fault: &AtomicBool) -> bool {
    cfg!(debug_assertions) && fault.load(Ordering::Relaxed)
}

pub fn clock_ahead() -> jiff::SignedDuration {
    if cfg!(debug_assertions) {
        jiff::SignedDuration::from_secs(CLOCK_AHEAD_SECONDS.load(Ordering::Relaxed))
    } else {
        jiff::SignedDuration::ZERO
    }
}
