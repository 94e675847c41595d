//! Works out every change that setup would make, before any is made.

use std::path::Path;

use anyhow::Result;

use super::change::{Action, Change};
use super::target::Target;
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
    /// The files that are left untouched, and why.
    pub refusals: Vec<String>,
    direction: Direction,
    /// The record as it is to be once the changes are made.
    record: UndoRecord,
}

impl Plan {
    /// A removal takes back all that is recorded, and `targets` too in case the record was lost.
    pub fn new(home: &Home, direction: Direction, targets: &[Target]) -> Result<Self> {
        let record = undo::load(home)?;
        let mut plan = Self { changes: Vec::new(), refusals: Vec::new(), direction, record };
        match direction {
            Direction::Install => plan.install(targets),
            Direction::Remove => plan.remove(targets),
        }
        Ok(plan)
    }

    /// How to undo a change is on disk before the change is made, and stays until it is undone.
    pub fn apply(&self, home: &Home) -> Result<()> {
        if self.direction == Direction::Install {
            undo::save(home, &self.record)?;
        }
        for change in &self.changes {
            change.apply()?;
        }
        if self.direction == Direction::Remove {
            undo::save(home, &self.record)?;
        }
        Ok(())
    }

    fn install(&mut self, targets: &[Target]) {
        for target in targets {
            if let Err(error) = self.install_one(target) {
                self.refuse(&target.path, &error);
            }
        }
    }

    fn install_one(&mut self, target: &Target) -> Result<()> {
        if target.is_installed()? {
            return Ok(());
        }
        let earlier = self.record.get(&target.path);
        let undo;
        let action;
        if let Some(destination) = part::link_destination(&target.parts) {
            undo = Undo::of_install(target, earlier, None, "")?;
            action = Action::CreateLink { destination: destination.to_owned() };
        } else {
            let old = text_file::read(&target.path)?;
            let new = part::add_all(old.as_deref().unwrap_or_default(), &target.parts)?;
            undo = Undo::of_install(target, earlier, old.as_deref(), &new)?;
            action = Action::Write { old, new };
        }
        self.record.insert(target.path.clone(), undo);
        let purpose = target.purpose.clone();
        self.changes.push(Change { path: target.path.clone(), purpose, action });
        Ok(())
    }

    fn remove(&mut self, targets: &[Target]) {
        let mut to_undo = std::mem::take(&mut self.record);
        for target in targets {
            to_undo.entry(target.path.clone()).or_insert_with(|| Undo::assumed(target));
        }
        for (path, undo) in to_undo {
            match action_to_undo(&path, &undo) {
                Ok(Some(action)) => {
                    self.changes.push(Change { path, purpose: undo.purpose, action });
                }
                Ok(None) => {}
                Err(error) => {
                    self.refuse(&path, &error);
                    self.record.insert(path, undo);
                }
            }
        }
    }

    fn refuse(&mut self, path: &Path, error: &anyhow::Error) {
        self.refusals.push(format!("{} is left untouched: {error:#}", path.display()));
    }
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
