//! A hook's part in keeping seats, by which `restore` works even if no sidecar was running.

use anyhow::Result;

use crate::home::Home;
use crate::hosts;
use crate::hosts::seats::{self, Fate, Seat, SeatRoot};
use crate::platform::Process;
use crate::protocol::methods::HookEvent;
use crate::providers::shared::hook_json::HookPayload;
use crate::providers::{self, Provider};

pub fn note(home: &Home, provider: &dyn Provider, payload: &HookPayload) -> Result<()> {
    let session = &payload.session;
    if payload.event == HookEvent::SESSION_END {
        return seats::leave(home, session, hosts::ALL);
    }
    let server = hosts::own_server();
    // The server has just died, or this is a daemon that has outlived it.
    if server.is_none() && hosts::own_place().is_some() {
        return Ok(());
    }
    let pid = provider.pid_from_env().or_else(Process::caller);
    let mut seat = Seat::new(server, pid.and_then(Process::find));
    // A daemon has the environment of the pane that started it, which is only a guess.
    if pid.is_some_and(|pid| providers::is_under_daemon(provider, pid)) {
        let known = seats::read(home, session).filter(|known| known.fate() == Fate::Open);
        seat = known.unwrap_or(Seat { process: None, ..seat });
    }
    let root = payload.transcript.as_deref().and_then(|path| provider.sessions().root_of(path));
    seat.root = root.map(|path| SeatRoot { provider: provider.name().into(), path: path.into() });
    seats::take(home, session, seat)
}
