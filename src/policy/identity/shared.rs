//! What the memory folder says of projects. It is all in the names of empty files, so two machines never conflict.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use super::lineage::Lineage;
use crate::disk::{self, Durability};
use crate::text;

/// Below the memory folder.
pub const IDENTITY_FOLDER: &str = "identity";
/// Holds `PROJECT/LINEAGE`.
const CLAIMS: &str = "repositories";
/// Holds `OLD_ID/NEW_ID`.
const MERGERS: &str = "merged";

/// A repository that is known to be a project's.
#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub project: String,
    pub lineage: Lineage,
}

impl Claim {
    fn path(&self) -> String {
        format!("{CLAIMS}/{}/{}", self.project, self.lineage.to_file_name())
    }

    /// `path` is relative to the memory folder.
    pub fn in_path(path: &str) -> Option<Self> {
        let [IDENTITY_FOLDER, CLAIMS, project, name] = path.split('/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self { project: project.to_owned(), lineage: Lineage::from_file_name(name)? })
    }
}

#[derive(Clone)]
pub struct Shared {
    pub memory: PathBuf,
}

impl Shared {
    pub fn claims(&self) -> Vec<Claim> {
        let mut claims = Vec::new();
        for project in self.names_in(CLAIMS) {
            for name in self.names_in(&format!("{CLAIMS}/{project}")) {
                let lineage = Lineage::from_file_name(&name);
                claims.extend(lineage.map(|lineage| Claim { project: project.clone(), lineage }));
            }
        }
        claims
    }

    pub fn add_claim(&self, claim: &Claim) -> Result<()> {
        self.add(&claim.path())
    }

    /// It is withdrawn under every id, since its project may have been merged since it was made.
    pub fn withdraw(&self, lineage: &Lineage) {
        for claim in self.claims().iter().filter(|claim| claim.lineage == *lineage) {
            let _ = fs::remove_file(self.path(&claim.path()));
        }
    }

    /// The id that a project goes by now. Two machines may each have merged one into the other.
    pub fn current_id(&self, id: &str) -> String {
        if text::check_name("project", id).is_err() {
            return id.to_owned();
        }
        let mut reached = BTreeSet::from([id.to_owned()]);
        let mut last_ids = BTreeSet::new();
        let mut unfollowed = vec![id.to_owned()];
        while let Some(id) = unfollowed.pop() {
            let newer = self.names_in(&format!("{MERGERS}/{id}"));
            if newer.is_empty() {
                last_ids.insert(id);
            }
            unfollowed.extend(newer.into_iter().filter(|newer| reached.insert(newer.clone())));
        }
        last_ids.pop_first().or(reached.pop_first()).unwrap_or_default()
    }

    pub fn merged_ids(&self) -> BTreeSet<String> {
        self.names_in(MERGERS)
    }

    pub fn add_merger(&self, old_id: &str, new_id: &str) -> Result<()> {
        self.add(&format!("{MERGERS}/{old_id}/{new_id}"))
    }

    /// For a project that no other machine knows yet, and whose id has turned out to be another's.
    pub fn give_up_id(&self, id: &str, new_id: &str) -> Result<()> {
        for older in self.merged_ids() {
            if fs::remove_file(self.path(&format!("{MERGERS}/{older}/{id}"))).is_ok() {
                self.add_merger(&older, new_id)?;
            }
        }
        // It has none unless a sync has failed to push them.
        let _ = fs::remove_dir_all(self.path(&format!("{CLAIMS}/{id}")));
        Ok(())
    }

    fn add(&self, path: &str) -> Result<()> {
        let file = self.path(path);
        if file.exists() { Ok(()) } else { disk::replace_file(&file, b"", Durability::Flushed) }
    }

    fn names_in(&self, folder: &str) -> BTreeSet<String> {
        let entries = disk::entries(&self.path(folder));
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names.filter(|name| text::check_name("name", name).is_ok()).collect()
    }

    fn path(&self, below: &str) -> PathBuf {
        self.memory.join(IDENTITY_FOLDER).join(below)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mergers_are_followed_to_their_end_and_a_circle_has_one() {
        let folder = tempfile::tempdir().unwrap();
        let shared = Shared { memory: folder.path().to_owned() };
        for (old_id, new_id) in [("a", "c"), ("c", "b"), ("y", "x"), ("x", "y")] {
            shared.add_merger(old_id, new_id).unwrap();
        }
        assert_eq!(
            ["a", "b", "x", "y", "z"].map(|id| shared.current_id(id)),
            ["b", "b", "x", "x", "z"]
        );
    }
}
