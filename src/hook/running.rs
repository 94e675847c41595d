//! Runs a hook under its deadline, and turns every failure into a line of the log.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::time::Duration;
use std::{env, io, process, thread};

use anyhow::{Context, Result};

use super::arguments::{self, Action, Arguments};
use super::log::HookLog;
use super::{delivery, event, seat, waiting};
use crate::home::Home;
use crate::{clock, disk, platform};

/// With the time for logging and for starting the process, this stays under a second.
const DEADLINE: Duration = Duration::from_millis(850);
const TIME_FOR_LOGGING: Duration = Duration::from_millis(50);
const DEADLINE_STACK_BYTES: usize = 512 << 10;
/// A payload can hold a tool's whole input.
const LARGEST_PAYLOAD: u64 = 32 << 20;

/// `words` are the arguments after `hook`.
pub fn run(words: &[String]) {
    // One of panewise's own model calls must get no memory and leave no trace, should it run hooks.
    if env::var_os("PANEWISE_TASK").is_some() {
        return;
    }
    // Setting up a heap for each thread would take a twentieth of a hook's time.
    platform::keep_heap_small();
    let Ok(home) = Home::from_env() else { return };
    let log = Arc::new(HookLog::new(&home));
    exit_at_deadline(Arc::clone(&log));
    // The agent would show a panic's message to the user.
    panic::set_hook(Box::new(|_| ()));
    match panic::catch_unwind(AssertUnwindSafe(|| act(&home, &log, words))) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => log.warn(&format!("{error:#}")),
        Err(_) => log.warn("panicked"),
    }
}

fn exit_at_deadline(log: Arc<HookLog>) {
    let _ = thread::Builder::new().stack_size(DEADLINE_STACK_BYTES).spawn(move || {
        thread::sleep(DEADLINE);
        if !waiting::is_beside_dialog() {
            give_up(log);
        }
    });
}

fn give_up(log: Arc<HookLog>) {
    // The log may be what hangs, so another thread writes to it.
    let warn = move || log.warn("gave up, so as not to keep the agent waiting");
    let _ = thread::Builder::new().spawn(warn);
    thread::sleep(TIME_FOR_LOGGING);
    process::exit(0);
}

fn act(home: &Home, log: &HookLog, words: &[String]) -> Result<()> {
    let began_at = clock::now();
    // The payload is read even if the arguments are wrong, so that the agent's write does not fail.
    let stdin = disk::read_stream_capped(io::stdin().lock(), LARGEST_PAYLOAD)
        .context("cannot read the payload")?;
    let Arguments { action, provider } = arguments::parse(words)?;
    let payload = provider
        .read_hook_payload(&stdin)
        .context("the payload is not a JSON object with a session_id")?;
    let note_seat = || {
        if let Err(error) = seat::note(home, provider, &payload) {
            log.warn(&format!("{error:#}"));
        }
    };

    match action {
        Action::Event => {
            let reported = event::report(home, provider, &payload, began_at);
            note_seat();
            delivery::deliver_again(home, log, provider, &payload).and(reported)
        }
        Action::WaitingEvent => {
            let reported = event::report(home, provider, &payload, began_at);
            note_seat();
            reported?;
            waiting::wait(home, provider, &stdin, &payload.session, began_at)
        }
        Action::SessionStart { part } => {
            // A hook runs for each part, and the sidecar need hear of the start only once.
            if part == 1
                && let Err(error) = event::report(home, provider, &payload, began_at)
            {
                log.warn(&format!("{error:#}"));
            }
            // The agent waits for this hook, so the two are done side by side.
            std::thread::scope(|scope| {
                if part == 1 {
                    scope.spawn(note_seat);
                }
                delivery::deliver(home, log, provider, &payload, part)
            })
        }
    }
}
