//! For providers with no live registry: the process that has a transcript open for writing is its agent.

use std::collections::HashMap;
use std::path::PathBuf;

use super::discovery::{Root, Survey};
use crate::disk;
use crate::platform::{self, Process};

#[derive(Default)]
pub struct Holders(HashMap<PathBuf, Process>);

impl Holders {
    /// Looks through every process's open files, so it is done only with a scan of every folder.
    pub fn look(&mut self, roots: &[Root]) {
        let unregistered: Vec<(&Root, PathBuf)> = roots
            .iter()
            .filter(|root| root.provider.registry.is_none() && root.path.is_dir())
            .map(|root| (root, disk::canonical(&root.path)))
            .collect();
        if unregistered.is_empty() {
            return self.0.clear();
        }
        let as_configured = |open: &std::path::Path| {
            let (root, real) = unregistered
                .iter()
                .find(|(root, real)| root.provider.root_of(open) == Some(real))?;
            Some(root.path.join(open.strip_prefix(real).ok()?))
        };
        let mut found: Vec<(PathBuf, Process)> = platform::files_being_written(as_configured)
            .into_iter()
            .filter_map(|(path, pid)| Some((path, Process::find(pid)?)))
            .collect();
        // Of two writers the one that was there first stays, by being inserted last.
        found.sort_by_key(|(path, process)| self.0.get(path) == Some(process));
        // Some CLIs open the file only to append. One that has taken up another session has left this one.
        self.0.retain(|_, known| {
            known.is_alive() && !found.iter().any(|(_, process)| process == known)
        });
        self.0.extend(found);
    }

    pub fn add_to(&self, survey: &mut Survey, roots: &[Root]) {
        self.0.iter().for_each(|(path, process)| survey.held_by(roots, path, *process));
    }
}
