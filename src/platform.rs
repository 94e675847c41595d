//! Everything that differs between Linux and macOS.

use serde::{Deserialize, Serialize};

/// A process, told from a later one with the same pid by its start time where that is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
        let is_go_between = |name: &str| {
            matches!(name, "sh" | "bash" | "dash" | "zsh" | "fish" | "env" | "timeout")
        };
        let parent = std::os::unix::process::parent_id();
        let ancestors =
            std::iter::successors(Some((parent, system::describe(parent)?)), |(_, child)| {
                Some((child.parent, system::describe(child.parent)?))
            });
        ancestors
            .take(4)
            .find(|(_, found)| !is_go_between(&found.name))
            .map(|(pid, _)| pid)
            .filter(|pid| *pid > 1)
    }

    /// `pid` and its ancestors, nearest first.
    pub fn lineage(pid: u32) -> Vec<u32> {
        std::iter::successors(Some(pid), |pid| {
            Some(system::describe(*pid)?.parent).filter(|parent| *parent > 1)
        })
        .take(64)
        .collect()
    }

    pub fn is_alive(self) -> bool {
        system::describe(self.pid).is_some_and(|found| match (self.started, found.started) {
            (Some(expected), Some(actual)) => expected == actual,
            _ => true,
        })
    }
}

pub const USES_LAUNCHD: bool = cfg!(target_os = "macos");

struct Description {
    name: String,
    parent: u32,
    started: Option<u64>,
}

pub fn pid(number: u32) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(i32::try_from(number).ok()?)
}

pub use system::{files_being_written, flush_file_system, keep_heap_small, pid_namespace};

#[cfg(target_os = "linux")]
mod system {
    use std::path::{Path, PathBuf};
    use std::{fs, io};

    use super::Description;
    use crate::disk;

    pub fn describe(pid: u32) -> Option<Description> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name, in brackets, may hold anything; the fields after it are plain.
        let stat = String::from_utf8_lossy(&stat);
        let (name, after_name) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = after_name.split_whitespace().collect();
        let runs = !matches!(*fields.first()?, "Z" | "X");
        let (parent, started) =
            (fields.get(1)?.parse().ok()?, fields.get(19).and_then(|ticks| ticks.parse().ok()));
        runs.then(|| Description { name: name.to_owned(), parent, started })
    }

    pub fn flush_file_system(folder: &Path) -> io::Result<()> {
        Ok(rustix::fs::syncfs(fs::File::open(folder)?)?)
    }

    /// What `wanted` makes of each file that another process has open for writing, and that process.
    pub fn files_being_written(wanted: impl Fn(&Path) -> Option<PathBuf>) -> Vec<(PathBuf, u32)> {
        let pids = disk::entries(Path::new("/proc"))
            .filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
        let mut found = Vec::new();
        for pid in pids.filter(|pid| *pid != std::process::id()) {
            for link in disk::entries(Path::new(&format!("/proc/{pid}/fd"))) {
                // The link's own mode is the mode in which the file was opened.
                let is_written =
                    || link.metadata().is_ok_and(|link| !link.permissions().readonly());
                found.extend(
                    link.path()
                        .read_link()
                        .ok()
                        .and_then(|file| wanted(&file))
                        .filter(|_| is_written())
                        .map(|file| (file, pid)),
                );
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
            libc::mallopt(libc::M_MMAP_THRESHOLD, 256 * 1024);
        }
    }
}

#[cfg(target_os = "macos")]
mod system {
    use std::io;
    use std::path::{Path, PathBuf};

    use super::Description;

    pub fn describe(pid: u32) -> Option<Description> {
        let mut info = std::mem::MaybeUninit::<libc::proc_bsdinfo>::zeroed();
        let size = size_of::<libc::proc_bsdinfo>() as libc::c_int;
        // SAFETY: the buffer has the size that is given, and all zeroes are a valid value of it.
        let (written, info) = unsafe {
            (
                libc::proc_pidinfo(
                    pid.cast_signed(),
                    libc::PROC_PIDTBSDINFO,
                    0,
                    info.as_mut_ptr().cast(),
                    size,
                ),
                info.assume_init(),
            )
        };
        let name =
            info.pbi_comm.iter().take_while(|c| **c != 0).map(|c| char::from(*c as u8)).collect();
        // How the registry writes a start time here has not been seen, so none is compared.
        (written == size && info.pbi_status != libc::SZOMB).then_some(Description {
            name,
            parent: info.pbi_ppid,
            started: None,
        })
    }

    pub fn flush_file_system(_: &Path) -> io::Result<()> {
        rustix::fs::sync();
        Ok(())
    }

    /// Here only hooks name the process.
    pub fn files_being_written(_: impl Fn(&Path) -> Option<PathBuf>) -> Vec<(PathBuf, u32)> {
        Vec::new()
    }

    pub fn pid_namespace() -> Option<String> {
        None
    }

    pub fn keep_heap_small() {}
}
