//! Gets a project's overview in the little time that a hook has.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::disk;
use crate::memory::index::{self, MemoryIndex, overview_file};
use crate::memory::knowledge::dropped::Dropped;
use crate::memory::knowledge::{Overview, facts};
use crate::memory::{Memory, Owner};

/// The index may be locked, or have thousands of files to take in.
const INDEX_DEADLINE: Duration = Duration::from_millis(200);
/// Each of these is a file to read.
const MOST_UNINDEXED_TURNS: usize = 60;

/// Nothing in it comes from a file that has since been edited or removed.
pub fn load(memory: &Memory, project: &str) -> Overview {
    if let Some(overview) = current(memory, project) {
        return overview;
    }
    let turns_folder = format!("{}/turns", Owner::Project(project.to_owned()).folder());
    if !memory.path(&turns_folder).exists() {
        return Overview::default();
    }
    renewed(memory, project).unwrap_or_else(|| of_newest_files(memory, project, &turns_folder))
}

fn current(memory: &Memory, project: &str) -> Option<Overview> {
    let overview = overview_file::read(memory, project)?;
    let is_current = overview.sources().iter().all(|source| source.is_unchanged(memory));
    if is_current { Some(overview) } else { None }
}

/// If it is late, it is left to finish, or to end with the process.
fn renewed(memory: &Memory, project: &str) -> Option<Overview> {
    let (sender, receiver) = mpsc::channel();
    let memory = memory.clone();
    let project = project.to_owned();
    let renew = move || {
        let _ = MemoryIndex::new(&memory).renew_overview(&project);
        sender.send(current(&memory, &project))
    };
    thread::Builder::new().spawn(renew).ok()?;
    receiver.recv_timeout(INDEX_DEADLINE).ok()?
}

fn of_newest_files(memory: &Memory, project: &str, turns_folder: &str) -> Overview {
    let months = list_newest_first(memory, turns_folder);
    let paths = months.iter().flat_map(|month| list_newest_first(memory, month));
    let mut gists = Vec::new();
    let mut stated = Vec::new();
    for turn in paths.take(MOST_UNINDEXED_TURNS).filter_map(|path| index::read_turn(memory, &path))
    {
        gists.push(turn.gist);
        stated.push(turn.facts);
    }
    gists.reverse();
    let dropped = Dropped::read(memory, project);
    Overview::of(&gists, facts::standing(facts::reckon(stated, |fact| dropped.holds(fact))))
}

/// The names of months' folders and of turns' files begin with their time.
fn list_newest_first(memory: &Memory, folder: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for entry in disk::entries(&memory.path(folder)) {
        if let Some(name) = entry.file_name().to_str() {
            paths.push(format!("{folder}/{name}"));
        }
    }
    paths.sort_unstable();
    paths.reverse();
    paths
}
