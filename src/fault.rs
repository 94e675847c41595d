//! Faults that tests can switch on in a debug build. A release build has no way to set them.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

pub static CLOCK_AHEAD_SECONDS: AtomicI64 = AtomicI64::new(0);
pub static LOSES_FILE_EVENTS: AtomicBool = AtomicBool::new(false);
pub static WATCHES_EXHAUSTED: AtomicBool = AtomicBool::new(false);

pub fn is_on(fault: &AtomicBool) -> bool {
    cfg!(debug_assertions) && fault.load(Ordering::Relaxed)
}

pub fn clock_ahead() -> jiff::SignedDuration {
    jiff::SignedDuration::from_secs(if cfg!(debug_assertions) {
        CLOCK_AHEAD_SECONDS.load(Ordering::Relaxed)
    } else {
        0
    })
}
