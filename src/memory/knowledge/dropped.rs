//! The facts that the user has dropped.
//!
//! Each is an empty file in its project's folder, named by the fact and the turn that stated it.
//! So no turn's file changes, and two machines' lists merge without conflict.

use std::collections::HashSet;

use anyhow::Result;

use super::facts::Fact;
use crate::disk::{self, Durability};
use crate::memory::{Memory, Owner};
use crate::text;

const TURN_HASH_DIGITS: usize = 16;

#[derive(Default)]
pub struct Dropped {
    names: HashSet<String>,
}

impl Dropped {
    pub fn read(memory: &Memory, project: &str) -> Self {
        let files = disk::entries(&memory.path(folder_of(project)));
        Self { names: files.filter_map(|file| file.file_name().into_string().ok()).collect() }
    }

    pub fn holds(&self, fact: &Fact) -> bool {
        !self.names.is_empty() && self.names.contains(&name_of(fact))
    }
}

pub fn add(memory: &Memory, project: &str, fact: &Fact) -> Result<()> {
    let path = memory.path(folder_of(project)).join(name_of(fact));
    disk::replace_file(&path, b"", Durability::Flushed)
}

fn folder_of(project: &str) -> String {
    format!("{}/dropped", Owner::Project(project.to_owned()).folder())
}

/// A turn's id may have been written by hand, and be no file's name.
fn name_of(fact: &Fact) -> String {
    format!("{}-{}", fact.id, text::hash(&fact.source.id, TURN_HASH_DIGITS))
}
