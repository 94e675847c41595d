//! Tells the sidecar what a hook has seen, and where.

use anyhow::Result;
use jiff::Timestamp;

use crate::home::Home;
use crate::platform::Process;
use crate::protocol::Request;
use crate::protocol::methods::HookEvent;
use crate::providers::Provider;
use crate::providers::shared::hook_json::HookPayload;
use crate::{client, hosts, text};

/// The sidecar shows far less, but redacts first, and a cut could disguise a secret. The notice
/// must still fit into the socket's buffer, since the hook does not wait.
const ASKING_CHARS: usize = 4000;

const DETAIL_BYTES: usize = 40_000;

/// It is no error if no sidecar runs.
pub fn report(
    home: &Home,
    provider: &dyn Provider,
    payload: &HookPayload,
    began_at: Timestamp,
) -> Result<()> {
    let place = hosts::own_place();
    let event = HookEvent {
        provider: provider.name().to_owned(),
        event: payload.event.clone(),
        session: payload.session.clone(),
        source: payload.source.clone(),
        transcript: payload.transcript.clone(),
        cwd: payload.cwd.clone(),
        config_dir: provider.root_from_env(),
        pid: provider.pid_from_env().or_else(Process::caller),
        pane: place.as_ref().map(|place| place.pane.clone()),
        server: place.map(|place| place.server),
        waiting_for: payload.waiting_for,
        asking: payload.asking.as_ref().map(|asking| text::head(asking, ASKING_CHARS).to_owned()),
        context_window: payload.context_window,
        request: payload.request.clone().map(fitted),
        at: Some(began_at),
    };
    client::notify(home, &event)
}

fn fitted(mut request: Request) -> Request {
    let rest = request.detail.split_off(request.detail.floor_char_boundary(DETAIL_BYTES));
    request.left_out = rest.chars().count();
    request
}
