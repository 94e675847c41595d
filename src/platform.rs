//! Everything that differs between Linux and macOS.

mod lock_holders;

use std::path::PathBuf;

pub use lock_holders::{LockHolder, lock_holders};
use serde::{Deserialize, Serialize};
pub use system::{
    ExitHandle, files_open_for_writing, flush_file_system, keep_heap_small, pid_namespace,
};

pub const USES_LAUNCHD: bool = cfg!(target_os = "macos");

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
        system::describe(pid).map(|found| Self { pid, started: found.started })
    }

    /// The program that ran this one, looking past the shells in between.
    pub fn caller() -> Option<u32> {
        let mut pid = std::os::unix::process::parent_id();
        for _ in 0..FARTHEST_CALLER {
            if pid <= INIT_PID {
                return None;
            }
            let ancestor = system::describe(pid)?;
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
            && let Some(process) = system::describe(pid)
            && process.parent > INIT_PID
        {
            pid = process.parent;
            lineage.push(pid);
        }
        lineage
    }

    pub fn is_alive(self) -> bool {
        let Some(found) = system::describe(self.pid) else { return false };
        match (self.started, found.started) {
            (Some(expected), Some(actual)) => expected == actual,
            _ => true,
        }
    }
}

/// A file that another process has open for writing.
pub struct OpenFile {
    pub path: PathBuf,
    pub pid: u32,
}

/// What the system says of a running process.
struct Description {
    name: String,
    parent: u32,
    started: Option<u64>,
}

pub fn pid(number: u32) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(i32::try_from(number).ok()?)
}

#[cfg(target_os = "linux")]
mod system {
    use std::io::Read;
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::path::{Path, PathBuf};
    use std::{fs, io};

    use rustix::process::{PidfdFlags, pidfd_open};

    use super::{Description, OpenFile};
    use crate::disk;

    /// Positions among the fields that follow the name in `/proc/PID/stat`.
    const STATE_FIELD: usize = 0;
    const PARENT_FIELD: usize = 1;
    const START_TIME_FIELD: usize = 19;
    /// A buffer of this size gets pages of its own, which go back to the system when it is freed.
    #[cfg(target_env = "gnu")]
    const SMALLEST_MAPPED_BUFFER: libc::c_int = 256 * 1024;

    /// This holds a whole `stat`, and as much of a command line as can name its program.
    const PROC_READ_BYTES: usize = 2048;

    /// Says whether a process still runs, far more cheaply than `/proc` does.
    pub struct ExitHandle(OwnedFd);

    impl ExitHandle {
        /// `None` if the process is gone, or the kernel is older than 5.3.
        pub fn open(pid: u32) -> Option<Self> {
            pidfd_open(super::pid(pid)?, PidfdFlags::empty()).ok().map(Self)
        }

        /// False also if that cannot be told just now.
        pub fn is_running(&self) -> bool {
            let mut asked =
                libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: the pointer is to one pollfd, which outlives the call.
            unsafe { libc::poll(&raw mut asked, 1, 0) == 0 }
        }
    }

    /// These files have no size, so `fs::read` would take six reads where one is enough.
    fn read_of_process(pid: u32, name: &str) -> Option<Vec<u8>> {
        let mut bytes = vec![0; PROC_READ_BYTES];
        let length = fs::File::open(format!("/proc/{pid}/{name}")).ok()?.read(&mut bytes).ok()?;
        bytes.truncate(length);
        Some(bytes)
    }

    /// A script is named in its interpreter's arguments, and a program that a link started only by its file.
    fn may_run_one_of(pid: u32, programs: &[&str]) -> bool {
        let names_one = |text: &str| programs.iter().any(|program| text.contains(program));
        let arguments = read_of_process(pid, "cmdline").unwrap_or_default();
        names_one(&String::from_utf8_lossy(&arguments))
            || fs::read_link(format!("/proc/{pid}/exe"))
                .is_ok_and(|file| names_one(&file.to_string_lossy()))
    }

    pub fn describe(pid: u32) -> Option<Description> {
        let stat = read_of_process(pid, "stat")?;
        // The name, in brackets, may hold anything; the fields after it are plain.
        let stat = String::from_utf8_lossy(&stat);
        let (_, from_name) = stat.split_once('(')?;
        let (name, after_name) = from_name.rsplit_once(')')?;
        let fields: Vec<&str> = after_name.split_whitespace().collect();
        let has_exited = matches!(*fields.get(STATE_FIELD)?, "Z" | "X");
        if has_exited {
            return None;
        }
        Some(Description {
            name: name.to_owned(),
            parent: fields.get(PARENT_FIELD)?.parse().ok()?,
            started: fields.get(START_TIME_FIELD).and_then(|ticks| ticks.parse().ok()),
        })
    }

    pub fn flush_file_system(folder: &Path) -> io::Result<()> {
        Ok(rustix::fs::syncfs(fs::File::open(folder)?)?)
    }

    /// The files that processes of these programs have open for writing, each under the path that
    /// `wanted` gives for it. Those for which it gives none are left out.
    pub fn files_open_for_writing(
        programs: &[&str],
        wanted: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Vec<OpenFile> {
        let mut found = Vec::new();
        for process in disk::entries(Path::new("/proc")) {
            let Ok(pid) = process.file_name().to_string_lossy().parse::<u32>() else { continue };
            if pid == std::process::id() || !may_run_one_of(pid, programs) {
                continue;
            }
            for link in disk::entries(&process.path().join("fd")) {
                // The link's own mode is the mode in which the file was opened.
                if let Ok(file) = link.path().read_link()
                    && let Some(path) = wanted(&file)
                    && link.metadata().is_ok_and(|link| !link.permissions().readonly())
                {
                    found.push(OpenFile { path, pid });
                }
            }
        }
        // A child may have inherited it. The parent, which is nearly always older, comes last and wins.
        found.reverse();
        found
    }

    /// As in `pid:[4026531836]`.
    pub fn pid_namespace() -> Option<String> {
        Some(fs::read_link("/proc/self/ns/pid").ok()?.to_string_lossy().into_owned())
    }

    /// glibc keeps an arena for each thread, and stops returning large buffers once it has seen one.
    pub fn keep_heap_small() {
        #[cfg(target_env = "gnu")]
        // SAFETY: mallopt only sets the allocator's parameters, and these are documented values.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1);
            libc::mallopt(libc::M_MMAP_THRESHOLD, SMALLEST_MAPPED_BUFFER);
        }
    }
}

#[cfg(target_os = "macos")]
mod system {
    use std::io;
    use std::path::{Path, PathBuf};

    use super::{Description, OpenFile};

    pub fn describe(pid: u32) -> Option<Description> {
        let mut info = std::mem::MaybeUninit::<libc::proc_bsdinfo>::zeroed();
        let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
        let buffer = info.as_mut_ptr().cast();
        // SAFETY: the buffer has the size that is given.
        let written = unsafe {
            libc::proc_pidinfo(pid.cast_signed(), libc::PROC_PIDTBSDINFO, 0, buffer, size)
        };
        // SAFETY: the buffer began as all zeroes, which are a valid value of it.
        let info = unsafe { info.assume_init() };
        if written != size || info.pbi_status == libc::SZOMB {
            return None;
        }
        let name_bytes = info.pbi_comm.iter().take_while(|byte| **byte != 0);
        let name = name_bytes.map(|byte| char::from(*byte as u8)).collect();
        // It is not known how agents record a start time on macOS, so none is compared.
        Some(Description { name, parent: info.pbi_ppid, started: None })
    }

    pub fn flush_file_system(_: &Path) -> io::Result<()> {
        rustix::fs::sync();
        Ok(())
    }

    /// None is made on macOS, where describing a process is one cheap call.
    pub enum ExitHandle {}

    impl ExitHandle {
        pub fn open(_: u32) -> Option<Self> {
            None
        }

        pub fn is_running(&self) -> bool {
            match *self {}
        }
    }

    /// Open files are not listed on macOS, so only a hook can name an agent's process.
    pub fn files_open_for_writing(
        _: &[&str],
        _: impl Fn(&Path) -> Option<PathBuf>,
    ) -> Vec<OpenFile> {
        Vec::new()
    }

    pub fn pid_namespace() -> Option<String> {
        None
    }

    pub fn keep_heap_small() {}
}
