//! Keeps the wanted folders watched, in the way that suits the system.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::SystemTime;

use notify::event::ModifyKind;
use notify::{
    Config, ErrorKind, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher,
};

use super::changes::{self, ChangeReceiver, ChangeSender, Changes};
use super::held_open::HeldOpen;
use crate::platform::{self, EventRules};
use crate::sources::folders::Root;
use crate::transcript::database;
use crate::{disk, fault};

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

struct Watch {
    identity: FolderIdentity,
    mode: RecursiveMode,
    /// The folder above it whose watch serves it too.
    served_by: Option<PathBuf>,
}

/// The watched folders. Where a watch reports its whole tree, only what is in these is passed on.
#[derive(Clone, Default)]
struct Sieve(Arc<RwLock<HashMap<PathBuf, RecursiveMode>>>);

impl Sieve {
    fn set(&self, watched: &HashMap<PathBuf, Watch>) {
        let modes = watched.iter().map(|(folder, watch)| (folder.clone(), watch.mode)).collect();
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = modes;
    }

    fn lets_through(&self, path: &Path) -> bool {
        let modes = self.0.read().unwrap_or_else(PoisonError::into_inner);
        path.ancestors().enumerate().any(|(height, folder)| match modes.get(folder) {
            Some(RecursiveMode::Recursive) => true,
            Some(RecursiveMode::NonRecursive) => height <= 1,
            None => false,
        })
    }
}

/// This runs on notify's thread, which must never wait.
struct Forwarder {
    sieve: Option<Sieve>,
    held_open: Option<HeldOpen>,
    changes: ChangeSender,
}

impl notify::EventHandler for Forwarder {
    fn handle_event(&mut self, event: notify::Result<notify::Event>) {
        let has_lost_some = !event.as_ref().is_ok_and(|event| !event.need_rescan());
        let is_of_metadata = event
            .as_ref()
            .is_ok_and(|event| matches!(event.kind, EventKind::Modify(ModifyKind::Metadata(_))));
        let mut paths: HashSet<PathBuf> =
            event.map(|event| event.paths).unwrap_or_default().into_iter().collect();
        // Our own reading of a database raises these, and would set off the next.
        paths.retain(|path| !database::is_log_index(path));
        if is_of_metadata {
            paths.retain(|path| !database::is_log(path));
        }
        if let Some(sieve) = &self.sieve {
            paths.retain(|path| sieve.lets_through(path));
        }
        let changes = Changes { paths, has_lost_some };
        if let Some(held_open) = &self.held_open {
            held_open.note_events(&changes);
        }
        self.changes.send(changes);
    }
}

pub struct FileEvents {
    /// `None` if no events can be had at all.
    watcher: Option<RecommendedWatcher>,
    watched: HashMap<PathBuf, Watch>,
    /// Only where a watch reports its whole tree.
    sieve: Option<Sieve>,
    /// Only where a write raises no event until its file is closed.
    held_open: Option<HeldOpen>,
    /// Folders that are wanted and do not exist yet.
    awaited: Vec<PathBuf>,
    /// Why some folder is not being watched.
    pub failure: Option<String>,
    /// For news that does not come from the file system.
    pub sender: ChangeSender,
}

impl FileEvents {
    pub fn new() -> (Self, ChangeReceiver) {
        Self::under(platform::event_rules())
    }

    /// For files that nobody keeps open, so that none needs polling.
    pub fn of_closed_files() -> (Self, ChangeReceiver) {
        Self::under(EventRules { waits_for_close: false, ..platform::event_rules() })
    }

    fn under(rules: EventRules) -> (Self, ChangeReceiver) {
        let (sender, receiver) = changes::channel();
        let mut events = Self {
            watcher: None,
            watched: HashMap::new(),
            sieve: if rules.watches_trees { Some(Sieve::default()) } else { None },
            held_open: None,
            awaited: Vec::new(),
            failure: None,
            sender: sender.clone(),
        };
        events.failure = events.start(rules, sender).err().map(|error| error.to_string());
        (events, receiver)
    }

    fn start(&mut self, rules: EventRules, changes: ChangeSender) -> anyhow::Result<()> {
        anyhow::ensure!(std::env::var_os("PANEWISE_POLL").is_none(), "PANEWISE_POLL is set");
        if rules.waits_for_close {
            self.held_open = Some(HeldOpen::start(changes.clone())?);
        }
        let forwarder =
            Forwarder { sieve: self.sieve.clone(), held_open: self.held_open.clone(), changes };
        // By default our own reads would raise events.
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        self.watcher = Some(RecommendedWatcher::new(forwarder, config)?);
        Ok(())
    }

    /// Has writes to these transcripts, and to others in these roots, reported even while they stay open.
    pub fn follow_open_files(&self, transcripts: &[PathBuf], roots: &[Root]) {
        if let Some(held_open) = &self.held_open {
            held_open.follow(transcripts, roots);
        }
    }

    /// Stops watching those of the suspected folders that are gone, or have been made again.
    pub fn drop_replaced(&mut self, is_suspected: impl Fn(&Path) -> bool) {
        self.drop_watches(|folder, watch| {
            is_suspected(folder) && FolderIdentity::of(folder) != Some(watch.identity)
        });
    }

    /// Forgets the watches that the system has given up, as it does when a folder is moved away and back.
    pub fn drop_lost(&mut self) {
        let Some(Ok(kept)) = self.watcher.as_ref().map(Watcher::watched_paths) else { return };
        let kept: HashSet<PathBuf> = kept.into_iter().map(|watch| watch.path).collect();
        self.drop_watches(|folder, watch| watch.served_by.is_none() && !kept.contains(folder));
    }

    pub fn is_watching(&self, folder: &Path) -> bool {
        self.watched.contains_key(folder)
    }

    /// Watches these folders and no others. Returns the new ones, whose changes so far have been missed.
    pub fn watch_only(&mut self, wanted: &HashMap<&Path, RecursiveMode>) -> Vec<PathBuf> {
        if self.watcher.is_none() {
            return Vec::new();
        }
        self.drop_watches(|folder, _| !wanted.contains_key(folder));
        self.failure = None;
        self.awaited.clear();
        let mut missing: Vec<_> =
            wanted.iter().filter(|(folder, _)| !self.watched.contains_key(**folder)).collect();
        // A folder comes before those below it, which its watch may serve.
        missing.sort_by_key(|(folder, _)| folder.as_os_str().len());
        let mut added = Vec::new();
        for (&folder, &mode) in missing {
            match self.watch(folder, mode) {
                Ok(()) => added.push(folder.to_owned()),
                Err(error) if !matches!(error.kind, ErrorKind::PathNotFound) => {
                    self.failure = Some(reason(error));
                }
                // A subagent folder, which is watched recursively, shows up in its parent's events.
                Err(_) if mode == RecursiveMode::Recursive => {}
                Err(_) => self.awaited.push(folder.to_owned()),
            }
        }
        if !added.is_empty() {
            self.update_sieve();
        }
        added
    }

    /// Whether a folder can be watched at all.
    pub fn probe() -> Result<(), String> {
        let (events, _receiver) = Self::new();
        let Some(mut watcher) = events.watcher else {
            return Err(events.failure.unwrap_or_default());
        };
        watcher.watch(Path::new("/"), RecursiveMode::NonRecursive).map_err(reason)
    }

    pub fn awaited_folder_appeared(&self) -> bool {
        self.awaited.iter().any(|folder| folder.is_dir())
    }

    fn watch(&mut self, folder: &Path, mode: RecursiveMode) -> notify::Result<()> {
        let identity = FolderIdentity::of(folder).ok_or_else(notify::Error::path_not_found)?;
        if fault::is_on(&fault::WATCHES_EXHAUSTED) {
            return Err(notify::Error::new(ErrorKind::MaxFilesWatch));
        }
        let watches_trees = self.sieve.is_some();
        let served_by = if watches_trees { self.tree_holding(folder) } else { None };
        if served_by.is_none()
            && let Some(watcher) = &mut self.watcher
        {
            watcher.watch(folder, if watches_trees { RecursiveMode::Recursive } else { mode })?;
        }
        self.watched.insert(folder.to_owned(), Watch { identity, mode, served_by });
        Ok(())
    }

    /// A link or a mount on the way down leads out of a tree.
    fn tree_holding(&self, folder: &Path) -> Option<PathBuf> {
        let has_own_watch =
            |top: &&Path| self.watched.get(*top).is_some_and(|watch| watch.served_by.is_none());
        let top = folder.ancestors().find(has_own_watch)?;
        let device = |path: &Path| path.metadata().map(|metadata| metadata.dev()).ok();
        let expected = disk::canonical(top).join(folder.strip_prefix(top).ok()?);
        let is_inside = disk::canonical(folder) == expected && device(folder) == device(top);
        if is_inside { Some(top.to_owned()) } else { None }
    }

    /// The folders that a dropped watch served go with it, to be watched afresh if they are still wanted.
    fn drop_watches(&mut self, should_go: impl Fn(&Path, &Watch) -> bool) {
        let dropped: HashMap<PathBuf, Watch> =
            self.watched.extract_if(|folder, watch| should_go(folder, watch)).collect();
        if dropped.is_empty() {
            return;
        }
        for (folder, watch) in &dropped {
            if watch.served_by.is_none()
                && let Some(watcher) = &mut self.watcher
            {
                let _ = watcher.unwatch(folder);
            }
        }
        self.watched.retain(|_, watch| {
            watch.served_by.as_ref().is_none_or(|top| !dropped.contains_key(top))
        });
        self.update_sieve();
    }

    fn update_sieve(&self) {
        if let Some(sieve) = &self.sieve {
            sieve.set(&self.watched);
        }
    }
}

fn reason(error: notify::Error) -> String {
    error.set_paths(Vec::new()).to_string()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const TREES: EventRules =
        EventRules { watches_trees: true, waits_for_close: false, advice: "" };

    /// Wants each folder by itself, and returns those that the system was asked to watch.
    fn systems_watches(events: &mut FileEvents, wanted: &[PathBuf]) -> HashSet<PathBuf> {
        let by_itself = wanted.iter().map(|folder| (folder.as_path(), RecursiveMode::NonRecursive));
        events.watch_only(&by_itself.collect());
        assert_eq!((&events.failure, events.watched.len()), (&None, wanted.len()));
        let watched = events.watcher.as_ref().unwrap().watched_paths().unwrap();
        watched.into_iter().map(|watch| watch.path).collect()
    }

    #[test]
    fn one_watch_serves_a_tree_except_what_links_lead_to() {
        let scratch = tempfile::tempdir().unwrap();
        let [root, linked, elsewhere] =
            ["root", "root/linked", "elsewhere"].map(|name| scratch.path().join(name));
        let mut wanted = vec![root.clone(), linked.clone(), linked.join("project")];
        // FSEvents would refuse this many.
        for number in 0..400 {
            wanted.push(root.join(format!("projects/{number}")));
            fs::create_dir_all(wanted.last().unwrap()).unwrap();
        }
        fs::create_dir_all(elsewhere.join("project")).unwrap();
        std::os::unix::fs::symlink(&elsewhere, &linked).unwrap();

        let (mut events, _receiver) = FileEvents::under(TREES);
        assert_eq!(systems_watches(&mut events, &wanted), [root, linked].into());
        let without_tops = &wanted[2..4];
        assert_eq!(
            systems_watches(&mut events, without_tops),
            without_tops.iter().cloned().collect()
        );
    }

    #[test]
    fn only_the_events_of_watched_folders_get_through() {
        let modes =
            [("/root", RecursiveMode::NonRecursive), ("/root/a/b", RecursiveMode::Recursive)];
        let sieve =
            Sieve(Arc::new(RwLock::new(modes.map(|(path, mode)| (path.into(), mode)).into())));
        for (path, gets_through) in [
            ("/root", true),
            ("/root/file", true),
            ("/root/a/file", false),
            ("/root/a/b/c/file", true),
            ("/other", false),
        ] {
            assert_eq!(sieve.lets_through(Path::new(path)), gets_through, "{path}");
        }
    }
}
