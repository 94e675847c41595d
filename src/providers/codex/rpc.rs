//! A connection to Codex's daemon: JSON-RPC over a WebSocket, on a Unix socket in its root.

use std::collections::VecDeque;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tungstenite::WebSocket;

use crate::disk;

const SOCKET: &str = "app-server-control/app-server-control.sock";
const LONGEST_CALL: Duration = Duration::from_secs(5);

pub struct Connection {
    socket: WebSocket<UnixStream>,
    last_id: u64,
    /// What came while a call waited for its answer.
    unread: VecDeque<Message>,
}

/// An answer, a notification, or a request of the daemon's.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Message {
    pub id: Value,
    pub method: Option<String>,
    pub params: Value,
    result: Value,
    error: Value,
}

/// The daemon has refused one call, and takes others.
#[derive(Debug, thiserror::Error)]
#[error("Codex's daemon says: {0}")]
pub struct Refused(String);

impl Connection {
    /// The daemon takes its first client's name for its own in every request to the model's API.
    /// So this is only for a daemon that is known to have had a client.
    pub fn open(root: &Path) -> Result<Self> {
        // The path may be too long for a socket, and is then a link to a shorter one.
        let stream = UnixStream::connect(disk::canonical(&root.join(SOCKET)))
            .context("cannot reach Codex's daemon")?;
        stream.set_read_timeout(Some(LONGEST_CALL))?;
        stream.set_write_timeout(Some(LONGEST_CALL))?;
        let (socket, _) = tungstenite::client("ws://localhost/", stream)
            .map_err(|error| anyhow!("Codex's daemon does not answer: {error}"))?;
        let mut connection = Self { socket, last_id: 0, unread: VecDeque::new() };
        let client = json!({"name": "panewise", "version": env!("CARGO_PKG_VERSION")});
        connection.call::<Value>("initialize", json!({"clientInfo": client}))?;
        connection.send(&json!({"method": "initialized"}))?;
        Ok(connection)
    }

    pub fn call<T: DeserializeOwned>(&mut self, method: &str, params: Value) -> Result<T> {
        self.last_id += 1;
        self.send(&json!({"id": self.last_id, "method": method, "params": params}))?;
        loop {
            let message = self.read(Some(LONGEST_CALL))?;
            if message.method.is_some() {
                self.unread.push_back(message);
            } else if message.id == self.last_id {
                if let Some(reason) = message.error["message"].as_str() {
                    bail!(Refused(reason.to_owned()));
                }
                return Ok(serde_json::from_value(message.result)?);
            }
        }
    }

    /// The next notification or request. With no `patience`, it waits for as long as the daemon runs.
    pub fn next(&mut self, patience: Option<Duration>) -> Result<Message> {
        match self.unread.pop_front() {
            Some(message) => Ok(message),
            None => self.read(patience),
        }
    }

    pub fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.socket.send(message.to_string().into())?)
    }

    fn read(&mut self, patience: Option<Duration>) -> Result<Message> {
        self.socket.get_ref().set_read_timeout(patience)?;
        loop {
            if let tungstenite::Message::Text(text) = self.socket.read()? {
                return Ok(serde_json::from_str(&text)?);
            }
        }
    }
}
