//! Which block each watched path belongs to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::block::{Scope, given_name};
use crate::providers::{self, Provider};
use crate::sources::Spec;
use crate::transcript::{Location, database};

pub struct Route {
    pub block: String,
    /// What the block has to read when the path changes.
    pub scope: Scope,
}

/// By transcript, file of names or subagent folder. Two blocks may share one.
#[derive(Default)]
pub struct Routes(HashMap<PathBuf, Vec<Route>>);

impl Routes {
    pub fn add(&mut self, spec: &Spec) {
        let route = |scope| Route { block: spec.id.clone(), scope };
        for file in files_of(spec) {
            self.0.entry(file).or_default().push(route(Scope::Transcript));
        }
        for folder in subagent_folders(spec) {
            self.0.entry(folder).or_default().push(route(Scope::Subagents));
        }
    }

    pub fn remove(&mut self, spec: &Spec) {
        for path in paths_of(spec) {
            let Some(routes) = self.0.get_mut(&path) else { continue };
            routes.retain(|route| route.block != spec.id);
            if routes.is_empty() {
                self.0.remove(&path);
            }
        }
    }

    /// The routes of exactly this path.
    pub fn at(&self, path: &Path) -> &[Route] {
        self.0.get(path).map(Vec::as_slice).unwrap_or_default()
    }

    /// The path itself or the nearest folder above it that has routes.
    pub fn nearest<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|ancestor| self.0.contains_key(*ancestor))
    }

    pub fn paths_with(&self, scope: Scope) -> Vec<PathBuf> {
        let with_scope =
            self.0.iter().filter(|(_, routes)| routes.iter().any(|route| route.scope == scope));
        with_scope.map(|(path, _)| path.clone()).collect()
    }
}

pub fn transcript_of(spec: &Spec) -> Option<&Path> {
    spec.transcript.as_ref().and_then(Location::file)
}

/// A host's database is not watched: its mirror polls it.
fn files_of(spec: &Spec) -> Vec<PathBuf> {
    let written = match &spec.transcript {
        Some(Location::File(path)) => path.clone(),
        Some(Location::Database { path, .. }) if spec.is_discovered() => database::log_of(path),
        _ => return Vec::new(),
    };
    let names = given_name::names_file(spec).filter(|names| *names != written);
    names.into_iter().chain([written]).collect()
}

/// A block's subagent folders and its files.
pub fn paths_of(spec: &Spec) -> Vec<PathBuf> {
    [subagent_folders(spec), files_of(spec)].concat()
}

/// A host need not say which CLI writes its transcript, and then every CLI's folder is watched for.
fn subagent_folders(spec: &Spec) -> Vec<PathBuf> {
    let Some(transcript) = transcript_of(spec) else { return Vec::new() };
    let may_be_its = |provider: &&&dyn Provider| {
        spec.provider.as_deref().is_none_or(|name| name == provider.name())
    };
    let candidates = providers::ALL.iter().filter(may_be_its);
    let folders = candidates.filter_map(|provider| provider.subagent_files()?.folder(transcript));
    folders.filter(|folder| folder != transcript).collect()
}
