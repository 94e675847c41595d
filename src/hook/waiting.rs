//! Waits beside the agent's dialog, to hand it an answer that is given elsewhere.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use jiff::Timestamp;

use crate::client::Client;
use crate::home::Home;
use crate::protocol::methods::{AwaitAnswer, AwaitDialog};
use crate::providers::Provider;

/// Set once the dialog is known to show. From then on the hook holds nothing up, and has no deadline.
static IS_BESIDE_DIALOG: AtomicBool = AtomicBool::new(false);

pub fn is_beside_dialog() -> bool {
    IS_BESIDE_DIALOG.load(Ordering::Relaxed)
}

/// Returns when the wait is over, or the sidecar is gone.
pub fn wait(
    home: &Home,
    provider: &dyn Provider,
    stdin: &[u8],
    session: &str,
    at: Timestamp,
) -> Result<()> {
    if !provider.may_wait_in_hook(stdin) {
        return Ok(());
    }
    let Some(mut sidecar) = Client::if_running(home)? else { return Ok(()) };
    let session = session.to_owned();
    let Some(wait) = sidecar.request(&AwaitDialog { session: session.clone(), at })?.wait else {
        return Ok(());
    };
    IS_BESIDE_DIALOG.store(true, Ordering::Relaxed);
    sidecar.set_timeout(None)?;
    let decision =
        sidecar.request(&AwaitAnswer { session, wait, pid: std::process::id() })?.decision;
    if let Some(output) = decision.and_then(|decision| provider.hook_answer(stdin, &decision)) {
        writeln!(std::io::stdout(), "{output}")?;
    }
    Ok(())
}
