//! Runs a program to its end, and leaves no process behind whatever happens.

use std::io;
use std::process::{Output, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin, Command};

use crate::platform::GuardedGroup;

const LARGEST_OUTPUT: usize = 1 << 20;
/// How long a CLI is given to end by itself before it is killed.
const GRACE: Duration = Duration::from_millis(500);
/// How long the pipes are still read once the CLI has exited. All that it printed is in them by then.
const LAST_READ: Duration = Duration::from_millis(200);

pub struct RunningCall {
    group: GuardedGroup,
    child: Child,
}

impl RunningCall {
    pub fn start(mut command: Command) -> io::Result<Self> {
        let group = GuardedGroup::start()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = group.spawn(&mut command)?;
        Ok(Self { group, child })
    }

    /// Writes and reads at once, since either pipe may fill while the CLI is busy with the other.
    pub async fn exchange(&mut self, prompt: &str) -> io::Result<Output> {
        let mut stdout = Vec::new();
        let mut stderr = Vec::new();
        let write = write_prompt(self.child.stdin.take(), prompt);
        let read_stdout = read_capped(self.child.stdout.take(), &mut stdout);
        let read_stderr = read_capped(self.child.stderr.take(), &mut stderr);
        let pipes = async { tokio::try_join!(write, read_stdout, read_stderr) };
        tokio::select! {
            biased;
            closed = pipes => {
                closed?;
            }
            () = self.outlive_cli() => {}
        }
        Ok(Output { status: self.child.wait().await?, stdout, stderr })
    }

    /// What the CLI left running would hold the pipes open, and one that has left the group cannot be ended.
    async fn outlive_cli(&mut self) {
        // The caller waits again, for the status or the error.
        let _ = self.child.wait().await;
        self.group.signal(Signal::KILL);
        tokio::time::sleep(LAST_READ).await;
    }

    pub async fn end(mut self) {
        self.group.signal(Signal::TERM);
        let _ = tokio::time::timeout(GRACE, self.child.wait()).await;
        self.group.signal(Signal::KILL);
        let _ = self.child.kill().await;
        self.group.reap().await;
    }
}

async fn write_prompt(stdin: Option<ChildStdin>, prompt: &str) -> io::Result<()> {
    if let Some(mut stdin) = stdin {
        // A CLI that exits without reading is judged by what it printed.
        let _ = stdin.write_all(prompt.as_bytes()).await;
    }
    Ok(())
}

/// What it has read stays in `bytes` if it is not run to its end.
async fn read_capped(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    while pipe.read_buf(bytes).await? > 0 {
        if bytes.len() > LARGEST_OUTPUT {
            return Err(io::Error::other("the CLI printed more than 1 MiB"));
        }
    }
    Ok(())
}
