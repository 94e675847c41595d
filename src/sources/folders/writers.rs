//! For CLIs with no registry: the process that has a transcript open for writing is its agent.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::roots::Root;
use super::scan::Scan;
use crate::disk;
use crate::platform::{self, OpenFile, Process};

#[derive(Default)]
pub struct TranscriptWriters {
    by_transcript: HashMap<PathBuf, Process>,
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

impl TranscriptWriters {
    /// Looks through every process's open files, which is slow.
    pub fn look(&mut self, roots: &[Root]) {
        let unregistered: Vec<ResolvedRoot> = roots
            .iter()
            .filter(|root| root.provider.registry().is_none() && root.path.is_dir())
            .map(|root| ResolvedRoot { root, real_path: disk::canonical(&root.path) })
            .collect();
        if unregistered.is_empty() {
            self.by_transcript.clear();
            return;
        }
        let as_configured =
            |open: &Path| unregistered.iter().find_map(|root| root.as_configured(open));

        let mut writing_now: HashMap<PathBuf, Process> = HashMap::new();
        let mut busy_processes = Vec::new();
        for OpenFile { path, pid } in platform::files_open_for_writing(as_configured) {
            let Some(process) = Process::find(pid) else { continue };
            busy_processes.push(process);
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
