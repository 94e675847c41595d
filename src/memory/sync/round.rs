//! One sync: fetch, take in what has changed there, put the folder in order, and push.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use anyhow::{Context, Result};

use super::files;
use super::plan::{self, Listing, Step};
use super::repository::{Branch, Contents, Repository};
use crate::disk::{self, Durability};
use crate::memory::combining::{self, Versions};
use crate::memory::merging::{self, Mover};
use crate::memory::search::browse;
use crate::memory::{Memory, Owner, erase, index};
use crate::platform;
use crate::policy::Policy;
use crate::redact::scrub_files;
use crate::store::Store;

/// Names the commit whose changes the folder has. It is in the folder, so that one which is lost or
/// put back from a backup gets its files again, and does not have them deleted everywhere.
const SYNCED_FILE: &str = ".synced";
/// Another machine may push between our fetch and our push.
const MOST_ATTEMPTS: usize = 5;

pub struct Syncing<'a> {
    pub memory: &'a Memory,
    pub store: &'a Store,
    pub policy: &'a Policy,
    pub repository: &'a Repository,
    /// Returns once a sidecar has taken in what is forgotten, scrubbed and merged.
    pub await_sidecar: &'a dyn Fn() -> Result<()>,
}

#[derive(Default)]
pub struct Report {
    /// These four count turns and notes.
    pub received: usize,
    pub removed_here: usize,
    pub sent: usize,
    pub removed_there: usize,
    /// Something was forgotten or scrubbed, here or there.
    pub has_erased: bool,
    /// The old id and the new one of each project whose files were moved.
    pub moved_projects: Vec<(String, String)>,
    /// The notes that one machine removed while another changed them.
    pub rescued: BTreeSet<String>,
}

impl Syncing<'_> {
    /// The report is true also if this fails: what has been taken in stays.
    pub fn run(&self, report: &mut Report) -> Result<()> {
        disk::create_private_dir(&self.memory.path(""))?;
        self.policy.projects.look_at_all_again()?;
        let mut branch = self.repository.fetch()?;
        for _ in 1..MOST_ATTEMPTS {
            let Err(error) = self.attempt(&branch, report) else { return Ok(()) };
            match self.repository.fetch() {
                Ok(newer) if newer.commit != branch.commit => branch = newer,
                _ => return Err(error),
            }
        }
        self.attempt(&branch, report)
    }

    fn attempt(&self, branch: &Branch, report: &mut Report) -> Result<()> {
        let theirs = self.repository.files_in(branch.commit.as_deref())?;
        let base = self.last_synced(branch)?;
        self.merge_projects(report)?;
        let [synced, arriving] = [&base, &theirs].map(|files| files.keys().map(String::as_str));
        self.policy.projects.make_way_for(synced, arriving, |old_id, new_id| {
            report.moved_projects.push((old_id.to_owned(), new_id.to_owned()));
            let [old, new] = [old_id, new_id].map(|id| Owner::Project(id.to_owned()).folder());
            Mover::new(self.memory, self.store)?.move_folder(&old, &new)
        })?;
        let has_other_erasures = self.take_in(&base, &theirs, report)?;
        report.has_erased |= has_other_erasures;
        if let Some(commit) = &branch.commit {
            platform::flush_file_system(&self.memory.path(""))?;
            self.note_synced(commit)?;
        }
        self.put_in_order(&theirs, report)?;
        self.send(branch, &theirs, report)
    }

    /// With none, nothing that either side lacks is taken to have been removed.
    fn last_synced(&self, branch: &Branch) -> Result<Listing> {
        let synced = fs::read_to_string(self.memory.path(SYNCED_FILE)).ok();
        let still_holds = |synced: &&str| {
            !files::is_lost(self.memory)
                && branch
                    .commit
                    .as_ref()
                    .is_some_and(|head| self.repository.is_ancestor(synced, head))
        };
        self.repository.files_in(synced.as_deref().filter(still_holds))
    }

    /// Returns whether the two sides had forgotten or scrubbed different things.
    fn take_in(&self, base: &Listing, theirs: &Listing, report: &mut Report) -> Result<bool> {
        let writer = self.memory.writer()?;
        let ours = self.hash(files::list(self.memory)?, Contents::OnlyHashed)?;
        let mut to_take = Vec::new();
        let mut to_remove = Vec::new();
        for (path, step) in plan::steps(base, &ours, theirs) {
            if matches!(step, Step::Rescue { .. }) && Owner::is_path_of_note(path) {
                report.rescued.insert(path.to_owned());
            }
            match step {
                Step::Take { theirs } | Step::Rescue { theirs: Some(theirs) } => {
                    to_take.push((path, theirs));
                }
                Step::Rescue { theirs: None } => {}
                Step::Remove => to_remove.push(path),
                Step::Combine { base, theirs } => {
                    let combined = self.combine(path, base, theirs)?;
                    writer.save_amended(path, &combined)?;
                    report.received += usize::from(is_markdown(path));
                }
            }
        }
        to_take.retain(|(path, _)| !self.is_forgotten(path));
        let ids: Vec<&str> = to_take.iter().map(|(_, id)| *id).collect();
        self.repository.read_each(&ids, |position, content| {
            writer.save_arrived(to_take[position].0, &content)
        })?;
        report.received += to_take.iter().filter(|(path, _)| is_markdown(path)).count();
        let arrived_turns: HashMap<&str, &str> = to_take
            .iter()
            .filter_map(|(path, _)| Some((index::id_in_name(path)?, *path)))
            .collect();
        for path in to_remove {
            self.remove(path, &arrived_turns)?;
            report.removed_here += usize::from(is_markdown(path));
        }
        let erasures = |listing: &Listing| {
            listing.keys().filter(|path| files::is_permanent(path)).cloned().collect::<Vec<_>>()
        };
        Ok(erasures(&ours) != erasures(theirs))
    }

    fn combine(&self, path: &str, base: Option<&str>, theirs: &str) -> Result<Vec<u8>> {
        let versions = Versions {
            base: &base.map(|id| self.repository.read(id)).transpose()?.unwrap_or_default(),
            ours: &fs::read(self.memory.path(path))?,
            theirs: &self.repository.read(theirs)?,
            labels: ["one machine", "another machine"],
        };
        combining::combine(self.memory, path, &versions)
            .with_context(|| format!("cannot merge {path}"))
    }

    /// A forgotten turn is left for `erase`, which needs its file to find what was made of it.
    fn remove(&self, path: &str, arrived_turns: &HashMap<&str, &str>) -> Result<()> {
        if self.is_forgotten(path) {
            return Ok(());
        }
        if let Some(new_path) = index::id_in_name(path).and_then(|id| arrived_turns.get(id)) {
            self.store.move_turn(path, new_path)?;
        }
        fs::remove_file(self.memory.path(path)).with_context(|| format!("cannot remove {path}"))
    }

    fn is_forgotten(&self, path: &str) -> bool {
        index::id_in_name(path).is_some_and(|id| self.policy.forgotten.contains(id))
    }

    fn put_in_order(&self, theirs: &Listing, report: &mut Report) -> Result<()> {
        scrub_files::restore_copies(&self.memory.home)?;
        (self.await_sidecar)()?;
        self.merge_projects(report)?;
        Mover::new(self.memory, self.store)?.remove_doubled_turns()?;
        let mut forgotten = browse::list_everything(self.memory)?;
        forgotten.retain(|entry| entry.is_turn() && self.policy.forgotten.contains(&entry.id));
        if !forgotten.is_empty() || report.removed_here > 0 {
            erase::forget(self.memory, self.store, &forgotten)?;
        }
        self.scrub_if_needed(theirs)?;
        self.policy.projects.publish()
    }

    /// What one side has scrubbed may be in any file of the other, until both have synced.
    fn scrub_if_needed(&self, theirs: &Listing) -> Result<()> {
        let folder = self.memory.home.scrubbed_folder();
        let mut names: Vec<String> = disk::entries(&folder)
            .filter_map(|file| file.file_name().into_string().ok())
            .filter(|name| !name.starts_with('.'))
            .collect();
        names.sort();
        let is_there = |name: &String| theirs.keys().any(|path| path.ends_with(name.as_str()));
        let applied_file = self.memory.home.derived("scrubbed-at-sync");
        let is_applied = fs::read_to_string(&applied_file).unwrap_or_default() == names.concat();
        if is_applied && names.iter().all(is_there) {
            return Ok(());
        }
        erase::scrub_again(self.memory, self.store)?;
        disk::replace_file(&applied_file, names.concat().as_bytes(), Durability::Unflushed)
    }

    fn merge_projects(&self, report: &mut Report) -> Result<()> {
        let merged = merging::merge_projects(self.memory, self.store, self.policy)?;
        report.moved_projects.extend(merged);
        Ok(())
    }

    fn send(&self, branch: &Branch, theirs: &Listing, report: &mut Report) -> Result<()> {
        let writer = self.memory.writer()?;
        let ours = self.hash(files::list(self.memory)?, Contents::OnlyHashed)?;
        let differing = ours.iter().filter(|(path, id)| theirs.get(*path) != Some(id));
        let changed =
            self.hash(differing.map(|(path, _)| path.clone()).collect(), Contents::Stored)?;
        drop(writer);
        let removed: Vec<&str> =
            theirs.keys().filter(|path| !ours.contains_key(*path)).map(String::as_str).collect();
        if changed.is_empty() && removed.is_empty() {
            return Ok(());
        }
        let commit = self.repository.commit(branch, &changed, &removed)?;
        self.repository.push(branch, &commit)?;
        report.sent = changed.keys().filter(|path| is_markdown(path)).count();
        report.removed_there = removed.iter().filter(|path| is_markdown(path)).count();
        self.note_synced(&commit)
    }

    fn hash(&self, paths: Vec<String>, contents: Contents) -> Result<Listing> {
        self.repository.hash(&self.memory.path(""), paths, contents)
    }

    fn note_synced(&self, commit: &str) -> Result<()> {
        disk::replace_file(&self.memory.path(SYNCED_FILE), commit.as_bytes(), Durability::Flushed)
    }
}

fn is_markdown(path: &str) -> bool {
    path.ends_with(".md")
}
