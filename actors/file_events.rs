//! File events, as hints. They may be lost, so nothing depends on them alone.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use crossbeam_channel::{Receiver, bounded};
use notify::{Config, ErrorKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::fault;

const WAITING_HINTS: usize = 1024;

#[derive(Default)]
struct Signal {
    wake: Notify,
    lost: AtomicBool,
}

/// The receiving end, for the actors' thread.
pub struct Hints {
    paths: Receiver<PathBuf>,
    signal: Arc<Signal>,
}

impl Hints {
    /// The paths that changed, and whether some were lost.
    pub async fn next(&self) -> (HashSet<PathBuf>, bool) {
        self.signal.wake.notified().await;
        (
            self.paths.try_iter().take(WAITING_HINTS).collect(),
            self.signal.lost.swap(false, Ordering::Relaxed),
        )
    }
}

/// Tells a folder from one that was made again under the same name.
type Identity = (u64, Option<SystemTime>);

pub struct FileEvents {
    watcher: Result<RecommendedWatcher, String>,
    watched: HashMap<PathBuf, Identity>,
    /// Folders that are wanted and do not exist yet.
    awaited: Vec<PathBuf>,
    /// Why some folder is not being watched.
    pub failure: Option<String>,
}

impl FileEvents {
    pub fn new() -> (Self, Hints) {
        let (sender, paths) = bounded(WAITING_HINTS);
        let signal = Arc::new(Signal::default());
        let hints = Hints { paths, signal: Arc::clone(&signal) };
        // This runs on notify's thread, which must never wait.
        let handler = move |event: notify::Result<notify::Event>| {
            if fault::is_on(&fault::LOSES_FILE_EVENTS) {
                return;
            }
            let complete = event.is_ok_and(|event| {
                !event.need_rescan()
                    && event.paths.into_iter().all(|path| sender.try_send(path).is_ok())
            });
            signal.lost.fetch_or(!complete, Ordering::Relaxed);
            signal.wake.notify_one();
        };
        let watcher = if std::env::var_os("PANEWISE_POLL").is_some() {
            Err("PANEWISE_POLL is set".to_owned())
        } else {
            // By default our own reads would raise events.
            RecommendedWatcher::new(
                handler,
                Config::default().with_event_kinds(EventKindMask::CORE),
            )
            .map_err(|error| error.to_string())
        };
        (
            Self {
                failure: watcher.as_ref().err().cloned(),
                watcher,
                watched: HashMap::new(),
                awaited: Vec::new(),
            },
            hints,
        )
    }

    /// Watches these folders and no others. Returns the new ones, whose changes so far have been missed.
    pub fn watch_only(&mut self, wanted: &HashMap<&Path, RecursiveMode>) -> Vec<PathBuf> {
        let Ok(watcher) = &mut self.watcher else { return Vec::new() };
        let identity = |folder: &Path| {
            folder
                .metadata()
                .ok()
                .filter(|found| found.is_dir())
                .map(|found| (found.ino(), found.created().ok()))
        };
        for (folder, _) in self.watched.extract_if(|folder, known| {
            !wanted.contains_key(folder.as_path()) || identity(folder) != Some(*known)
        }) {
            let _ = watcher.unwatch(&folder);
        }
        (self.failure, self.awaited) = (None, Vec::new());
        let (mut added, is_exhausted) = (Vec::new(), fault::is_on(&fault::WATCHES_EXHAUSTED));
        for (folder, mode) in
            wanted.iter().filter(|(folder, _)| !self.watched.contains_key(**folder))
        {
            match identity(folder).map(|identity| {
                (
                    identity,
                    if is_exhausted {
                        Err(notify::Error::new(ErrorKind::MaxFilesWatch))
                    } else {
                        watcher.watch(folder, *mode)
                    },
                )
            }) {
                Some((identity, Ok(()))) => added.push((folder.to_path_buf(), identity)),
                Some((_, Err(error))) if !matches!(error.kind, ErrorKind::PathNotFound) => {
                    self.failure = Some(error.set_paths(Vec::new()).to_string())
                }
                _ if *mode == RecursiveMode::NonRecursive => {
                    self.awaited.push(folder.to_path_buf())
                }
                _ => {}
            }
        }
        self.watched.extend(added.iter().cloned());
        added.into_iter().map(|(folder, _)| folder).collect()
    }

    /// Whether a folder can be watched at all.
    pub fn probe() -> Result<(), String> {
        let (mut events, _hints) = Self::new();
        events.watch_only(&HashMap::from([(Path::new("/"), RecursiveMode::NonRecursive)]));
        events.failure.map_or(Ok(()), Err)
    }

    pub fn awaited_folder_appeared(&self) -> bool {
        self.awaited.iter().any(|folder| folder.is_dir())
    }
}
