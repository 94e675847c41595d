//! Starts the hosts' loop again whenever it fails, and says so in `status`.

use std::panic::{self, AssertUnwindSafe};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Runs `serve` until it returns by itself, or `is_wanted` says that the sidecar has gone.
pub fn keep_running(
    mut serve: impl FnMut() -> Result<()>,
    mut report: impl FnMut(String),
    is_wanted: impl Fn() -> bool,
) {
    let mut pause = FIRST_PAUSE;
    while is_wanted() {
        let began_at = Instant::now();
        let outcome = panic::catch_unwind(AssertUnwindSafe(&mut serve));
        let Err(error) =
            outcome.unwrap_or_else(|_| Err(anyhow!("it panicked; see `panewise logs`")))
        else {
            return;
        };
        report(format!("panes are not being updated, which is tried again: {error:#}"));
        if began_at.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        // The sidecar's process waits for this thread, so a long pause is taken in short steps.
        let resume_at = Instant::now() + pause;
        while Instant::now() < resume_at && is_wanted() {
            thread::sleep(FIRST_PAUSE);
        }
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_and_a_panic_are_reported_and_the_loop_is_run_again() {
        let mut runs = 0;
        let mut reports = Vec::new();
        let serve = || {
            runs += 1;
            match runs {
                1 => Err(anyhow!("no store")),
                2 => panic!("a fault"),
                _ => Ok(()),
            }
        };
        keep_running(serve, |problem| reports.push(problem), || true);
        assert_eq!(runs, 3);
        assert!(reports[0].ends_with("no store") && reports[1].contains("panicked"), "{reports:?}");
    }
}
