//! The records that were found to be hidden inputs, as empty files beside `state.db`.
//!
//! They keep a hidden turn hidden after its row has expired, or the database is lost.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::disk::{self, Durability};
use crate::text;

const NAME_DIGITS: usize = 32;

pub struct HiddenMarks {
    /// `None` for a store that belongs to no home.
    folder: Option<PathBuf>,
}

pub struct HiddenRecord<'a> {
    pub input_hash: &'a str,
    pub id: Option<&'a str>,
    pub offset: u64,
}

impl HiddenMarks {
    pub fn beside(database: Option<&Path>) -> Self {
        Self { folder: database.map(|path| path.with_file_name("hidden")) }
    }

    pub fn add(&self, record: &HiddenRecord) -> Result<()> {
        self.create(&name_of(record))
    }

    /// For an input that is hidden wherever it appears.
    pub fn add_everywhere(&self, input_hash: &str) -> Result<()> {
        self.create(input_hash)
    }

    pub fn contains(&self, record: &HiddenRecord) -> bool {
        let Some(folder) = self.folder.as_ref().filter(|folder| folder.exists()) else {
            return false;
        };
        folder.join(record.input_hash).exists() || folder.join(name_of(record)).exists()
    }

    fn create(&self, name: &str) -> Result<()> {
        match self.folder.as_ref().map(|folder| folder.join(name)) {
            Some(file) if !file.exists() => disk::replace_file(&file, b"", Durability::Unflushed),
            _ => Ok(()),
        }
    }
}

/// A copy in a fork keeps its id, and one in a moved transcript its offset.
fn name_of(record: &HiddenRecord) -> String {
    let key = record.id.map_or_else(|| record.offset.to_string(), str::to_owned);
    text::hash(format!("{}\n{key}", record.input_hash), NAME_DIGITS)
}
