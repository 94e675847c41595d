//! For CLIs with no registry: the process that has a transcript open for writing is its agent.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::roots::Root;
use super::scan::Scan;
use crate::disk;
use crate::platform::{self, OpenFile, Process};
use crate::transcript::{Location, Stat};

const MOST_TRANSCRIPTS_REMEMBERED: usize = 10_000;

#[derive(Default)]
pub struct TranscriptWriters {
    by_transcript: HashMap<PathBuf, Process>,
    /// How each transcript was when its writer was last looked for.
    searched_transcripts: HashMap<PathBuf, Stat>,
    searched_roots: HashSet<PathBuf>,
}

/// The system names an open file by its real path, which may differ from the one in the settings.
struct ResolvedRoot<'a> {
    root: &'a Root,
    real_path: PathBuf,
}

impl ResolvedRoot<'_> {
    /// An open file's path as a scan would find it, if the file is one of this root's transcripts.
    fn as_configured(&self, open: &Path) -> Option<PathBuf> {
        if self.root.provider.sessions().root_of(open)? != self.real_path {
            return None;
        }
        Some(self.root.path.join(open.strip_prefix(&self.real_path).ok()?))
    }
}

/// The transcripts that CLIs with no registry have open for writing. This is slow.
pub fn open_transcripts(roots: &[Root]) -> Vec<OpenFile> {
    let unregistered: Vec<ResolvedRoot> = roots
        .iter()
        .filter(|root| root.provider.registry().is_none() && root.path.is_dir())
        .map(|root| ResolvedRoot { root, real_path: disk::canonical(&root.path) })
        .collect();
    let programs: Vec<&str> =
        unregistered.iter().map(|resolved| resolved.root.provider.name()).collect();
    let as_configured = |open: &Path| unregistered.iter().find_map(|root| root.as_configured(open));
    if programs.is_empty() {
        return Vec::new();
    }
    platform::files_open_for_writing(&programs, as_configured)
}

impl TranscriptWriters {
    /// Looks at open files, which is slow, only if something has happened that could name a writer.
    pub fn update(&mut self, scan: &Scan, roots: &[Root]) {
        if self.note_reasons_to_look(scan, roots) > 0 {
            self.look(roots);
        }
    }

    /// A process that opens its transcript only to append may never be seen with its next one.
    pub fn forget_dead_and(&mut self, moved: &HashSet<Process>) {
        self.by_transcript.retain(|_, known| !moved.contains(known) && known.is_alive());
    }

    /// Returns how many there are: roots that are new, where an agent may have been quiet for long,
    /// and transcripts that have been written by nobody who is known to live.
    fn note_reasons_to_look(&mut self, scan: &Scan, roots: &[Root]) -> usize {
        let mut count = 0;
        for root in roots.iter().filter(|root| root.provider.registry().is_none()) {
            if !self.searched_roots.contains(&root.path) && root.path.is_dir() {
                self.searched_roots.insert(root.path.clone());
                count += 1;
            }
        }
        if self.searched_transcripts.len() > MOST_TRANSCRIPTS_REMEMBERED {
            self.searched_transcripts.clear();
        }
        for found in scan.sessions.values() {
            let Some(path) = found.location.as_ref().and_then(Location::file) else { continue };
            let Some(stat) = found.stat else { continue };
            if found.root.provider.registry().is_some() {
                continue;
            }
            let was_written = self.searched_transcripts.insert(path.to_owned(), stat) != Some(stat);
            if was_written && !self.by_transcript.get(path).is_some_and(|known| known.is_alive()) {
                count += 1;
            }
        }
        count
    }

    pub fn look(&mut self, roots: &[Root]) {
        let mut writing_now: HashMap<PathBuf, Process> = HashMap::new();
        let mut busy_processes = HashSet::new();
        for OpenFile { path, pid } in open_transcripts(roots) {
            let Some(process) = Process::find(pid) else { continue };
            busy_processes.insert(process);
            // Of two writers, the one that was known before stays.
            let known = self.by_transcript.get(&path);
            if known.is_none() || writing_now.get(&path) != known {
                writing_now.insert(path, process);
            }
        }
        // Some CLIs open the file only to append, so a writer is kept until it takes up another session.
        self.by_transcript.retain(|_, known| known.is_alive() && !busy_processes.contains(known));
        self.by_transcript.extend(writing_now);
    }

    pub fn add_to(&self, scan: &mut Scan, roots: &[Root]) {
        for (path, process) in &self.by_transcript {
            scan.add_writer(roots, path, *process);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers;
    use crate::sources::folders::FoundSession;

    fn scan_with(root: &Root, path: &Path) -> Scan {
        let location = Some(Location::File(path.to_owned()));
        let mut found = FoundSession::new("s".into(), root.clone(), location);
        found.stat = Stat::of_path(path);
        Scan { sessions: HashMap::from([("s".into(), found)]), ..Scan::default() }
    }

    #[test]
    fn open_files_are_looked_at_only_after_a_write_by_an_unknown_process() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("transcript");
        let mut roots: Vec<Root> = Vec::new();
        for &provider in providers::ALL {
            roots.push(Root { provider, path: folder.path().to_owned() });
        }
        let registered = roots.iter().find(|root| root.provider.registry().is_some()).unwrap();
        let unregistered = roots.iter().find(|root| root.provider.registry().is_none()).unwrap();
        let mut writers = TranscriptWriters::default();
        let looks = |writers: &mut TranscriptWriters, root: &Root| {
            writers.note_reasons_to_look(&scan_with(root, &path), &roots) > 0
        };

        assert!(looks(&mut writers, unregistered), "a new root");
        assert!(!looks(&mut writers, unregistered), "a sweep");
        std::fs::write(&path, "1").unwrap();
        assert!(!looks(&mut writers, registered), "a registry names the writer");
        assert!(looks(&mut writers, unregistered), "a write");
        assert!(!looks(&mut writers, unregistered), "a sweep after it");
        writers.by_transcript.insert(path.clone(), Process::find(std::process::id()).unwrap());
        std::fs::write(&path, "12").unwrap();
        assert!(!looks(&mut writers, unregistered), "a write by a known process");
    }
}
