//! Accepts connections, frames requests, and runs those of one connection side by side.

use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::{Semaphore, broadcast, mpsc};

use super::methods;
use crate::actors::Hub;
use crate::actors::publisher::{self, Subscribe};
use crate::protocol::{Event, MAX_REQUEST_BYTES, RpcError};

pub const MOST_CONNECTIONS: usize = 2048;
/// Past this, a connection's further requests wait unread.
const REQUESTS_AT_ONCE: usize = 512;
const UNSENT_LINES: usize = 16;
const HANG_UP_CHECK: Duration = Duration::from_secs(1);

type Outbox = mpsc::Sender<Arc<str>>;

pub async fn serve(hub: Rc<Hub>, listener: UnixListener) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let Ok((mut stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely, which trying again at once would not mend.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        if !stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::getuid().as_raw()) {
            continue;
        }
        let (hub, place) = (Rc::clone(&hub), Arc::clone(&room).try_acquire_owned());
        actix::spawn(async move {
            if place.is_ok() {
                return converse(hub, stream).await;
            }
            let refusal = response(
                &Value::Null,
                Err(RpcError::internal(format!("{MOST_CONNECTIONS} connections are open already"))),
            );
            let _ = stream.write_all(format!("{refusal}\n").as_bytes()).await;
        });
    }
}

async fn converse(hub: Rc<Hub>, stream: UnixStream) {
    let (reading, writing) = stream.into_split();
    let (outbox, lines) = mpsc::channel(UNSENT_LINES);
    // A client may stop writing and still wait for its answers.
    let requests = actix::spawn(read_requests(hub, reading, outbox));
    write_lines(writing, lines, &requests).await;
}

async fn write_lines(
    mut writing: OwnedWriteHalf,
    mut lines: mpsc::Receiver<Arc<str>>,
    requests: &tokio::task::JoinHandle<()>,
) {
    let mut has_finished_asking = false;
    loop {
        let line = tokio::select! {
            line = lines.recv() => line,
            () = tokio::time::sleep(HANG_UP_CHECK), if has_finished_asking => Some("".into()),
        };
        has_finished_asking = requests.is_finished();
        let is_open = match line.as_deref() {
            None => false,
            // Writing nothing fails only if the other end is gone altogether.
            Some("") => !writing
                .try_write(&[])
                .is_err_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe),
            Some(line) => writing.write_all(format!("{line}\n").as_bytes()).await.is_ok(),
        };
        if !is_open {
            return;
        }
    }
}

async fn read_requests(hub: Rc<Hub>, reading: OwnedReadHalf, outbox: Outbox) {
    let (mut reading, room) =
        (BufReader::with_capacity(4096, reading), Arc::new(Semaphore::new(REQUESTS_AT_ONCE)));
    let mut is_subscribed = false;
    while let Some(line) = read_line(&mut reading).await {
        if line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty()) {
            continue;
        }
        let Ok(turn) = Arc::clone(&room).acquire_owned().await else { return };
        let request =
            line.map_err(|error| (Value::Null, error)).and_then(|line| Request::parse(&line));
        let subscribes = request.as_ref().is_ok_and(|request| request.method == "events.subscribe")
            && !std::mem::replace(&mut is_subscribed, true);
        let (hub, outbox) = (Rc::clone(&hub), outbox.clone());
        actix::spawn(async move {
            let events = if subscribes { hub.publisher.send(Subscribe).await.ok() } else { None };
            if let Some(answer) = answer(&hub, request).await {
                let _ = outbox.send(answer).await;
            }
            drop(turn);
            if let Some(events) = events {
                forward(events, &outbox).await;
            }
        });
    }
    // Wakes the writer, so that it starts to check for a hang-up.
    let _ = outbox.try_send("".into());
}

/// `None` at the end. A line that is too long is passed over in bounded memory.
async fn read_line(reading: &mut BufReader<OwnedReadHalf>) -> Option<Result<Vec<u8>, RpcError>> {
    let (mut line, mut length) = (Vec::new(), 0);
    loop {
        let buffer = reading.fill_buf().await.ok()?;
        let newline = memchr::memchr(b'\n', buffer);
        let (piece, is_last) =
            (&buffer[..newline.unwrap_or(buffer.len())], newline.is_some() || buffer.is_empty());
        length += piece.len();
        if buffer.is_empty() && length == 0 {
            return None;
        }
        if length <= MAX_REQUEST_BYTES {
            line.extend_from_slice(piece);
        }
        let used = piece.len() + usize::from(newline.is_some());
        reading.consume(used);
        if is_last {
            return Some(if length <= MAX_REQUEST_BYTES {
                Ok(line)
            } else {
                Err(RpcError::new(RpcError::INVALID_REQUEST, "the request is longer than 8 MiB"))
            });
        }
    }
}

struct Request {
    /// `None` for a notification, which is not answered.
    id: Option<Value>,
    method: String,
    params: Value,
}

impl Request {
    fn parse(line: &[u8]) -> Result<Self, (Value, RpcError)> {
        let invalid = |id: Value| {
            (
                id,
                RpcError::new(
                    RpcError::INVALID_REQUEST,
                    "a request is one object with a `method`; batches are not taken",
                ),
            )
        };
        let value = serde_json::from_slice(line).map_err(|error| {
            (
                Value::Null,
                RpcError::new(RpcError::PARSE_ERROR, format!("the line is not JSON: {error}")),
            )
        })?;
        let Value::Object(mut fields) = value else { return Err(invalid(Value::Null)) };
        let id = fields.remove("id");
        let Some(Value::String(method)) = fields.remove("method") else {
            return Err(invalid(id.unwrap_or_default()));
        };
        Ok(Self {
            id,
            method,
            params: fields
                .remove("params")
                .filter(|params| !params.is_null())
                .unwrap_or_else(|| json!({})),
        })
    }
}

async fn answer(hub: &Rc<Hub>, request: Result<Request, (Value, RpcError)>) -> Option<Arc<str>> {
    match request {
        Ok(Request { id, method, params }) => {
            let result = AssertUnwindSafe(methods::call(hub, &method, params)).catch_unwind().await;
            Some(response(
                &id?,
                result.unwrap_or_else(|_| {
                    Err(RpcError::internal("the request panicked; see `panewise logs`"))
                }),
            ))
        }
        Err((id, error)) => Some(response(&id, Err(error))),
    }
}

fn response(id: &Value, result: Result<Value, RpcError>) -> Arc<str> {
    let response = match result {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(error) => json!({"jsonrpc": "2.0", "id": id, "error": error}),
    };
    response.to_string().into()
}

async fn forward(mut events: broadcast::Receiver<Arc<str>>, outbox: &Outbox) {
    loop {
        let line = tokio::select! {
            () = outbox.closed() => return,
            event = events.recv() => match event {
                Ok(line) => line,
                Err(RecvError::Lagged(missed)) => {
                    // It will list again, which makes the rest of its backlog stale.
                    let missed = missed + events.len() as u64;
                    events = events.resubscribe();
                    publisher::line_of(&Event::Lagged { missed })
                }
                Err(RecvError::Closed) => return,
            },
        };
        if outbox.send(line).await.is_err() {
            return;
        }
    }
}
