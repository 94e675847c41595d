//! What this machine has noted of a project's folder or repository, in a file for each.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::lineage::{self, Lineage};
use crate::disk::{self, Durability};
use crate::text;

const NAME_DIGITS: usize = 16;
const LARGEST_FILE: u64 = 16 << 10;

/// It stays when its folder moves, so that the sessions from before are still that project's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sighting {
    pub project: String,
    /// git's common directory, or a folder that is in no repository.
    pub place: PathBuf,
    pub node: Option<Node>,
    /// `None` for a plain folder.
    pub lineage: Option<Lineage>,
    /// The time of a file that git writes once, which a move to another disk keeps.
    pub made_at: Option<SystemTime>,
    /// It has the id of another checkout, only because it is a clone of the same.
    pub has_joined: bool,
    /// When what its lineage is read from last changed.
    pub changed_at: Option<SystemTime>,
}

/// A folder as its file system knows it, under any name. A number alone is soon used again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub number: u64,
    pub born_at: SystemTime,
}

impl Node {
    pub fn of(metadata: &Metadata) -> Option<Self> {
        Some(Self { number: metadata.ino(), born_at: metadata.created().ok()? })
    }
}

impl Sighting {
    /// What is at `place` now, with no project yet. `known_root` stands if git gives none in time.
    pub fn look(place: &Path, known_root: Option<String>, patience: Duration) -> Self {
        let node = place.metadata().ok().as_ref().and_then(Node::of);
        let mut seen = Self { place: place.to_owned(), node, ..Self::default() };
        if place.join("HEAD").is_file() {
            let root = lineage::root_of(place, patience).or(known_root);
            seen.lineage = Some(Lineage::of(place, root));
            seen.made_at = disk::modified_at(&place.join("description"));
            seen.changed_at = seen.last_change();
        }
        seen
    }

    pub fn root(&self) -> Option<&String> {
        self.lineage.as_ref()?.root.as_ref()
    }

    pub fn origin(&self) -> Option<&str> {
        self.lineage.as_ref()?.origin()
    }

    pub fn is_outdated(&self) -> bool {
        self.lineage.is_some() && self.last_change() != self.changed_at
    }

    /// A first commit makes the first branch.
    fn last_change(&self) -> Option<SystemTime> {
        let branches = if self.root().is_none() {
            disk::modified_at(&self.place.join("refs/heads"))
        } else {
            None
        };
        disk::modified_at(&self.place.join("config")).max(branches)
    }

    /// Whether the very folder that was seen is still where it was.
    pub fn is_in_place(&self) -> bool {
        self.place.metadata().is_ok_and(|found| Node::of(&found) == self.node)
    }
}

#[derive(Clone)]
pub struct Sightings {
    pub folder: PathBuf,
}

impl Sightings {
    pub fn at(&self, place: &Path) -> Option<Sighting> {
        read(&self.file_for(place))
    }

    /// Each with its file, in an order that is the same for every process.
    pub fn all(&self) -> Vec<(PathBuf, Sighting)> {
        let mut files: Vec<PathBuf> = disk::entries(&self.folder).map(|file| file.path()).collect();
        files.retain(|file| !disk::name_of(file).starts_with('.'));
        files.sort();
        files.into_iter().filter_map(|file| Some((file.clone(), read(&file)?))).collect()
    }

    pub fn file_for(&self, place: &Path) -> PathBuf {
        self.folder.join(text::hash(place.as_os_str().as_encoded_bytes(), NAME_DIGITS))
    }

    /// For one whose place has been taken. What it saw may yet turn up elsewhere.
    pub fn set_aside(&self, sighting: &Sighting) -> Result<()> {
        let name = text::hash(serde_json::to_vec(sighting)?, NAME_DIGITS);
        write(&self.folder.join(format!("displaced-{name}")), sighting)
    }
}

pub fn write(file: &Path, sighting: &Sighting) -> Result<()> {
    disk::replace_file(file, &serde_json::to_vec(sighting)?, Durability::Unflushed)
}

fn read(file: &Path) -> Option<Sighting> {
    let sighting: Sighting =
        serde_json::from_slice(&disk::read_capped(file, LARGEST_FILE).ok()?).ok()?;
    text::check_name("project", &sighting.project).ok().map(|()| sighting)
}
