//! Runs programs that must not outlive the sidecar.

use std::io;
use std::os::fd::AsRawFd;
use std::process::Stdio;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

use super::process::pid;

/// A process group that dies with this process, even by SIGKILL.
///
/// Its leader is a shell that waits on a pipe from us, and kills the group when the pipe closes.
/// The kernel's parent-death signal would miss grandchildren, and macOS has none.
pub struct GuardedGroup {
    leader: Child,
    id: Pid,
}

impl GuardedGroup {
    pub fn start() -> io::Result<Self> {
        let leader = Command::new("/bin/sh")
            .args(["-c", "trap '' TERM INT HUP; read -r line; kill -s KILL 0"])
            .env_clear()
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let Some(id) = leader.id().and_then(pid) else {
            return Err(io::Error::other("the guard has no pid"));
        };
        Ok(Self { leader, id })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.process_group(self.id.as_raw_pid()).kill_on_drop(true).spawn()
    }

    /// The program cannot open the terminal, so one that would ask for a password fails at once.
    pub fn spawn_without_terminal(&self, command: &mut Command) -> io::Result<Child> {
        // SAFETY: between fork and exec it only opens, controls and closes a file.
        self.spawn(unsafe { command.pre_exec(give_up_terminal) })
    }

    /// For a group that has been killed.
    pub async fn reap(&mut self) {
        let _ = self.leader.wait().await;
    }

    pub fn signal(&self, signal: Signal) {
        // Once the leader is reaped, the id may be another group's.
        if self.leader.id().is_some() {
            let _ = kill_process_group(self.id, signal);
        }
    }
}

impl Drop for GuardedGroup {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

/// A new session would do the same, but would also leave the group.
fn give_up_terminal() -> io::Result<()> {
    if let Ok(terminal) = rustix::fs::open(c"/dev/tty", OFlags::RDWR, Mode::empty()) {
        // SAFETY: the descriptor is open, and this request takes no argument.
        unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY as _) };
    }
    Ok(())
}
