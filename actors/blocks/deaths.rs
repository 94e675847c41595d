//! Finds which of the blocks' processes have ended, cheaply enough to be asked at every pulse.

use std::collections::{HashMap, HashSet};

use crate::platform::{ExitHandle, Process};

/// Each handle is an open file. Processes past this many are looked up each time instead.
const MOST_HANDLES: usize = 256;

#[derive(Default)]
pub struct Deaths {
    handles: HashMap<Process, ExitHandle>,
}

impl Deaths {
    pub fn among(&mut self, processes: &HashSet<Process>) -> HashSet<Process> {
        self.handles.retain(|process, handle| processes.contains(process) && handle.is_running());
        let mut dead = HashSet::new();
        for &process in processes {
            if self.handles.contains_key(&process) {
                continue;
            }
            // It is opened first, so that it cannot be for a later process with the same pid.
            let handle = if self.handles.len() < MOST_HANDLES {
                ExitHandle::open(process.pid)
            } else {
                None
            };
            if !process.is_alive() {
                dead.insert(process);
            } else if let Some(handle) = handle {
                self.handles.insert(process, handle);
            }
        }
        dead
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use rustix::process::{WaitId, WaitIdOptions, waitid};

    use super::*;
    use crate::platform;

    #[test]
    fn a_process_is_dead_from_its_exit_though_nobody_has_reaped_it() {
        let mut child = Command::new("sleep").env_clear().arg("600").spawn().unwrap();
        let process = Process::find(child.id()).unwrap();
        let own = Process::find(std::process::id()).unwrap();
        let processes = HashSet::from([process, own]);
        let mut deaths = Deaths::default();
        let dead_before = deaths.among(&processes);

        child.kill().unwrap();
        let pid = WaitId::Pid(platform::pid(child.id()).unwrap());
        waitid(pid, WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        let dead_after = deaths.among(&processes);
        child.wait().unwrap();
        assert_eq!(dead_before, HashSet::new());
        assert_eq!(dead_after, HashSet::from([process]));
    }
}
