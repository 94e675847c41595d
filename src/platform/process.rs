//! Other processes: who they are, and whether they still run.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::running::system;
use super::system::Description;

/// Programs that only run a command for another program.
const COMMAND_RUNNERS: &[&str] = &["sh", "bash", "dash", "zsh", "fish", "env", "timeout"];
/// How many ancestors are looked at to find the caller.
const FARTHEST_CALLER: usize = 4;
/// Pids can be reused while a lineage is read, and so form a loop.
const LONGEST_LINEAGE: usize = 64;
/// The process that adopts orphans, and so says nothing about who ran one.
const INIT_PID: u32 = 1;

/// A process, told from a later one with the same pid by its start time where that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub started: Option<u64>,
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        system().describe(pid).map(|found| Self { pid, started: found.started })
    }

    /// The program that ran this one, looking past the shells in between.
    pub fn caller() -> Option<u32> {
        let mut pid = std::os::unix::process::parent_id();
        for _ in 0..FARTHEST_CALLER {
            if pid <= INIT_PID {
                return None;
            }
            let ancestor = system().describe(pid)?;
            if !COMMAND_RUNNERS.contains(&ancestor.name.as_str()) {
                return Some(pid);
            }
            pid = ancestor.parent;
        }
        None
    }

    /// `pid` and its ancestors, nearest first.
    pub fn lineage(mut pid: u32) -> Vec<u32> {
        let mut lineage = vec![pid];
        while lineage.len() < LONGEST_LINEAGE
            && let Some(process) = system().describe(pid)
            && process.parent > INIT_PID
        {
            pid = process.parent;
            lineage.push(pid);
        }
        lineage
    }

    /// The process that an agent has named by its pid and its start time.
    pub fn as_written(pid: u32, started: &str) -> Self {
        Self { pid, started: system().parse_start_time(started) }
    }

    pub fn is_alive(self) -> bool {
        self.describe().is_some()
    }

    /// By Ctrl-Z, another signal or a debugger.
    pub fn is_stopped(self) -> bool {
        self.describe().is_some_and(|found| found.is_stopped)
    }

    /// The program and its arguments, or nothing if they cannot be read.
    pub fn command_line(self) -> Vec<String> {
        let words = system().command_line(self.pid);
        if self.is_alive() { words } else { Vec::new() }
    }

    /// `None` also if the pid now belongs to a later process.
    fn describe(self) -> Option<Description> {
        let found = system().describe(self.pid)?;
        match (self.started, found.started) {
            (Some(expected), Some(actual)) if expected != actual => None,
            _ => Some(found),
        }
    }
}

impl Process {
    pub fn parent(self) -> Option<Self> {
        Self::find(self.describe()?.parent)
    }

    /// This looks at every process.
    pub fn children(self) -> Vec<Self> {
        let child = |pid| {
            let found = system().describe(pid).filter(|found| found.parent == self.pid)?;
            Some(Self { pid, started: found.started })
        };
        system().pids().into_iter().filter_map(child).collect()
    }

    /// The value that an environment variable had when it was started.
    pub fn started_with(self, name: &str) -> Option<String> {
        let value_in =
            |entry: &String| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned());
        system().environment(self.pid).iter().find_map(value_in)
    }

    /// The device of the terminal that it prints to.
    pub fn terminal(self) -> Option<PathBuf> {
        let is_terminal = |file: &PathBuf| file.starts_with("/dev") && !file.ends_with("null");
        system().output_file(self.pid).filter(is_terminal)
    }

    /// Its real path, with no links in it.
    pub fn working_folder(self) -> Option<PathBuf> {
        let folder = system().working_folder(self.pid);
        if self.is_alive() { folder } else { None }
    }

    /// What its terminal is running in the foreground.
    pub fn foreground(self) -> Option<Self> {
        Self::find(self.describe()?.foreground?)
    }

    /// `pid` and its ancestors, nearest first, for as long as each has a terminal. What a daemon
    /// starts is on no screen, whoever started the daemon.
    pub fn lineage_on_terminals(pid: u32) -> Vec<u32> {
        let mut lineage = Vec::new();
        let mut next = pid;
        while lineage.len() < LONGEST_LINEAGE
            && let Some(process) = system().describe(next)
            && process.terminal.is_some()
        {
            lineage.push(next);
            next = process.parent;
        }
        lineage
    }

    /// The processes whose command line is wanted. This looks at every process.
    pub fn all_running(is_wanted: impl Fn(&[String]) -> bool) -> Vec<Self> {
        let pids = system().pids().into_iter();
        pids.filter(|pid| is_wanted(&system().command_line(*pid))).filter_map(Self::find).collect()
    }
}

/// Says whether a process still runs, far more cheaply than looking it up.
pub struct ExitHandle(OwnedFd);

impl ExitHandle {
    /// `None` if the process is gone, or the system has no such handles.
    pub fn open(pid: u32) -> Option<Self> {
        system().exit_handle(pid).map(Self)
    }

    /// False also if that cannot be told just now.
    pub fn is_running(&self) -> bool {
        let mut asked = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to one pollfd, which outlives the call.
        unsafe { libc::poll(&raw mut asked, 1, 0) == 0 }
    }
}

pub fn pid(number: u32) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(i32::try_from(number).ok()?)
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;
    use std::fs::File;
    use std::io::Read;
    use std::os::fd::FromRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::os::unix::process::CommandExt;
    use std::path::Path;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Signal, WaitId, WaitIdOptions, kill_process, setsid, waitid};

    use super::*;

    const SCRIPT: &str = "echo; read line";

    /// A shell in a session of its own, which has started and waits for a line.
    fn waiting_shell(folder: &Path, terminal: Option<File>) -> Child {
        let mut command = Command::new("/bin/sh");
        command.env_clear().args(["-c", SCRIPT, "", "two words"]).current_dir(folder);
        let take_terminal = move || {
            setsid()?;
            Ok(terminal.as_ref().map_or(Ok(()), rustix::process::ioctl_tiocsctty)?)
        };
        // SAFETY: between fork and exec, this only makes system calls.
        unsafe { command.pre_exec(take_terminal) };
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        child
    }

    #[test]
    fn a_process_is_described_until_it_exits_and_never_in_place_of_another() {
        let folder = tempfile::tempdir().unwrap();
        let mut child = waiting_shell(folder.path(), None);
        let process = Process::find(child.id()).unwrap();
        assert_eq!(process.parent(), Process::find(std::process::id()));
        assert_eq!(process.command_line(), ["/bin/sh", "-c", SCRIPT, "", "two words"]);
        assert_eq!(process.working_folder(), folder.path().canonicalize().ok());
        assert_eq!(
            (Process::lineage_on_terminals(child.id()), process.foreground()),
            (vec![], None)
        );
        assert!(!process.is_stopped());

        let earlier = Process { started: Some(process.started.unwrap() - 1), ..process };
        assert!(!earlier.is_alive() && earlier.command_line().is_empty());
        assert_eq!((earlier.parent(), earlier.working_folder()), (None, None));

        let id = pid(child.id()).unwrap();
        kill_process(id, Signal::STOP).unwrap();
        waitid(WaitId::Pid(id), WaitIdOptions::STOPPED).unwrap();
        let was_stopped = process.is_stopped();
        child.kill().unwrap();
        waitid(WaitId::Pid(id), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        assert!(was_stopped && !process.is_alive());
        child.wait().unwrap();
    }

    #[test]
    fn a_process_on_a_terminal_is_in_its_foreground() {
        // SAFETY: the descriptor is new and checked, and the name is copied before any other call.
        let (_controller, name) = unsafe {
            let number = libc::posix_openpt(libc::O_RDWR | libc::O_NOCTTY);
            assert!(number >= 0 && libc::grantpt(number) == 0 && libc::unlockpt(number) == 0);
            let name = CStr::from_ptr(libc::ptsname(number)).to_str().unwrap().to_owned();
            (OwnedFd::from_raw_fd(number), name)
        };
        let terminal =
            File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(name).unwrap();
        let mut child = waiting_shell(Path::new("/"), Some(terminal));
        let process = Process::find(child.id()).unwrap();
        let found = (process.foreground(), Process::lineage_on_terminals(child.id())[0]);
        child.wait().unwrap();
        assert_eq!(found, (Some(process), process.pid));
    }
}
