//! macOS, which tells of processes through libproc and `sysctl`.

mod calls;
#[cfg(target_os = "linux")]
mod stand_in;

use std::ffi::{OsString, c_char};
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::Offset;
#[cfg(target_os = "linux")]
pub use stand_in::is_loaded as has_stand_in;

use self::calls::library;
use super::system::{Description, EventRules, System, Wanted, words_of};

const NO_DEVICE: u32 = u32::MAX;
/// `FWRITE`, among the flags of an open file.
const OPEN_FOR_WRITING: u32 = 2;
/// How `ps -o lstart` prints a time in the C locale. Agents ask it for UTC.
const START_TIME_FORMAT: &str = "%a %b %d %H:%M:%S %Y";

pub struct MacOs;

impl System for MacOs {
    fn pids(&self) -> Vec<u32> {
        calls::own_users_pids()
    }

    fn describe(&self, pid: u32) -> Option<Description> {
        let info = calls::process_info(pid).filter(|info| info.pbi_status != library::SZOMB)?;
        Some(Description {
            name: text_of(&info.pbi_comm).to_string_lossy().into_owned(),
            parent: info.pbi_ppid,
            started: Some(info.pbi_start_tvsec),
            terminal: if info.e_tdev == NO_DEVICE { None } else { Some(info.e_tdev.into()) },
            foreground: Some(info.e_tpgid).filter(|pid| *pid != 0),
            is_stopped: info.pbi_status == library::SSTOP,
        })
    }

    fn command_line(&self, pid: u32) -> Vec<String> {
        calls::argument_area(pid).and_then(|area| start_in(&area)).unwrap_or_default().arguments
    }

    fn environment(&self, pid: u32) -> Vec<String> {
        calls::argument_area(pid).and_then(|area| start_in(&area)).unwrap_or_default().environment
    }

    fn program_file(&self, pid: u32) -> Option<PathBuf> {
        Some(text_of(&calls::program_path(pid)?).into())
    }

    fn working_folder(&self, pid: u32) -> Option<PathBuf> {
        Some(path_of(&calls::folders(pid)?.pvi_cdir))
    }

    fn files_open_for_writing(&self, pid: u32, wanted: Wanted) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for descriptor in calls::descriptors(pid) {
            if descriptor.proc_fdtype == library::PROX_FDTYPE_VNODE.cast_unsigned()
                && let Some(file) = calls::open_file(pid, descriptor.proc_fd)
                && file.flags & OPEN_FOR_WRITING != 0
            {
                found.extend(wanted(&path_of(&file.node)));
            }
        }
        found
    }

    fn output_file(&self, pid: u32) -> Option<PathBuf> {
        Some(path_of(&calls::open_file(pid, libc::STDOUT_FILENO)?.node))
    }

    /// Describing a process is one cheap call here.
    fn exit_handle(&self, _: u32) -> Option<OwnedFd> {
        None
    }

    /// A plain number comes from a Linux container, and matches no process here.
    fn parse_start_time(&self, written: &str) -> Option<u64> {
        written.parse().ok().or_else(|| seconds_since_1970(written))
    }

    /// There is one set of pids, but a container may share the user's folders.
    fn shares_pids_with(&self, domain: &str) -> bool {
        !domain.starts_with("linux")
    }

    fn peer_user(&self, connection: BorrowedFd) -> Option<u32> {
        calls::peer_user(connection)
    }

    fn event_rules(&self) -> EventRules {
        EventRules {
            watches_trees: true,
            waits_for_close: true,
            advice: "on macOS, raise the limit on open files (`ulimit -n`) before it starts",
        }
    }

    fn flush_file_system(&self, _: &Path) -> io::Result<()> {
        rustix::fs::sync();
        Ok(())
    }

    /// The system's allocator gives memory back by itself.
    fn keep_heap_small(&self) {}

    fn release_free_heap(&self) {}
}

fn text_of(characters: &[c_char]) -> OsString {
    let bytes = characters.iter().map(|character| character.to_ne_bytes()[0]);
    OsString::from_vec(bytes.take_while(|byte| *byte != 0).collect())
}

fn path_of(node: &library::vnode_info_path) -> PathBuf {
    text_of(node.vip_path.as_flattened()).into()
}

/// What a process was started with.
#[derive(Debug, Default, PartialEq)]
struct Start {
    arguments: Vec<String>,
    environment: Vec<String>,
}

/// The area holds the count of the arguments, the program's file, padding, the arguments and the environment.
fn start_in(area: &[u8]) -> Option<Start> {
    let (count, strings) = area.split_first_chunk()?;
    let after_file = strings.iter().position(|byte| *byte == 0)?;
    let padding = strings[after_file..].iter().position(|byte| *byte != 0)?;
    let mut arguments = words_of(&strings[after_file + padding..]);
    let environment = arguments.split_off(arguments.len().min(u32::from_ne_bytes(*count) as usize));
    Some(Start { arguments, environment })
}

fn seconds_since_1970(written: &str) -> Option<u64> {
    let time = DateTime::strptime(START_TIME_FORMAT, written.trim()).ok()?;
    Offset::UTC.to_timestamp(time).ok()?.as_second().try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_time_is_read_as_ps_prints_it() {
        for (written, seconds) in [
            ("Mon Jun 15 01:02:45 2026", Some(1_781_485_365)),
            ("Mon Jun  1 01:02:45 2026    ", Some(1_780_275_765)),
            ("Mo. 15 Juni 01:02:45 2026", None),
            ("", None),
        ] {
            assert_eq!(MacOs.parse_start_time(written), seconds, "{written}");
        }
    }

    #[test]
    fn the_arguments_are_read_without_the_file_and_the_environment() {
        let area =
            [&3_u32.to_ne_bytes()[..], b"/bin/sh\0\0\0sh\0\0two words\0KEY=secret\0"].concat();
        assert_eq!(start_in(&area).unwrap().arguments, ["sh", "", "two words"]);
        assert_eq!(start_in(&area).unwrap().environment, ["KEY=secret"]);
        assert_eq!(start_in(&area[..9]), None);
    }
}
