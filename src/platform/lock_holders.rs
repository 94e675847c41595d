//! Which processes hold locks on a file. Only Linux tells; elsewhere none is found.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::process::Process;

pub struct LockHolder {
    pub pid: u32,
    pub is_exclusive: bool,
    /// By Ctrl-Z, another signal or a debugger.
    pub is_stopped: bool,
    /// The program and its arguments.
    pub words: Vec<String>,
}

#[derive(Debug, PartialEq)]
struct ListedLock {
    pid: u32,
    inode: u64,
    is_exclusive: bool,
}

/// The file is never opened, since closing it would drop this process's SQLite locks on it.
pub fn lock_holders(path: &Path) -> Vec<LockHolder> {
    let Ok(file) = path.metadata() else { return Vec::new() };
    let listing = fs::read_to_string("/proc/locks").unwrap_or_default();
    let mut holders = Vec::new();
    // Devices are not compared: on btrfs and overlays, the list and `stat` give different ones.
    for lock in listing.lines().filter_map(parse).filter(|lock| lock.inode == file.ino()) {
        let process = Process { pid: lock.pid, started: None };
        holders.push(LockHolder {
            pid: lock.pid,
            is_exclusive: lock.is_exclusive,
            is_stopped: process.is_stopped(),
            words: process.command_line(),
        });
    }
    holders
}

/// `None` for a process that only waits for the lock, and for one that cannot be seen from here.
fn parse(line: &str) -> Option<ListedLock> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let [_number, _kind, _advisory, access, pid, file, _start, _end] = fields[..] else {
        return None;
    };
    Some(ListedLock {
        pid: pid.parse().ok().filter(|pid| *pid != 0)?,
        inode: file.rsplit(':').next()?.parse().ok()?,
        is_exclusive: access == "WRITE",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_locks_that_a_known_process_holds_are_read() {
        let held = |is_exclusive| Some(ListedLock { pid: 16, inode: 100, is_exclusive });
        for (line, expected) in [
            ("1: FLOCK  ADVISORY  WRITE 16 fe:00:100 0 EOF", held(true)),
            ("2: POSIX  ADVISORY  READ 16 00:2d:100 128 128", held(false)),
            ("1: -> FLOCK  ADVISORY  WRITE 17 fe:00:100 0 EOF", None),
            ("3: OFDLCK ADVISORY  WRITE -1 fe:00:100 0 EOF", None),
        ] {
            assert_eq!(parse(line), expected, "{line}");
        }
    }
}
