//! Spares the watchers of quiet blocks most routine sweeps. Looking at their files' sizes from here
//! makes up for a lost event just as well, and costs far less.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::routes;
use super::set::OpenBlock;
use crate::protocol::{RunState, State};
use crate::transcript::Stat;

/// One sweep in this many spares nobody, since a block's branch can change while its files do not.
const SWEEPS_PER_FULL_ROUND: u64 = 6;

/// A block's transcript and subagent folders, by block.
pub type FilesByBlock = HashMap<String, Vec<PathBuf>>;
/// What the system says of those, in the same order.
pub type StatsByBlock = HashMap<String, Vec<Option<Stat>>>;

#[derive(Default)]
pub struct QuietBlocks {
    /// From before the last sweep had the watchers read, so they have read all of it.
    last_stats: StatsByBlock,
    sweep_count: u64,
}

impl QuietBlocks {
    /// Returns the blocks that this sweep can pass over.
    pub fn take_stats(&mut self, stats: StatsByBlock) -> HashSet<String> {
        self.sweep_count += 1;
        if self.sweep_count.is_multiple_of(SWEEPS_PER_FULL_ROUND) {
            self.last_stats.clear();
        }
        let unchanged = stats.iter().filter(|(id, now)| self.last_stats.get(*id) == Some(now));
        let quiet = unchanged.map(|(id, _)| id.clone()).collect();
        self.last_stats = stats;
        quiet
    }
}

/// The files of the blocks that only a change to a file can change.
pub fn files_to_check<'a>(blocks: impl Iterator<Item = &'a OpenBlock>) -> FilesByBlock {
    let mut files = FilesByBlock::new();
    for open in blocks {
        if routes::transcript_of(&open.spec).is_some() && !may_change_with_time(open) {
            files.insert(open.spec.id.clone(), routes::paths_of(&open.spec));
        }
    }
    files
}

/// A block with no process goes stale, a working one stalls, an edit stops being recent, and a
/// subagent is given up.
fn may_change_with_time(open: &OpenBlock) -> bool {
    let Some(report) = &open.report else { return true };
    let block = &report.block;
    report.process.is_none()
        || block.state == State::Working
        || !block.editing.is_empty()
        || block.unreadable.is_some()
        || block.running_subagents() > 0
        || block.dispatches.iter().any(|dispatch| dispatch.state == RunState::Running)
}

pub fn stat_all(files: FilesByBlock) -> StatsByBlock {
    let stat_each = |paths: &[PathBuf]| paths.iter().map(|path| Stat::of_path(path)).collect();
    files.into_iter().map(|(id, paths)| (id, stat_each(&paths))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_passed_over_only_while_its_files_stay_the_same_and_never_for_long() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("transcript");
        let mut quiet = QuietBlocks::default();
        let mut is_passed_over = || {
            let files = FilesByBlock::from([("a".to_owned(), vec![path.clone()])]);
            quiet.take_stats(stat_all(files)).contains("a")
        };
        std::fs::write(&path, "one").unwrap();
        assert_eq!([is_passed_over(), is_passed_over()], [false, true]);
        std::fs::write(&path, "one, two").unwrap();
        assert_eq!([is_passed_over(), is_passed_over()], [false, true]);
        assert_eq!([is_passed_over(), is_passed_over(), is_passed_over()], [true, false, true]);
    }
}
