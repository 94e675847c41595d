//! The memory folder, and the reading of its files.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::owner::{Owner, PROJECTS_FOLDER};
use crate::home::Home;
use crate::redact::Redactor;
use crate::{disk, text};

/// The largest file that is read as a note or a turn.
pub const LARGEST_FILE: u64 = 1 << 20;

/// The memory folder. The paths that its methods take are relative to it.
#[derive(Clone)]
pub struct Memory {
    pub(super) home: Home,
    root: PathBuf,
    redactor: Redactor,
    pub(super) patterns_hash: u64,
    pub(super) is_index_current: bool,
}

impl Memory {
    pub fn new(home: &Home, redactor: &Redactor) -> Self {
        Self {
            home: home.clone(),
            root: home.memory(),
            redactor: redactor.clone(),
            patterns_hash: redactor.patterns_hash(),
            is_index_current: false,
        }
    }

    /// For one request, just before which the sidecar has taken every change into the index.
    pub fn with_current_index(self) -> Self {
        Self { is_index_current: true, ..self }
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    /// Each project that has a folder, and then Global Memory.
    pub fn owners(&self) -> Vec<Owner> {
        let mut owners = Vec::new();
        for entry in disk::entries(&self.path(PROJECTS_FOLDER)) {
            if let Ok(project) = entry.file_name().into_string()
                && !project.starts_with('.')
            {
                owners.push(Owner::Project(project));
            }
        }
        owners.push(Owner::Global);
        owners
    }

    pub fn bytes(&self, path: &str) -> io::Result<Vec<u8>> {
        disk::read_capped(&self.path(path), LARGEST_FILE)
    }

    /// A person may have edited the file, so its text is not known to be redacted.
    pub fn text(&self, path: &str) -> Result<String> {
        let failure = || format!("cannot read {}", self.path(path).display());
        Ok(text::decode(&self.bytes(path).with_context(failure)?))
    }
}
