//! One client: its requests run side by side, and its answers and events share one queue.

use std::io::ErrorKind;
use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{broadcast, mpsc};
use tokio_util::codec::FramedRead;
use tokio_util::sync::CancellationToken;

use super::allowance::Allowance;
use super::caller::Caller;
use super::dispatch;
use super::json_rpc::{BadRequest, Request, response};
use crate::actors::messages::Subscribe;
use crate::actors::publisher;
use crate::actors::supervisor::Actors;
use crate::platform::Process;
use crate::protocol::framing::{Line, Lines, USUAL_BUFFER_BYTES};
use crate::protocol::method::Method;
use crate::protocol::methods::SubscribeToEvents;
use crate::protocol::{Event, RpcError};

const UNSENT_LINES: usize = 4;
const HANG_UP_CHECK: Duration = Duration::from_secs(1);

type Outbox = mpsc::Sender<Arc<str>>;

/// Returns when the client has gone, or has stopped asking and has had every answer.
pub async fn converse(actors: Rc<Actors>, stream: UnixStream) {
    let pid = stream.peer_cred().ok().and_then(|peer| u32::try_from(peer.pid()?).ok());
    let caller = Caller(pid.map(|pid| Process { pid, started: None }));
    let (reading, writing) = stream.into_split();
    let (outbox, lines) = mpsc::channel(UNSENT_LINES);
    let stopped_asking = CancellationToken::new();
    let on_stop = stopped_asking.clone().drop_guard();
    actix::spawn(async move {
        read_requests(actors, caller, reading, outbox).await;
        drop(on_stop);
    });
    write_lines(writing, lines, stopped_asking).await;
}

/// A client may stop writing and still wait for its answers. From then on, no read tells when it hangs up.
async fn write_lines(
    mut writing: OwnedWriteHalf,
    mut lines: mpsc::Receiver<Arc<str>>,
    stopped_asking: CancellationToken,
) {
    loop {
        let time_to_check = async {
            stopped_asking.cancelled().await;
            tokio::time::sleep(HANG_UP_CHECK).await;
        };
        let is_open = tokio::select! {
            line = lines.recv() => match line {
                Some(line) => writing.write_all(format!("{line}\n").as_bytes()).await.is_ok(),
                None => false,
            },
            () = time_to_check => !has_hung_up(&writing),
        };
        if !is_open {
            return;
        }
    }
}

/// Writing nothing fails only if the other end is gone altogether.
fn has_hung_up(writing: &OwnedWriteHalf) -> bool {
    writing.try_write(&[]).is_err_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

async fn read_requests(actors: Rc<Actors>, caller: Caller, reading: OwnedReadHalf, outbox: Outbox) {
    let mut lines = FramedRead::with_capacity(reading, Lines::new(), USUAL_BUFFER_BYTES);
    let allowance = Rc::new(Allowance::new());
    let mut is_subscribed = false;
    while let Some(Ok(line)) = lines.next().await {
        if matches!(&line, Line::Whole(bytes) if bytes.trim_ascii().is_empty()) {
            continue;
        }
        let line_bytes = if let Line::Whole(bytes) = &line { bytes.len() } else { 0 };
        let Some(admitted) = allowance.admit(line_bytes).await else { return };
        let request = Request::parse(line);
        let subscribes = !is_subscribed
            && request.as_ref().is_ok_and(|request| request.method == SubscribeToEvents::NAME);
        is_subscribed |= subscribes;
        let actors = Rc::clone(&actors);
        let allowance = Rc::clone(&allowance);
        let outbox = outbox.clone();
        actix::spawn(async move {
            // Subscribing comes before its answer, so that no event after the answer is missed.
            let events =
                if subscribes { actors.publisher.send(Subscribe).await.ok() } else { None };
            respond(&actors, caller, request, &allowance, &outbox).await;
            drop(admitted);
            if let Some(events) = events {
                forward_events(events, &outbox).await;
            }
        });
    }
}

async fn respond(
    actors: &Actors,
    caller: Caller,
    request: Result<Request, BadRequest>,
    allowance: &Allowance,
    outbox: &Outbox,
) {
    let Request { id, method, params } = match request {
        Ok(request) => request,
        Err(BadRequest { id, error }) => {
            let _ = outbox.send(response(&id, Err(error))).await;
            return;
        }
    };
    let _place = match allowance.places_for(&method) {
        // These methods only read, so there is no point in them once the client has gone.
        Some(places) => match places.acquire().await {
            Ok(place) if !outbox.is_closed() => Some(place),
            _ => return,
        },
        None => None,
    };
    let call = async {
        caller.check_may_call(actors, &method).await?;
        dispatch::call(actors, &method, params).await
    };
    let outcome = AssertUnwindSafe(call).catch_unwind().await;
    let result = outcome
        .unwrap_or_else(|_| Err(RpcError::internal("the request panicked; see `panewise logs`")));
    if let Some(id) = id {
        let _ = outbox.send(response(&id, result)).await;
    }
}

async fn forward_events(mut events: broadcast::Receiver<Arc<str>>, outbox: &Outbox) {
    loop {
        let event = tokio::select! {
            () = outbox.closed() => return,
            event = events.recv() => event,
        };
        let line = match event {
            Ok(line) => line,
            Err(RecvError::Lagged(missed)) => {
                // The client will list again, which makes the rest of its backlog stale.
                let missed = missed + events.len() as u64;
                events = events.resubscribe();
                publisher::line_of(&Event::Lagged { missed })
            }
            Err(RecvError::Closed) => return,
        };
        if outbox.send(line).await.is_err() {
            return;
        }
    }
}
