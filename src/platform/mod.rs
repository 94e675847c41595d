//! Everything that differs between Linux and macOS.

mod group;
#[cfg(target_os = "linux")]
mod linux;
mod lock_holders;
#[cfg(any(target_os = "macos", debug_assertions))]
mod macos;
mod open_files;
mod process;
mod running;
mod system;

use std::io;
use std::os::fd::AsFd;
use std::path::Path;

pub use group::GuardedGroup;
pub use lock_holders::{LockHolder, lock_holders};
pub use open_files::{OpenFile, files_open_for_writing};
pub use process::{ExitHandle, Process, pid};
use running::system;
pub use system::EventRules;

pub const USES_LAUNCHD: bool = cfg!(target_os = "macos");

pub fn event_rules() -> EventRules {
    system().event_rules()
}

/// Whether this user made the connection. The answer stays the same once the other end has closed.
pub fn is_own_peer(connection: impl AsFd) -> bool {
    system().peer_user(connection.as_fd()) == Some(rustix::process::getuid().as_raw())
}

/// Whether the pids of `domain`, as in `linux:pid:[4026531836]`, mean the same processes here.
pub fn shares_pids_with(domain: &str) -> bool {
    system().shares_pids_with(domain)
}

pub fn flush_file_system(folder: &Path) -> io::Result<()> {
    system().flush_file_system(folder)
}

/// How long ago the machine was booted, counting the time that it has slept.
pub fn uptime() -> Option<std::time::Duration> {
    #[cfg(target_os = "linux")]
    let clock = libc::CLOCK_BOOTTIME;
    #[cfg(not(target_os = "linux"))]
    let clock = libc::CLOCK_MONOTONIC;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to one timespec, which outlives the call.
    let status = unsafe { libc::clock_gettime(clock, &raw mut time) };
    if status == 0 { time.tv_sec.try_into().ok().map(std::time::Duration::from_secs) } else { None }
}

pub fn keep_heap_small() {
    system().keep_heap_small();
}

pub fn release_free_heap() {
    system().release_free_heap();
}
