//! Memory: markdown files that a person can read and edit, and an index derived from them.

pub mod capture;
pub mod delivery;
pub mod erase;
pub mod files;
pub mod index;
pub mod notes;
pub mod search;

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::home::Home;
use crate::redact::Redactor;
use crate::{disk, text};

/// The largest file that is read as a note or a turn.
pub const LARGEST_FILE: u64 = 1 << 20;

/// Whose memory: Global Memory, or one agent's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Global,
    Agent(String),
}

impl Owner {
    /// The owner of a file, by its path below the memory folder.
    pub fn of_path(path: &str) -> Self {
        match path.strip_prefix("agents/").and_then(|rest| rest.split_once('/')) {
            Some((agent, _)) => Self::Agent(agent.to_owned()),
            None => Self::Global,
        }
    }

    pub fn folder(&self) -> String {
        match self {
            Self::Global => "global".into(),
            Self::Agent(agent) => format!("agents/{agent}"),
        }
    }

    pub fn notes_folder(&self) -> String {
        if *self == Self::Global { self.folder() } else { format!("{}/notes", self.folder()) }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Global => "global",
            Self::Agent(agent) => agent,
        }
    }
}

/// Paths that it takes and gives are relative to the memory folder.
#[derive(Clone)]
pub struct Memory {
    home: Home,
    root: PathBuf,
    redactor: Redactor,
}

/// The right to write, shared between the sidecar and commands.
pub struct Writer<'a> {
    memory: &'a Memory,
    _lock: File,
}

impl Memory {
    pub fn new(home: &Home, redactor: &Redactor) -> Self {
        Self { home: home.clone(), root: home.memory(), redactor: redactor.clone() }
    }

    // SHIM
    pub fn of(home: &Home) -> Self {
        Self::new(home, &crate::redact::in_force())
    }

    pub fn redactor(&self) -> &Redactor {
        &self.redactor
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    pub fn owners(&self) -> Vec<Owner> {
        let names = disk::entries(&self.path("agents"))
            .filter_map(|entry| entry.file_name().into_string().ok());
        names
            .filter(|name| !name.starts_with('.'))
            .map(Owner::Agent)
            .chain([Owner::Global])
            .collect()
    }

    pub fn bytes(&self, path: &str) -> std::io::Result<Vec<u8>> {
        disk::read_capped(&self.path(path), LARGEST_FILE)
    }

    pub fn text(&self, path: &str) -> Result<String> {
        Ok(text::decode(
            &self
                .bytes(path)
                .with_context(|| format!("cannot read {}", self.path(path).display()))?,
        ))
    }

    pub fn writer(&self) -> Result<Writer<'_>> {
        Ok(Writer { memory: self, _lock: disk::lock(&self.home.derived("memory.lock"))? })
    }
}

impl Writer<'_> {
    pub fn write(&self, path: &str, content: &str) -> Result<()> {
        self.replace(path, content, true)
    }

    /// Whole or not at all. Without `durable`, the caller flushes the file system when it has written a batch.
    fn replace(&self, path: &str, content: &str, durable: bool) -> Result<()> {
        let target = disk::canonical(&self.memory.path(path));
        // Only the lock's holder uses this name, so a crash leaves at most one behind, until the next write.
        let draft = target.with_file_name(".panewise-draft");
        let write = || -> Result<()> {
            let mut file =
                disk::open_private(&draft, OpenOptions::new().write(true).truncate(true))?;
            file.write_all(content.as_bytes())?;
            if durable {
                file.sync_data()?;
            }
            fs::rename(&draft, &target)?;
            if durable {
                File::open(disk::folder_of(&target))?.sync_all()?;
            }
            Ok(())
        };
        write()
            .inspect_err(|_| drop(fs::remove_file(&draft)))
            .with_context(|| format!("cannot write {}", target.display()))
    }
}
