//! Linux, which tells of processes in `/proc`.

use std::io::Read;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::system::{Description, EventRules, System, Wanted, words_of};

/// Positions among the fields that follow the name in `/proc/PID/stat`.
const STATE_FIELD: usize = 0;
const PARENT_FIELD: usize = 1;
const TERMINAL_FIELD: usize = 4;
const FOREGROUND_FIELD: usize = 5;
const START_TIME_FIELD: usize = 19;
/// This holds a whole `stat`, and as much of a command line as can name its program.
const PROC_READ_BYTES: usize = 2048;
/// A buffer of this size gets pages of its own, which go back to the system when it is freed.
#[cfg(target_env = "gnu")]
const SMALLEST_MAPPED_BUFFER: libc::c_int = 32 * 1024;

pub struct Linux;

impl System for Linux {
    fn pids(&self) -> Vec<u32> {
        entries("/proc").filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    fn describe(&self, pid: u32) -> Option<Description> {
        let stat = read_of_process(pid, "stat")?;
        // The name, in brackets, may hold anything; the fields after it are plain.
        let stat = String::from_utf8_lossy(&stat);
        let (_, from_name) = stat.split_once('(')?;
        let (name, after_name) = from_name.rsplit_once(')')?;
        let fields: Vec<&str> = after_name.split_whitespace().collect();
        let state = *fields.get(STATE_FIELD)?;
        let has_exited = matches!(state, "Z" | "X");
        if has_exited {
            return None;
        }
        let number = |position: usize| fields.get(position)?.parse::<u64>().ok();
        Some(Description {
            name: name.to_owned(),
            parent: fields.get(PARENT_FIELD)?.parse().ok()?,
            started: number(START_TIME_FIELD),
            terminal: number(TERMINAL_FIELD).filter(|device| *device != 0),
            foreground: fields.get(FOREGROUND_FIELD).and_then(|pid| pid.parse().ok()),
            is_stopped: matches!(state, "T" | "t"),
        })
    }

    fn command_line(&self, pid: u32) -> Vec<String> {
        words_of(&read_of_process(pid, "cmdline").unwrap_or_default())
    }

    fn environment(&self, pid: u32) -> Vec<String> {
        words_of(&fs::read(format!("/proc/{pid}/environ")).unwrap_or_default())
    }

    fn program_file(&self, pid: u32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{pid}/exe")).ok()
    }

    fn working_folder(&self, pid: u32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{pid}/cwd")).ok()
    }

    fn files_open_for_writing(&self, pid: u32, wanted: Wanted) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for link in entries(&format!("/proc/{pid}/fd")) {
            // The link's own mode is the mode in which the file was opened.
            if let Ok(file) = link.path().read_link()
                && let Some(path) = wanted(&file)
                && link.metadata().is_ok_and(|link| !link.permissions().readonly())
            {
                found.push(path);
            }
        }
        found
    }

    fn output_file(&self, pid: u32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{pid}/fd/1")).ok()
    }

    /// A kernel older than 5.3 has none.
    fn exit_handle(&self, pid: u32) -> Option<OwnedFd> {
        pidfd_open(Pid::from_raw(i32::try_from(pid).ok()?)?, PidfdFlags::empty()).ok()
    }

    /// It is in clock ticks since the boot.
    fn parse_start_time(&self, written: &str) -> Option<u64> {
        written.parse().ok()
    }

    fn shares_pids_with(&self, domain: &str) -> bool {
        let own_namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        domain.ends_with(&*own_namespace.to_string_lossy())
    }

    /// rustix cannot hold the pid 0, which a peer outside this process's pid namespace has.
    fn peer_user(&self, connection: BorrowedFd) -> Option<u32> {
        let mut peer = libc::ucred { pid: 0, uid: libc::uid_t::MAX, gid: 0 };
        let mut size = size_of_val(&peer) as libc::socklen_t;
        let socket = connection.as_raw_fd();
        let buffer = (&raw mut peer).cast();
        // SAFETY: the buffer has the size that is given.
        let status = unsafe {
            libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, buffer, &raw mut size)
        };
        if status == 0 { Some(peer.uid) } else { None }
    }

    fn event_rules(&self) -> EventRules {
        EventRules {
            watches_trees: false,
            waits_for_close: false,
            advice: "on Linux, raise fs.inotify.max_user_watches and max_user_instances",
        }
    }

    fn flush_file_system(&self, folder: &Path) -> io::Result<()> {
        Ok(rustix::fs::syncfs(fs::File::open(folder)?)?)
    }

    /// glibc keeps an arena for each thread, stops returning large buffers once it has seen one, and
    /// leaves small free pieces unjoined.
    fn keep_heap_small(&self) {
        #[cfg(target_env = "gnu")]
        // SAFETY: mallopt only sets the allocator's parameters, and these are documented values.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1);
            libc::mallopt(libc::M_MMAP_THRESHOLD, SMALLEST_MAPPED_BUFFER);
            libc::mallopt(libc::M_MXFAST, 0);
        }
    }

    /// By itself, glibc returns only what is free at the heap's end.
    fn release_free_heap(&self) {
        #[cfg(target_env = "gnu")]
        // SAFETY: malloc_trim only hands pages that are free back to the system.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}

fn entries(folder: &str) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// These files have no size, so `fs::read` would take six reads where one is enough.
fn read_of_process(pid: u32, name: &str) -> Option<Vec<u8>> {
    let mut bytes = vec![0; PROC_READ_BYTES];
    let length = fs::File::open(format!("/proc/{pid}/{name}")).ok()?.read(&mut bytes).ok()?;
    bytes.truncate(length);
    Some(bytes)
}
