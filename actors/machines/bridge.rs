//! The process through which one machine is reached, as a stream of messages.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::codec::FramedRead;

use crate::machines::reaching;
use crate::platform::GuardedGroup;
use crate::protocol::framing::{Line, Lines, USUAL_BUFFER_BYTES};
use crate::protocol::{MAX_REQUEST_BYTES, RpcError};
use crate::settings::MachineSettings;
use crate::text;

const TIME_TO_TAKE_A_REQUEST: Duration = Duration::from_secs(5);
/// Once its output has closed, how long the command has to say why.
const TIME_TO_COMPLAIN: Duration = Duration::from_millis(500);
const COMPLAINT_BYTES_KEPT: usize = 2048;
/// Reading this slowly holds back a command that never stops complaining.
const PAUSE_BETWEEN_COMPLAINTS: Duration = Duration::from_millis(5);

/// An answer, or an event in `params`.
#[derive(Deserialize)]
pub struct Message {
    pub id: Option<u64>,
    pub result: Option<Box<RawValue>>,
    pub error: Option<RpcError>,
    pub params: Option<Box<RawValue>>,
}

pub struct Bridge {
    input: ChildStdin,
    lines: FramedRead<ChildStdout, Lines>,
    complaint: JoinHandle<Vec<u8>>,
    last_id: u64,
    child: Child,
    _group: GuardedGroup,
}

impl Bridge {
    pub fn start(machine: &MachineSettings) -> Result<Self> {
        let mut command = Command::from(reaching::bridge_command(machine)?);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let group = GuardedGroup::start()?;
        let mut child =
            group.spawn_without_terminal(&mut command).context("its command cannot be run")?;
        let input = child.stdin.take().context("its command has no input")?;
        let output = child.stdout.take().context("its command has no output")?;
        let errors = child.stderr.take().context("its command has no stderr")?;
        Ok(Self {
            input,
            lines: FramedRead::with_capacity(output, Lines::new(), USUAL_BUFFER_BYTES),
            complaint: actix::spawn(read_end_of(errors)),
            last_id: 0,
            child,
            _group: group,
        })
    }

    /// Returns the id that the answer will have. `params` is JSON on one line.
    pub async fn ask(&mut self, method: &str, params: &str) -> Result<u64> {
        self.last_id += 1;
        let id = self.last_id;
        let line =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#);
        let line = line + "\n";
        // A command that has ended is found by reading, which also finds why.
        let _ = timeout(TIME_TO_TAKE_A_REQUEST, self.input.write_all(line.as_bytes()))
            .await
            .context("it takes no requests")?;
        Ok(id)
    }

    /// `None` once the command has closed its output. Nothing is lost if this is cancelled.
    pub async fn next_line(&mut self) -> Option<Line> {
        self.lines.next().await?.ok()
    }

    pub async fn why_it_ended(&mut self) -> anyhow::Error {
        let (complaint, status) = tokio::join!(
            timeout(TIME_TO_COMPLAIN, &mut self.complaint),
            timeout(TIME_TO_COMPLAIN, self.child.wait()),
        );
        let complaint = complaint.ok().and_then(Result::ok).unwrap_or_default();
        match (reaching::explain(&text::decode(&complaint)), status) {
            (Some(reason), _) => anyhow!(reason),
            (None, Ok(Ok(status))) if !status.success() => anyhow!("its command ended ({status})"),
            (None, _) => anyhow!("the connection was closed"),
        }
    }
}

impl Drop for Bridge {
    /// What the command has left behind may hold its stderr open.
    fn drop(&mut self) {
        self.complaint.abort();
    }
}

impl Message {
    /// `None` for what is no message, such as a greeting that a login prints.
    pub fn in_line(line: &Line) -> Result<Option<Self>> {
        let Line::Whole(bytes) = line else {
            bail!("it sent a line of over {} MiB", MAX_REQUEST_BYTES >> 20);
        };
        // A greeting may lack its last line break.
        let Some(start) = memchr::memchr(b'{', bytes) else { return Ok(None) };
        Ok(serde_json::from_slice(&bytes[start..]).ok())
    }
}

async fn read_end_of(mut errors: ChildStderr) -> Vec<u8> {
    let mut kept = Vec::with_capacity(2 * COMPLAINT_BYTES_KEPT);
    while errors.read_buf(&mut kept).await.is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(COMPLAINT_BYTES_KEPT));
        tokio::time::sleep(PAUSE_BETWEEN_COMPLAINTS).await;
    }
    kept
}
