//! Everything that differs between Linux and macOS.

use serde::{Deserialize, Serialize};

/// A process, told from a later one with the same pid by its start time where that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub started: Option<u64>,
}

impl Process {
    pub fn is_alive(self) -> bool {
        system::describe(self.pid).is_some_and(|found| match (self.started, found.started) {
            (Some(expected), Some(actual)) => expected == actual,
            _ => true,
        })
    }
}

struct Description {
    started: Option<u64>,
}

pub fn pid(number: u32) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(i32::try_from(number).ok()?)
}

pub use system::{keep_heap_small, pid_namespace};

#[cfg(target_os = "linux")]
mod system {
    use std::fs;

    use super::Description;

    pub(super) fn describe(pid: u32) -> Option<Description> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name, in brackets, may hold anything; the fields after it are plain.
        let after_name = String::from_utf8_lossy(&stat[memchr::memrchr(b')', &stat)? + 1..]);
        let fields: Vec<&str> = after_name.split_whitespace().collect();
        let runs = !matches!(*fields.first()?, "Z" | "X");
        runs.then(|| Description { started: fields.get(19).and_then(|ticks| ticks.parse().ok()) })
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
            libc::mallopt(libc::M_MMAP_THRESHOLD, 256 * 1024);
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::Description;

    pub(super) fn describe(pid: u32) -> Option<Description> {
        rustix::process::test_kill_process(super::pid(pid)?).ok()?;
        Some(Description { started: None })
    }

    pub fn pid_namespace() -> Option<String> {
        None
    }

    pub fn keep_heap_small() {}
}
