//! A blocking client of the socket API.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;
use std::{error, fmt};

use anyhow::Context;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::conversation::offline;
use crate::home::{self, Home};
use crate::protocol::{Block, Event, RpcError, Status};
use crate::settings::Settings;
use crate::store::Store;

/// One connection to a running sidecar.
#[derive(Debug)]
pub struct Client {
    stream: BufReader<UnixStream>,
    last_id: u64,
}

/// Why a call gave no result.
#[derive(Debug)]
#[non_exhaustive]
pub enum ClientError {
    /// Nothing listens on the socket.
    NotRunning,
    /// The connection failed or timed out, or the answer made no sense.
    Io(io::Error),
    /// The sidecar answered with an error.
    Rpc(RpcError),
}

impl Client {
    /// Connects to the sidecar of the home that the environment names.
    pub fn connect() -> Result<Self, ClientError> {
        Self::connect_to(Home::from_env().map_err(io::Error::other)?.socket())
    }

    /// Connects to the socket that `panewise status` names.
    pub fn connect_to(socket: impl AsRef<Path>) -> Result<Self, ClientError> {
        let stream = UnixStream::connect(&socket).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused => ClientError::NotRunning,
            _ => ClientError::Io(error),
        })?;
        home::check_socket_folder(socket.as_ref()).map_err(io::Error::other)?;
        Ok(Self { stream: BufReader::new(stream), last_id: 0 })
    }

    /// Limits how long each later call may wait. By default there is no limit, since a task may queue.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) -> Result<(), ClientError> {
        self.stream.get_ref().set_write_timeout(timeout)?;
        Ok(self.stream.get_ref().set_read_timeout(timeout)?)
    }

    /// Calls any method. `T` may be a type of [`crate::protocol`], or `serde_json::Value`.
    pub fn call<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, ClientError> {
        self.last_id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": serde_json::to_value(params)?});
        self.stream.get_mut().write_all(format!("{request}\n").as_bytes())?;
        loop {
            let mut message =
                self.read()?.ok_or_else(|| io::Error::other("it closed the connection"))?;
            // A request that could not be parsed is answered with no id.
            let is_ours = message["id"] == self.last_id
                || (message["id"].is_null() && message["error"].is_object());
            match (message["error"].take(), message["result"].take()) {
                _ if !is_ours => {}
                (Value::Null, result) => return Ok(serde_json::from_value(result)?),
                (error, _) => return Err(ClientError::Rpc(serde_json::from_value(error)?)),
            }
        }
    }

    pub fn status(&mut self) -> Result<Status, ClientError> {
        self.call("status", ())
    }

    /// The live blocks, those that need the user first.
    pub fn blocks(&mut self) -> Result<Vec<Block>, ClientError> {
        self.list_blocks(false)
    }

    fn list_blocks(&mut self, all: bool) -> Result<Vec<Block>, ClientError> {
        let mut listed: Value = self.call("block.list", json!({"all": all}))?;
        Ok(serde_json::from_value(listed.get_mut("blocks").map(Value::take).unwrap_or_default())?)
    }

    /// Turns this connection into the stream of events, which ends when the sidecar stops.
    pub fn subscribe(mut self) -> Result<Events, ClientError> {
        self.call::<Value>("events.subscribe", ())?;
        Ok(Events { client: self })
    }

    fn read(&mut self) -> Result<Option<Value>, ClientError> {
        let mut line = String::new();
        if self.stream.read_line(&mut line)? == 0 || !line.ends_with('\n') {
            return Ok(None);
        }
        Ok(Some(Value::Object(serde_json::from_str(&line)?)))
    }
}

/// How long a command that only reads waits for the sidecar.
const PATIENCE: Duration = Duration::from_secs(20);

/// The home's sidecar, if one runs.
pub(crate) fn sidecar(home: &Home) -> Result<Option<Client>, ClientError> {
    match Client::connect_to(home.socket()) {
        Ok(mut client) => client.set_timeout(Some(PATIENCE)).map(|()| Some(client)),
        Err(ClientError::NotRunning) => Ok(None),
        Err(error) => Err(error),
    }
}

/// Tells the sidecar something, if one runs, without ever waiting for it.
pub(crate) fn notify(home: &Home, method: &str, params: &impl Serialize) -> anyhow::Result<()> {
    use rustix::io::Errno;
    use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
    // `UnixStream::connect` would block on a frozen sidecar whose backlog is full.
    let (path, mut stream) = (
        home.socket(),
        UnixStream::from(rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?),
    );
    stream.set_nonblocking(true)?;
    match rustix::net::connect(&stream, &SocketAddrUnix::new(&path)?) {
        Err(Errno::NOENT | Errno::CONNREFUSED) => return Ok(()),
        connected => connected.context("the sidecar does not take connections")?,
    }
    home::check_socket_folder(&path)?;
    let line = json!({"jsonrpc": "2.0", "method": method, "params": serde_json::to_value(params)?});
    stream.write_all(format!("{line}\n").as_bytes()).context("the sidecar does not read")
}

/// From the sidecar if one runs, else from disk.
pub(crate) fn blocks_of(home: &Home, all: bool) -> anyhow::Result<Vec<Block>> {
    match sidecar(home)? {
        Some(mut client) => Ok(client.list_blocks(all)?),
        None => offline::blocks(
            &Settings::of(home)?,
            &Store::open_or_empty(&home.state_db())?,
            all,
            |_| true,
        ),
    }
}

/// The events of a subscription.
#[derive(Debug)]
pub struct Events {
    client: Client,
}

impl Events {
    pub(crate) fn next_json(&mut self) -> Result<Option<Value>, ClientError> {
        Ok(self.client.read()?.map(|mut message| message["params"].take()))
    }
}

impl Iterator for Events {
    type Item = Result<Event, ClientError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_json().transpose().map(|json| Ok(serde_json::from_value(json?)?))
    }
}

impl From<io::Error> for ClientError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<serde_json::Error> for ClientError {
    fn from(error: serde_json::Error) -> Self {
        Self::Io(error.into())
    }
}

impl fmt::Display for ClientError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotRunning => formatter.write_str("the sidecar is not running; start it with `panewise start`"),
            Self::Io(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut) => {
                formatter.write_str("the sidecar does not answer; restart it with `panewise stop` and `panewise start`")
            }
            Self::Io(error) => write!(formatter, "cannot talk to the sidecar: {error}"),
            Self::Rpc(error) => error.fmt(formatter),
        }
    }
}

impl error::Error for ClientError {}
