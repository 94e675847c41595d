//! File events, as hints. They may be lost, so nothing depends on them alone.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use crossbeam_channel::{Receiver, Sender, bounded};
use notify::{Config, ErrorKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::fault;

/// Past this many paths that wait, further ones are lost and everything is looked at.
const MOST_WAITING_PATHS: usize = 1024;

#[derive(Default)]
struct Alarm {
    wake: Notify,
    has_lost_events: AtomicBool,
}

pub struct Changes {
    pub paths: HashSet<PathBuf>,
    pub has_lost_some: bool,
}

/// The receiving end, for the actors' thread.
pub struct ChangeReceiver {
    paths: Receiver<PathBuf>,
    alarm: Arc<Alarm>,
}

impl ChangeReceiver {
    pub async fn next(&self) -> Changes {
        self.alarm.wake.notified().await;
        Changes {
            paths: self.paths.try_iter().take(MOST_WAITING_PATHS).collect(),
            has_lost_some: self.alarm.has_lost_events.swap(false, Ordering::Relaxed),
        }
    }
}

/// This runs on notify's thread, which must never wait.
fn forward(event: notify::Result<notify::Event>, paths: &Sender<PathBuf>, alarm: &Alarm) {
    if fault::is_on(&fault::LOSES_FILE_EVENTS) {
        return;
    }
    let mut is_complete = event.as_ref().is_ok_and(|event| !event.need_rescan());
    for path in event.map(|event| event.paths).unwrap_or_default() {
        if paths.try_send(path).is_err() {
            is_complete = false;
        }
    }
    if !is_complete {
        alarm.has_lost_events.store(true, Ordering::Relaxed);
    }
    alarm.wake.notify_one();
}

/// Tells a folder from one that was made again under the same name.
#[derive(Clone, Copy, PartialEq)]
struct FolderIdentity {
    inode: u64,
    created_at: Option<SystemTime>,
}

impl FolderIdentity {
    fn of(folder: &Path) -> Option<Self> {
        let metadata = folder.metadata().ok().filter(std::fs::Metadata::is_dir)?;
        Some(Self { inode: metadata.ino(), created_at: metadata.created().ok() })
    }
}

pub struct FileEvents {
    /// `None` if no events can be had at all.
    watcher: Option<RecommendedWatcher>,
    watched: HashMap<PathBuf, FolderIdentity>,
    /// Folders that are wanted and do not exist yet.
    awaited: Vec<PathBuf>,
    /// Why some folder is not being watched.
    pub failure: Option<String>,
}

impl FileEvents {
    pub fn new() -> (Self, ChangeReceiver) {
        let (sender, paths) = bounded(MOST_WAITING_PATHS);
        let alarm = Arc::new(Alarm::default());
        let receiver = ChangeReceiver { paths, alarm: Arc::clone(&alarm) };
        let watcher = if std::env::var_os("PANEWISE_POLL").is_some() {
            Err("PANEWISE_POLL is set".to_owned())
        } else {
            // By default our own reads would raise events.
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            RecommendedWatcher::new(move |event| forward(event, &sender, &alarm), config)
                .map_err(|error| error.to_string())
        };
        let failure = watcher.as_ref().err().cloned();
        let events =
            Self { watcher: watcher.ok(), watched: HashMap::new(), awaited: Vec::new(), failure };
        (events, receiver)
    }

    /// Stops watching those of the suspected folders that are gone, or have been made again.
    pub fn drop_replaced(&mut self, is_suspected: impl Fn(&Path) -> bool) {
        let Some(watcher) = &mut self.watcher else { return };
        let is_replaced = |folder: &PathBuf, known: &mut FolderIdentity| {
            is_suspected(folder) && FolderIdentity::of(folder) != Some(*known)
        };
        for (folder, _) in self.watched.extract_if(is_replaced) {
            let _ = watcher.unwatch(&folder);
        }
    }

    /// Watches these folders and no others. Returns the new ones, whose changes so far have been missed.
    pub fn watch_only(&mut self, wanted: &HashMap<&Path, RecursiveMode>) -> Vec<PathBuf> {
        let Some(watcher) = &mut self.watcher else { return Vec::new() };
        let is_unwanted =
            |folder: &PathBuf, _: &mut FolderIdentity| !wanted.contains_key(folder.as_path());
        for (folder, _) in self.watched.extract_if(is_unwanted) {
            let _ = watcher.unwatch(&folder);
        }
        self.failure = None;
        self.awaited.clear();
        let mut added = Vec::new();
        for (&folder, &mode) in wanted {
            if self.watched.contains_key(folder) {
                continue;
            }
            match watch(watcher, folder, mode) {
                Ok(identity) => {
                    self.watched.insert(folder.to_owned(), identity);
                    added.push(folder.to_owned());
                }
                Err(error) if !matches!(error.kind, ErrorKind::PathNotFound) => {
                    self.failure = Some(error.set_paths(Vec::new()).to_string());
                }
                // A subagent folder, which is watched recursively, shows up in its parent's events.
                Err(_) if mode == RecursiveMode::Recursive => {}
                Err(_) => self.awaited.push(folder.to_owned()),
            }
        }
        added
    }

    /// Whether a folder can be watched at all.
    pub fn probe() -> Result<(), String> {
        let (mut events, _receiver) = Self::new();
        events.watch_only(&HashMap::from([(Path::new("/"), RecursiveMode::NonRecursive)]));
        events.failure.map_or(Ok(()), Err)
    }

    pub fn awaited_folder_appeared(&self) -> bool {
        self.awaited.iter().any(|folder| folder.is_dir())
    }
}

fn watch(
    watcher: &mut RecommendedWatcher,
    folder: &Path,
    mode: RecursiveMode,
) -> notify::Result<FolderIdentity> {
    let identity = FolderIdentity::of(folder).ok_or_else(notify::Error::path_not_found)?;
    if fault::is_on(&fault::WATCHES_EXHAUSTED) {
        return Err(notify::Error::new(ErrorKind::MaxFilesWatch));
    }
    watcher.watch(folder, mode)?;
    Ok(identity)
}
