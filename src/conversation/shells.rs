//! The shell commands that an agent has left running.

use jiff::Timestamp;

use crate::transcript::BackgroundShell;

const MOST_KEPT: usize = 32;
/// A real id is far shorter.
const LONGEST_ID: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub struct RunningShell {
    pub shell: BackgroundShell,
    pub started_at: Timestamp,
}

/// Oldest first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shells(Vec<RunningShell>);

impl Shells {
    pub fn start(&mut self, shell: BackgroundShell, started_at: Timestamp) {
        if shell.id.len() > LONGEST_ID || self.0.iter().any(|known| known.shell.id == shell.id) {
            return;
        }
        if self.0.len() == MOST_KEPT {
            self.0.remove(0);
        }
        self.0.push(RunningShell { shell, started_at });
    }

    pub fn end(&mut self, id: &str) {
        self.0.retain(|running| running.shell.id != id);
    }

    pub fn drop_dead(&mut self, is_alive: impl Fn(u32) -> bool) {
        self.0.retain(|running| running.shell.pid.is_none_or(&is_alive));
    }

    pub fn iter(&self) -> impl Iterator<Item = &RunningShell> {
        self.0.iter()
    }
}
