//! Runs one `claude -p`, and leaves no process behind whatever happens.

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use super::{Account, Login, Reply, Trouble, prompts};
use crate::platform;
use crate::protocol::Purpose;
use crate::providers::MODEL_BACKEND;
use crate::providers::backend::OneShotCall;
use crate::settings::Model;

const LARGEST_OUTPUT: u64 = 1 << 20;
const GRACE: Duration = Duration::from_millis(500);

/// The CLI that an account's calls run: the host's, else the one in the settings.
pub fn command_of<'a>(account: &'a Account, model: &'a Model) -> &'a str {
    account.cli.as_deref().unwrap_or(MODEL_BACKEND.about().command(model))
}

pub fn find_program(account: &Account, model: &Model) -> Option<PathBuf> {
    let mut search_path = account.variable("PATH").unwrap_or_default();
    for folder in MODEL_BACKEND.about().install_folders {
        search_path += &format!(":{folder}");
    }
    crate::program::find(command_of(account, model), &search_path)
}

pub struct Invocation {
    pub program: PathBuf,
    pub model: String,
    pub purpose: Purpose,
    pub prompt: String,
    pub account: Account,
    pub login: Login,
    /// Empty and private.
    pub folder: PathBuf,
    pub timeout: Duration,
}

/// A process group that dies with this process, even by SIGKILL.
///
/// Its leader is a shell that waits on a pipe from us, and kills the group when the pipe closes.
/// The kernel's parent-death signal would miss grandchildren, and macOS has none.
struct Group {
    leader: Child,
    id: Pid,
}

impl Group {
    fn start() -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", "trap '' TERM INT HUP; read -r line; kill -s KILL 0"])
            .env_clear()
            .process_group(0);
        let leader =
            shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let id = leader
            .id()
            .and_then(platform::pid)
            .ok_or_else(|| io::Error::other("the guard has no pid"))?;
        Ok(Self { leader, id })
    }

    fn signal(&self, signal: Signal) {
        // Once the leader is reaped, the id may be another group's.
        if self.leader.id().is_some() {
            let _ = kill_process_group(self.id, signal);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

pub async fn run(invocation: &Invocation, cancel: &CancellationToken) -> Reply {
    let (mut group, mut child) = match Group::start()
        .and_then(|group| command(invocation, &group).spawn().map(|child| (group, child)))
    {
        Ok(started) => started,
        Err(error) => {
            return Reply::failure(
                Trouble::Other,
                format!("cannot start {}: {error}", invocation.program.display()),
            );
        }
    };
    let reply = tokio::select! {
        biased;
        () = cancel.cancelled() => Reply::failure(Trouble::Cancelled, "cancelled"),
        () = tokio::time::sleep(invocation.timeout) => Reply::failure(Trouble::Timeout, format!("the CLI did not answer within {:?}", invocation.timeout)),
        reply = converse(&mut child, &group, &invocation.prompt) => reply.unwrap_or_else(|error| Reply::failure(Trouble::Other, error.to_string())),
    };
    group.signal(Signal::TERM);
    let _ = tokio::time::timeout(GRACE, child.wait()).await;
    group.signal(Signal::KILL);
    let _ = child.kill().await;
    let _ = group.leader.wait().await;
    reply
}

fn command(invocation: &Invocation, group: &Group) -> Command {
    let mut command = Command::new(&invocation.program);
    let call = OneShotCall {
        model: &invocation.model,
        system_prompt: prompts::SYSTEM,
        account: &invocation.account,
        login: invocation.login,
    };
    MODEL_BACKEND.configure(command.as_std_mut(), &call);
    for name in crate::hosts::pane_variables() {
        command.env_remove(name);
    }
    command.env("PANEWISE_TASK", invocation.purpose.as_str()).env("PWD", &invocation.folder);
    command.current_dir(&invocation.folder).process_group(group.id.as_raw_pid()).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

async fn converse(child: &mut Child, group: &Group, prompt: &str) -> io::Result<Reply> {
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let write = async {
        if let Some(mut stdin) = stdin {
            // A CLI that exits without reading is judged by what it printed.
            let _ = stdin.write_all(prompt.as_bytes()).await;
        }
        Ok(())
    };
    let exit = async {
        let status = child.wait().await;
        // What it left running would hold the pipes open.
        group.signal(Signal::KILL);
        status
    };
    let ((), stdout, stderr, status) =
        tokio::try_join!(write, read_capped(stdout), read_capped(stderr), exit)?;
    Ok(MODEL_BACKEND
        .read_reply(&std::process::Output { status, stdout, stderr }, &crate::redact::in_force()))
}

async fn read_capped(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(LARGEST_OUTPUT + 1).read_to_end(&mut bytes).await?;
    }
    if bytes.len() as u64 > LARGEST_OUTPUT {
        Err(io::Error::other("the CLI printed more than 1 MiB"))
    } else {
        Ok(bytes)
    }
}
