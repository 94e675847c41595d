//! Finds the sessions in the providers' folders and registries.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;

use crate::platform::Process;
use crate::providers::claude::registry::{self, Registration};
use crate::providers::provider::{self, Provider};
use crate::settings::Settings;
use crate::transcript::bytes::Stat;
use crate::{disk, home, text};

/// How many of the most recently changed folders of a root are watched. The sweep covers the rest.
const WATCHED_FOLDERS: usize = 256;

#[derive(Clone)]
pub struct Root {
    pub provider: &'static Provider,
    pub path: PathBuf,
}

/// The configured roots, and those that hooks have reported as (provider, path).
pub fn roots(settings: &Settings, learned: &[(String, PathBuf)]) -> Vec<Root> {
    let mut roots: Vec<Root> = Vec::new();
    let mut seen = HashSet::new();
    for provider in
        provider::ALL.into_iter().filter(|provider| settings.source(provider.name).enabled)
    {
        let learned =
            learned.iter().filter(|(name, _)| name == provider.name).map(|(_, path)| path.clone());
        let paths = provider.roots(settings).into_iter().chain(learned);
        roots.extend(
            paths
                .filter(|path| seen.insert((provider.name, disk::canonical(path))))
                .map(|path| Root { provider, path }),
        );
    }
    roots
}

/// A session, as its transcript or its registry entry shows it.
#[derive(Clone)]
pub struct Sighting {
    pub session: String,
    pub root: Root,
    /// Where its transcript is, or will be.
    pub path: Option<PathBuf>,
    pub stat: Option<Stat>,
    /// Other files that hold some of it.
    pub older: Vec<PathBuf>,
    pub registration: Option<Registration>,
}

#[derive(Default)]
pub struct Survey {
    pub sightings: HashMap<String, Sighting>,
    /// Processes whose registry entry could not be read just now.
    pub unsure: HashSet<u32>,
    /// The folders to watch.
    pub folders: Vec<PathBuf>,
    pub problems: Vec<String>,
}

impl Survey {
    /// Starts with what the registries say.
    pub fn of_registries(roots: &[Root]) -> Self {
        let mut survey = Self::default();
        for root in roots {
            let mut registry = root.provider.read_registry(&root.path);
            survey.unsure.extend(registry.unsure);
            // Of several entries for one session, the live one that spoke last is kept.
            registry
                .entries
                .sort_by_key(|entry| (entry.alive, entry.headless != Some(true), entry.since));
            for entry in registry
                .entries
                .into_iter()
                .filter(|entry| !entry.cwd.as_deref().is_some_and(is_own_call))
            {
                let (session, path) =
                    (entry.session.clone(), registry::expected_transcript(&root.path, &entry));
                survey.sightings.insert(
                    session.clone(),
                    Sighting {
                        session,
                        root: root.clone(),
                        path,
                        stat: None,
                        older: Vec::new(),
                        registration: Some(entry),
                    },
                );
            }
        }
        survey
    }

    /// Adds every transcript that changed at or after `since`, or whose session is running.
    pub fn scan(&mut self, root: &Root, since: Timestamp) {
        let mut level = vec![root.path.clone()];
        let mut upper = Vec::new();
        for part in root.provider.layout {
            let below = |folder: &PathBuf| match *part {
                "*" => self
                    .list(folder)
                    .filter(|entry| !entry.file_type().is_ok_and(|kind| kind.is_file()))
                    .map(|entry| entry.path())
                    .collect(),
                name => vec![folder.join(name)],
            };
            let next = level.iter().flat_map(below).collect();
            upper.append(&mut level);
            level = next;
        }
        let mut leaves = Vec::new();
        for folder in level {
            let mut newest =
                folder.metadata().map(|metadata| Stat::of_file(&metadata).modified).ok();
            for entry in self.list(&folder) {
                let name = entry.file_name();
                let Some(name) = name.to_str().filter(|name| (root.provider.is_transcript)(name))
                else {
                    continue;
                };
                let followed = |metadata: fs::Metadata| {
                    if metadata.is_symlink() { entry.path().metadata() } else { Ok(metadata) }
                };
                let Ok(stat) =
                    entry.metadata().and_then(followed).map(|metadata| Stat::of_file(&metadata))
                else {
                    continue;
                };
                newest = newest.max(Some(stat.modified));
                let running = self
                    .sightings
                    .get(name.trim_end_matches(".jsonl"))
                    .is_some_and(Sighting::is_running);
                if stat.modified >= since || running {
                    self.add(root, entry.path(), stat);
                }
            }
            leaves.push((newest, folder));
        }
        leaves.sort_unstable_by(|a, b| b.cmp(a));
        let leaves = leaves.into_iter().take(WATCHED_FOLDERS).map(|(_, folder)| folder);
        let registry = root.provider.registry.map(|name| root.path.join(name));
        let wanted = upper.into_iter().take(2 * WATCHED_FOLDERS).chain(registry).chain(leaves);
        self.folders.extend(wanted.filter(|folder| folder.is_dir()));
    }

    /// Adds the transcript at `path`, if it is one of these roots'.
    pub fn look_at(&mut self, roots: &[Root], path: &Path) {
        let root = roots.iter().find(|root| root.provider.root_of(path) == Some(&root.path));
        if let (Some(root), Ok(metadata)) = (root, path.metadata()) {
            self.add(root, path.to_owned(), Stat::of_file(&metadata));
        }
    }

    /// Adds a transcript that `process` has open, as if the process had registered.
    pub fn held_by(&mut self, roots: &[Root], path: &Path, process: Process) {
        self.look_at(roots, path);
        if let Some(found) = self.sightings.values_mut().find(|found| {
            found.path.as_deref() == Some(path) || found.older.iter().any(|older| older == path)
        }) {
            let (session, alive) = (found.session.clone(), process.is_alive());
            found.registration = Some(Registration {
                session,
                process,
                alive,
                cwd: None,
                headless: None,
                activity: None,
                since: None,
                began: None,
            });
        }
    }

    fn add(&mut self, root: &Root, path: PathBuf, stat: Stat) {
        let Some(session) =
            (root.provider.session_of)(&path).filter(|id| text::check_name("session", id).is_ok())
        else {
            return;
        };
        let unseen = || Sighting {
            session: session.clone(),
            root: root.clone(),
            path: None,
            stat: None,
            older: Vec::new(),
            registration: None,
        };
        let sighting = self.sightings.entry(session.clone()).or_insert_with(unseen);
        // A session that moved, or that backtracked into a second file, goes on in its newest.
        if sighting.stat.is_none_or(|known| {
            (known.modified, sighting.path.as_ref()) < (stat.modified, Some(&path))
        }) {
            sighting.older.extend(sighting.stat.and(sighting.path.take()));
            (sighting.root, sighting.path, sighting.stat) = (root.clone(), Some(path), Some(stat));
        } else if sighting.path.as_ref() != Some(&path) {
            sighting.older.push(path);
        }
    }

    fn list(&mut self, folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
        let listing = fs::read_dir(folder).inspect_err(|error| {
            if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
                self.problems.push(format!("cannot read {}: {error}", folder.display()));
            }
        });
        listing.into_iter().flatten().flatten()
    }
}

impl Sighting {
    pub fn is_running(&self) -> bool {
        self.registration.as_ref().is_some_and(|registration| registration.alive)
    }
}

pub fn is_own_call(cwd: &Path) -> bool {
    cwd.ends_with(home::CALLS_FOLDER)
}

/// Roots that the settings name and that are not there; or that no agent's folder exists at all.
pub fn missing_roots(settings: &Settings, roots: &[Root]) -> Vec<String> {
    let any_exists = roots.iter().any(|root| root.path.is_dir())
        || crate::sources::agentmux::stores::roots(settings).iter().any(|root| root.is_dir());
    let is_expected = |root: &&Root| {
        let name = root.provider.name;
        let named = settings.source(name).roots.is_some()
            && root.provider.roots(settings).contains(&root.path);
        named || (!any_exists && name == provider::CLAUDE.name)
    };
    let describe = |root: &Root| {
        format!(
            "{} does not exist; start the agent once, or correct sources.{}.roots",
            root.path.display(),
            root.provider.name
        )
    };
    roots.iter().filter(is_expected).filter(|root| !root.path.is_dir()).map(describe).collect()
}
