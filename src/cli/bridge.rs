//! `bridge`: the socket API on stdin and stdout, for a sidecar on another machine.

use std::io::{self, BufRead, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::client::Client;
use crate::home::Home;
use crate::protocol::MAX_REQUEST_BYTES;
use crate::protocol::method::Method;
use crate::protocol::methods::SubscribeToEvents;

/// Once a subscriber's input has ended, how long its last answers have to arrive.
const LAST_ANSWERS: Duration = Duration::from_secs(1);

pub fn bridge(home: &Home) -> Result<()> {
    let socket = Client::connect_to(home.socket())?.into_stream();
    let requests = socket.try_clone()?;
    let (input_ended, has_input_ended) = std::sync::mpsc::channel();
    thread::spawn(move || {
        let has_subscribed = relay_requests(&requests).unwrap_or(true);
        let _ = input_ended.send(());
        let _ = requests.shutdown(Shutdown::Write);
        // The sidecar never ends a subscription, and nothing else tells that the far end has gone.
        if has_subscribed {
            thread::sleep(LAST_ANSWERS);
            let _ = requests.shutdown(Shutdown::Read);
        }
    });
    relay_answers(&socket)?;
    ensure!(has_input_ended.try_recv().is_ok(), "the sidecar has stopped");
    Ok(())
}

/// Returns whether one of them may have been a subscription.
fn relay_requests(mut socket: &UnixStream) -> io::Result<bool> {
    let mut has_subscribed = false;
    let mut stdin = io::stdin().lock();
    let mut line = Vec::new();
    while stdin.by_ref().take(MAX_REQUEST_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        has_subscribed |= memchr::memmem::find(&line, SubscribeToEvents::NAME.as_bytes()).is_some();
        socket.write_all(&std::mem::take(&mut line))?;
    }
    Ok(has_subscribed)
}

/// `io::copy` may splice, which on some kernels keeps the reader of a pipe waiting while it waits itself.
fn relay_answers(socket: &UnixStream) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    for line in io::BufReader::new(socket).split(b'\n') {
        stdout.write_all(&[&line?[..], b"\n"].concat())?;
    }
    Ok(())
}
