//! A blocking client of the socket API.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::home::{self, Home};
use crate::protocol::method::Method;
use crate::protocol::methods::{GetStatus, ListBlocks, SubscribeToEvents};
use crate::protocol::{Block, Event, RpcError, Status};

/// How long a command that only reads waits for the sidecar.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(20);
/// Room in a socket's buffer for the system's own bookkeeping.
const SPARE_BUFFER_BYTES: usize = 8192;

/// One connection to a running sidecar.
#[derive(Debug)]
pub struct Client {
    stream: BufReader<UnixStream>,
    last_id: u64,
}

/// Why a call gave no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClientError {
    /// Nothing listens on the socket.
    #[error("the sidecar is not running; start it with `panewise start`")]
    NotRunning,
    /// The connection failed or timed out, or the answer made no sense.
    #[error("{}", describe_io_error(.0))]
    Io(io::Error),
    /// The sidecar answered with an error.
    #[error("{0}")]
    Rpc(RpcError),
}

fn describe_io_error(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => {
            "the sidecar does not answer; restart it with `panewise stop` and `panewise start`"
                .into()
        }
        _ => format!("cannot talk to the sidecar: {error}"),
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

/// A line from the sidecar: an answer, or an event in `params`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Incoming {
    id: Value,
    result: Value,
    error: Option<RpcError>,
    params: Value,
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

    /// Connects to the home's sidecar if one runs, with a timeout that suits a command.
    pub(crate) fn if_running(home: &Home) -> Result<Option<Self>, ClientError> {
        let mut client = match Self::connect_to(home.socket()) {
            Ok(client) => client,
            Err(ClientError::NotRunning) => return Ok(None),
            // A killed sidecar leaves its socket, and nobody can connect to a read-only one.
            Err(_) if home.socket().metadata().is_ok_and(|file| file.permissions().readonly()) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        client.set_timeout(Some(COMMAND_TIMEOUT))?;
        Ok(Some(client))
    }

    /// For a caller that can do without an answer, and must not wait longer than this for one.
    pub(crate) fn with_deadline(home: &Home, deadline: Duration) -> anyhow::Result<Self> {
        let stream = connect_at_once(home)?.ok_or(ClientError::NotRunning)?;
        stream.set_nonblocking(false)?;
        let mut client = Self { stream: BufReader::new(stream), last_id: 0 };
        client.set_timeout(Some(deadline))?;
        Ok(client)
    }

    /// Limits how long each later call may wait. By default there is no limit, since a task may queue.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) -> Result<(), ClientError> {
        let stream = self.stream.get_ref();
        match stream.set_write_timeout(timeout).and_then(|()| stream.set_read_timeout(timeout)) {
            // macOS refuses this once the sidecar has closed, and then no call can wait anyway.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => Ok(()),
            set => Ok(set?),
        }
    }

    /// Calls any method. `T` may be a type of [`crate::protocol`], or `serde_json::Value`.
    pub fn call<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
    ) -> Result<T, ClientError> {
        self.last_id += 1;
        let params = serde_json::to_string(&params)?;
        let request = format!(
            r#"{{"jsonrpc":"2.0","id":{},"method":{},"params":{params}}}"#,
            self.last_id,
            json!(method)
        );
        // Raw JSON may have line breaks between its tokens, and a request is one line.
        match self.stream.get_mut().write_all((request.replace('\n', " ") + "\n").as_bytes()) {
            // A sidecar that has turned the connection away has said why first.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            written => written?,
        }
        loop {
            let Some(message) = self.read()? else {
                return Err(io::Error::other("it closed the connection").into());
            };
            let has_our_id = message.id == self.last_id;
            match message.error {
                // A request that could not be parsed is answered with no id.
                Some(error) if has_our_id || message.id.is_null() => {
                    return Err(ClientError::Rpc(error));
                }
                None if has_our_id => return Ok(serde_json::from_value(message.result)?),
                _ => {}
            }
        }
    }

    /// Calls the method that `request` stands for.
    pub(crate) fn request<M: Method>(&mut self, request: &M) -> Result<M::Result, ClientError> {
        self.call(M::NAME, request)
    }

    /// The sidecar's health and today's model use.
    pub fn status(&mut self) -> Result<Status, ClientError> {
        self.request(&GetStatus {})
    }

    /// The live blocks of every machine, those that need the user first.
    pub fn blocks(&mut self) -> Result<Vec<Block>, ClientError> {
        Ok(self.request(&ListBlocks::default())?.blocks)
    }

    /// Turns this connection into the stream of events, which ends when the sidecar stops.
    pub fn subscribe(mut self) -> Result<Events, ClientError> {
        self.request(&SubscribeToEvents {})?;
        Ok(Events { client: self })
    }

    /// For a client that has made no call, so that nothing has been read ahead.
    pub(crate) fn into_stream(self) -> UnixStream {
        self.stream.into_inner()
    }

    /// `None` once the sidecar has closed the connection.
    fn read(&mut self) -> Result<Option<Incoming>, ClientError> {
        let mut line = String::new();
        self.stream.read_line(&mut line)?;
        if !line.ends_with('\n') {
            return Ok(None);
        }
        Ok(Some(serde_json::from_str(&line)?))
    }
}

/// Tells the sidecar something, if one runs, without ever waiting for it.
pub(crate) fn notify<M: Method>(home: &Home, notice: &M) -> anyhow::Result<()> {
    let Some(mut stream) = connect_at_once(home)? else { return Ok(()) };
    let params = serde_json::to_value(notice)?;
    let line = format!("{}\n", json!({"jsonrpc": "2.0", "method": M::NAME, "params": params}));
    // The whole line must fit, and macOS gives a socket only 8,192 bytes unless it is asked for more.
    let _ =
        rustix::net::sockopt::set_socket_send_buffer_size(&stream, line.len() + SPARE_BUFFER_BYTES);
    stream.write_all(line.as_bytes()).context("the sidecar does not read")
}

/// The stream does not block. `None` if no sidecar runs.
fn connect_at_once(home: &Home) -> anyhow::Result<Option<UnixStream>> {
    // `UnixStream::connect` would block on a frozen sidecar whose backlog is full.
    let socket = rustix::net::socket(AddressFamily::UNIX, SocketType::STREAM, None)?;
    let stream = UnixStream::from(socket);
    stream.set_nonblocking(true)?;
    let path = home.socket();
    match rustix::net::connect(&stream, &SocketAddrUnix::new(&path)?) {
        Err(Errno::NOENT | Errno::CONNREFUSED) => return Ok(None),
        connected => connected.context("the sidecar does not take connections")?,
    }
    home::check_socket_folder(&path)?;
    Ok(Some(stream))
}

/// The events of a subscription.
#[derive(Debug)]
pub struct Events {
    client: Client,
}

impl Events {
    /// The next event as it was sent, with any fields that this version does not know.
    pub(crate) fn next_json(&mut self) -> Result<Option<Value>, ClientError> {
        Ok(self.client.read()?.map(|message| message.params))
    }
}

impl Iterator for Events {
    type Item = Result<Event, ClientError>;

    fn next(&mut self) -> Option<Self::Item> {
        let json = self.next_json().transpose()?;
        Some(json.and_then(|json| Ok(serde_json::from_value(json)?)))
    }
}
