//! The folders in which the CLIs keep their sessions.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::disk;
use crate::providers::{self, Provider};
use crate::settings::Settings;
use crate::sources::table::SourceTable;
use crate::store::Store;

#[derive(Clone)]
pub struct Root {
    pub provider: &'static dyn Provider,
    pub path: PathBuf,
}

impl Root {
    /// Whether `path` is where this root's CLI would write a session.
    pub fn has_transcript_at(&self, path: &Path) -> bool {
        self.provider.sessions().root_of(path) == Some(&self.path)
    }

    pub fn registry_folder(&self) -> Option<PathBuf> {
        Some(self.provider.registry()?.folder(&self.path))
    }

    /// Whether sessions or registry entries can appear in or below `folder`.
    pub fn leads_to_sessions(&self, folder: &Path) -> bool {
        let Ok(below) = folder.strip_prefix(&self.path) else { return false };
        self.provider.sessions().leads_to_sessions(below)
            || self.registry_folder().as_deref() == Some(folder)
    }
}

/// For each CLI that is switched on: the roots in the settings, and those that hooks have reported.
pub fn roots(settings: &Settings, store: &Store) -> Result<Vec<Root>> {
    let learned = store.learned_roots()?;
    let mut roots = Vec::new();
    for &provider in providers::ALL {
        if !settings.source(provider.name()).enabled {
            continue;
        }
        let mut paths = SourceTable::of_provider(provider).roots(settings);
        let own = learned.iter().filter(|root| root.provider == provider.name());
        paths.extend(own.map(|root| root.path.clone()));
        let mut seen = HashSet::new();
        for path in paths {
            if seen.insert(disk::canonical(&path)) {
                roots.push(Root { provider, path });
            }
        }
    }
    Ok(roots)
}

/// The root that has a file anywhere below it. `path` has no symlinks.
pub fn root_holding<'a>(roots: &'a [Root], path: &Path) -> Option<&'a Root> {
    roots.iter().find(|root| path.starts_with(disk::canonical(&root.path)))
}
