//! Works out every change that setup would make, before any is made.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::change::{Action, Change};
use super::refusal::{Cause, Refusal};
use super::target::{self, Target};
use super::undo::{self, Undo, UndoRecord};
use super::{part, text_file};
use crate::home::Home;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Install,
    Remove,
}

pub struct Plan {
    pub changes: Vec<Change>,
    pub refusals: Vec<Refusal>,
    /// It covers what is there now, and what the changes add.
    record: UndoRecord,
    /// The files whose entries leave the record once nothing of ours is in them.
    undone: Vec<PathBuf>,
}

impl Plan {
    /// Adds `targets`, and takes back `retired`, which an earlier version may have added.
    pub fn to_install(home: &Home, targets: &[Target], retired: &[Target]) -> Result<Self> {
        let mut plan = Self::empty(home)?;
        for target in retired {
            let recorded = plan.record.get(&target.path).cloned();
            plan.undo(&target.path, &recorded.unwrap_or_else(|| Undo::assumed(target)));
        }
        for target in target::one_for_each_file(targets) {
            if let Err(cause) = plan.install(&target) {
                plan.refusals.push(Refusal::to_add(&target.path, cause, &target.parts));
            }
        }
        Ok(plan)
    }

    /// Takes back all that is recorded, and `targets` too in case the record was lost.
    pub fn to_remove(home: &Home, targets: &[Target]) -> Result<Self> {
        let mut plan = Self::empty(home)?;
        let mut to_undo = plan.record.clone();
        for target in targets {
            let file = target::file_behind(&target.path, &target.parts);
            if !to_undo.iter().any(|(path, undo)| target::file_behind(path, &undo.parts) == file) {
                to_undo.insert(target.path.clone(), Undo::assumed(target));
            }
        }
        for (path, undo) in &to_undo {
            plan.undo(path, undo);
        }
        Ok(plan)
    }

    fn empty(home: &Home) -> Result<Self> {
        let record = undo::load(home)?;
        Ok(Self { changes: Vec::new(), refusals: Vec::new(), record, undone: Vec::new() })
    }

    /// Makes every change that it can, and returns the files that it left.
    ///
    /// How to undo a change is on disk before the change is made, and stays until it is undone.
    pub fn apply(mut self, home: &Home) -> Result<Vec<Refusal>> {
        undo::save(home, &self.record)?;
        for change in &self.changes {
            let Err(error) = change.apply() else { continue };
            let path = &change.path;
            let parts = self.record.get(path).map_or(&[][..], |undo| &undo.parts);
            let refuse =
                if self.undone.contains(path) { Refusal::to_remove } else { Refusal::to_add };
            self.refusals.push(refuse(path, Cause::Failed(error), parts));
            self.undone.retain(|undone| undone != path);
        }
        let undos = self.undone.iter().filter_map(|path| self.record.remove(path));
        remove_empty_folders(undos.flat_map(|undo| undo.new_folders).collect());
        undo::save(home, &self.record)?;
        Ok(self.refusals)
    }

    fn install(&mut self, target: &Target) -> Result<(), Cause> {
        if target.is_installed().map_err(Cause::Failed)? {
            return Ok(());
        }
        let earlier = self.record.get(&target.path);
        let (action, undo) = action_to_install(target, earlier).map_err(Cause::Failed)?;
        self.add_change(&target.path, &target.purpose, action)?;
        self.record.insert(target.path.clone(), undo);
        Ok(())
    }

    fn undo(&mut self, path: &Path, undo: &Undo) {
        let planned = match action_to_undo(path, undo) {
            Ok(Some(action)) => self.add_change(path, &undo.purpose, action),
            Ok(None) => Ok(()),
            Err(error) => Err(Cause::Failed(error)),
        };
        match planned {
            Ok(()) => {
                self.record.insert(path.to_owned(), undo.clone());
                self.undone.push(path.to_owned());
            }
            Err(cause) => self.refusals.push(Refusal::to_remove(path, cause, &undo.parts)),
        }
    }

    fn add_change(&mut self, path: &Path, purpose: &str, action: Action) -> Result<(), Cause> {
        let change = Change { path: path.to_owned(), purpose: purpose.to_owned(), action };
        if change.is_barred() {
            return Err(Cause::ReadOnly);
        }
        self.changes.push(change);
        Ok(())
    }
}

fn action_to_install(target: &Target, earlier: Option<&Undo>) -> Result<(Action, Undo)> {
    if let Some(destination) = part::link_destination(&target.parts) {
        let undo = Undo::of_install(target, earlier, None, "")?;
        return Ok((Action::CreateLink { destination: destination.to_owned() }, undo));
    }
    let old = text_file::read(&target.path)?;
    let new = part::add_all(old.as_deref().unwrap_or_default(), &target.parts)?;
    let undo = Undo::of_install(target, earlier, old.as_deref(), &new)?;
    Ok((Action::Write { old, new }, undo))
}

/// `None` if nothing of ours is there.
fn action_to_undo(path: &Path, undo: &Undo) -> Result<Option<Action>> {
    if part::link_destination(&undo.parts).is_some() && path.is_symlink() {
        return Ok(Some(Action::DeleteLink));
    }
    let Some(old) = text_file::read(path)? else { return Ok(None) };
    match undo.remainder(&old)? {
        None => Ok(Some(Action::Delete { old })),
        Some(new) if new == old => Ok(None),
        Some(new) => Ok(Some(Action::Write { old: Some(old), new })),
    }
}

fn remove_empty_folders(mut folders: Vec<PathBuf>) {
    folders.sort();
    for folder in folders.iter().rev() {
        // This fails for one that holds anything.
        let _ = fs::remove_dir(folder);
    }
}
