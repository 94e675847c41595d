//! Pauses an account's calls after repeated failures, for longer each time.

use std::time::{Duration, Instant};

use crate::providers::backend::Trouble;

const FAILURES_TO_PAUSE: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(30);
const FIRST_PAUSE_AT_LIMIT: Duration = Duration::from_secs(5 * 60);
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
/// More would only overflow, since this many pass the longest pause.
const MOST_DOUBLINGS: u32 = 10;

#[derive(Default)]
pub struct Breaker {
    failures: u32,
    pauses: u32,
    resumes_at: Option<Instant>,
    /// The latest failure, until a call succeeds.
    pub cause: Option<String>,
}

impl Breaker {
    /// How much of the pause is left, if there is one.
    pub fn paused_for(&self, now: Instant) -> Option<Duration> {
        self.resumes_at?.checked_duration_since(now).filter(|left| !left.is_zero())
    }

    pub fn failed(&mut self, trouble: Trouble, cause: &str, now: Instant) {
        self.cause = Some(cause.to_owned());
        // Looking for a missing CLI again costs nothing, and calls that were already running add nothing to a pause.
        if trouble == Trouble::NoCli || self.paused_for(now).is_some() {
            return;
        }
        self.failures += 1;
        let first_pause = if trouble == Trouble::UsageLimit {
            FIRST_PAUSE_AT_LIMIT
        } else if self.failures >= FAILURES_TO_PAUSE {
            FIRST_PAUSE
        } else {
            return;
        };
        let pause = first_pause * 2_u32.pow(self.pauses.min(MOST_DOUBLINGS));
        self.resumes_at = Some(now + pause.min(LONGEST_PAUSE));
        self.pauses += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_start_at_the_third_failure_and_double() {
        let mut breaker = Breaker::default();
        let mut now = Instant::now();
        let mut pauses = Vec::new();
        for _ in 0..11 {
            breaker.failed(Trouble::Other, "500", now);
            let pause = breaker.paused_for(now).unwrap_or_default();
            now += pause;
            pauses.push(pause.as_secs());
        }
        assert_eq!(pauses, [0, 0, 30, 60, 120, 240, 480, 960, 1920, 3600, 3600]);
    }
}
