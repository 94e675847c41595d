//! What each operating system has to answer.

use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

/// Turns the real path of an open file into the one to report, or into `None` to leave it out.
pub type Wanted<'a> = &'a dyn Fn(&Path) -> Option<PathBuf>;

pub trait System {
    fn pids(&self) -> Vec<u32>;

    /// `None` once the process has exited, even if nobody has reaped it.
    fn describe(&self, pid: u32) -> Option<Description>;

    /// The program and its arguments. A very long one may be cut short.
    fn command_line(&self, pid: u32) -> Vec<String>;

    /// The environment that it was started with, as `NAME=value`.
    fn environment(&self, pid: u32) -> Vec<String>;

    fn program_file(&self, pid: u32) -> Option<PathBuf>;

    fn working_folder(&self, pid: u32) -> Option<PathBuf>;

    fn files_open_for_writing(&self, pid: u32, wanted: Wanted) -> Vec<PathBuf>;

    /// The file that its standard output goes to.
    fn output_file(&self, pid: u32) -> Option<PathBuf>;

    /// A descriptor that becomes readable when the process exits, where that is cheaper than `describe`.
    fn exit_handle(&self, pid: u32) -> Option<OwnedFd>;

    /// Reads a start time as agents write it on this system, into the unit of `Description::started`.
    fn parse_start_time(&self, written: &str) -> Option<u64>;

    fn shares_pids_with(&self, domain: &str) -> bool;

    fn peer_user(&self, connection: BorrowedFd) -> Option<u32>;

    fn event_rules(&self) -> EventRules;

    fn flush_file_system(&self, folder: &Path) -> io::Result<()>;

    fn keep_heap_small(&self);

    fn release_free_heap(&self);
}

/// What the system says of a running process.
pub struct Description {
    pub name: String,
    pub parent: u32,
    /// In the system's own unit, so only good for comparing.
    pub started: Option<u64>,
    /// The device number of its controlling terminal.
    pub terminal: Option<u64>,
    /// The leader of the process group that its terminal has in the foreground.
    pub foreground: Option<u32>,
    pub is_stopped: bool,
}

/// How the system reports changes to files.
#[derive(Clone, Copy)]
pub struct EventRules {
    /// One watch serves a whole tree at no further cost, but only a few hundred can be had.
    pub watches_trees: bool,
    /// A write raises no event until its file is closed.
    pub waits_for_close: bool,
    /// What the user can do when no more folders can be watched.
    pub advice: &'static str,
}

/// The words of a command line, each of which ends with a zero byte unless it was cut short.
pub fn words_of(bytes: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(bytes).split_terminator('\0').map(str::to_owned).collect()
}
