//! Brings together the files of projects that have turned out to be one, and those of one turn.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};

use super::combining::{self, Versions};
use super::erase::SCRUBBED_NAME_END;
use super::index::{self, MemoryIndex};
use super::{Memory, Owner, Writer};
use crate::disk;
use crate::policy::Policy;
use crate::store::Store;

/// Moves files under the writer's lock, and keeps the ledger in step.
pub struct Mover<'a> {
    memory: &'a Memory,
    store: &'a Store,
    writer: Writer<'a>,
}

/// Returns the old id and the new one of each project whose files were moved.
///
/// It is safe to run again after a crash, and takes no lock unless a project has been merged.
pub fn merge_projects(
    memory: &Memory,
    store: &Store,
    policy: &Policy,
) -> Result<Vec<(String, String)>> {
    let mut merged = Vec::new();
    for (old_id, new_id) in policy.projects.merge_kin()? {
        let [old, new] = [&old_id, &new_id].map(|id| Owner::Project(id.clone()).folder());
        if !index::files_of(memory, &Owner::Project(old_id.clone())).is_empty() {
            merged.push((old_id, new_id));
        }
        if memory.path(&old).exists() {
            Mover::new(memory, store)?.move_folder(&old, &new)?;
        }
    }
    if !merged.is_empty() {
        MemoryIndex::new(memory).erase_removed()?;
    }
    Ok(merged)
}

impl<'a> Mover<'a> {
    pub fn new(memory: &'a Memory, store: &'a Store) -> Result<Self> {
        Ok(Self { memory, store, writer: memory.writer()? })
    }

    pub fn move_folder(&self, old: &str, new: &str) -> Result<()> {
        self.store.move_turns(old, new)?;
        if !self.memory.path(old).exists() {
            return Ok(());
        }
        self.move_entry(old, new).with_context(|| format!("cannot move {old} to {new}"))
    }

    fn move_entry(&self, old: &str, new: &str) -> Result<()> {
        let [source, target] = [old, new].map(|path| self.memory.path(path));
        if target.symlink_metadata().is_err() {
            return Ok(fs::rename(source, target)?);
        }
        // Both may be links to one thing of the user's.
        if disk::canonical(&source) == disk::canonical(&target) {
            return if source.is_symlink() { Ok(fs::remove_file(source)?) } else { Ok(()) };
        }
        if !source.is_dir() {
            return self.fold_into(old, new);
        }
        for entry in fs::read_dir(&source)? {
            let name = entry?.file_name();
            let name = name.to_str().context("a file's name is not UTF-8")?;
            self.move_entry(&format!("{old}/{name}"), &format!("{new}/{name}"))?;
        }
        Ok(fs::remove_dir(&source).or_else(|_| fs::remove_file(&source))?)
    }

    fn fold_into(&self, old: &str, new: &str) -> Result<()> {
        let ours = fs::read(self.memory.path(new))?;
        let theirs = fs::read(self.memory.path(old))?;
        let owners = [new, old].map(Owner::of_path);
        let labels = [owners[0].name(), owners[1].name()];
        let versions = Versions { base: b"", ours: &ours, theirs: &theirs, labels };
        self.writer.save_amended(new, &combining::combine(self.memory, new, &versions)?)?;
        Ok(fs::remove_file(self.memory.path(old))?)
    }

    /// Two machines may have one turn under two names, as when both have read its transcript.
    pub fn remove_doubled_turns(&self) -> Result<()> {
        let owners = self.memory.owners();
        let files = owners.iter().flat_map(|owner| index::files_of(self.memory, owner));
        let mut by_id: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for file in files.filter(|file| !Owner::is_path_of_note(&file.path)) {
            if let Some(id) = index::id_in_name(&file.path) {
                by_id.entry(id.to_owned()).or_default().push(file.path);
            }
        }
        for mut paths in by_id.into_values() {
            // The other names may hold a part of what was scrubbed.
            paths.sort_by_key(|path| (!path.ends_with(SCRUBBED_NAME_END), path.clone()));
            for double in &paths[1..] {
                self.store.move_turn(double, &paths[0])?;
                self.move_entry(double, &paths[0])?;
            }
        }
        Ok(())
    }
}
