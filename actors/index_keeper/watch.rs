//! Turns file events in the memory folder into changes to the index. All of it blocks its thread.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, OpenOptions};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use notify::RecursiveMode;

use crate::actors::file_events::{ChangeReceiver, Changes, FileEvents};
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::index::{Layout, MemoryIndex, Touched};
use crate::{disk, platform};

const LONGEST_WAIT_FOR_MARKER: Duration = Duration::from_millis(100);

pub struct MemoryWatch {
    events: FileEvents,
    changes: ChangeReceiver,
    layout: Layout,
    /// It stays set through a failure, since the events that led to it are gone.
    must_check_everything: bool,
    marker_folder: PathBuf,
    markers_made: u64,
}

impl MemoryWatch {
    pub fn new(home: &Home) -> Self {
        let (events, changes) = FileEvents::of_closed_files();
        Self {
            events,
            changes,
            layout: Layout::default(),
            must_check_everything: true,
            marker_folder: home.derived("markers"),
            markers_made: 0,
        }
    }

    /// For waiting until `take_in_changes` has something to do.
    pub fn changes(&self) -> ChangeReceiver {
        self.changes.clone()
    }

    /// Compares every file with the index, which makes up for any event that was lost.
    pub fn check_everything(&mut self, memory: &Memory) -> Result<()> {
        self.must_check_everything = true;
        // The watches come first, so that a change is either seen now or reported later.
        self.watch_folders(memory);
        if memory.path("").exists() {
            MemoryIndex::new(memory).refresh_all()?;
        }
        self.must_check_everything = false;
        Ok(())
    }

    pub fn take_in_changes(&mut self, memory: &Memory) -> Result<()> {
        let changes = self.changes.take_waiting();
        let taken_in = self.take_in(memory, &changes);
        // Indexing may have used much of it, and no search is waiting.
        platform::release_free_heap();
        taken_in
    }

    /// Returns whether the index has every change that was made before this was called.
    pub fn catch_up(&mut self, memory: &Memory) -> Result<bool> {
        if self.events.failure.is_some() {
            return Ok(false);
        }
        // No event tells of a folder that is new, or that went with a folder above it.
        let needed = [memory.path(""), self.marker_folder.clone()];
        let has_watches =
            |events: &FileEvents| needed.iter().all(|folder| events.is_watching(folder));
        self.events.drop_replaced(|folder| needed.iter().any(|one| one == folder));
        if !has_watches(&self.events) {
            self.check_everything(memory)?;
            if !has_watches(&self.events) {
                return Ok(false);
            }
        }
        let mut passed = Vec::new();
        let has_marker = self.wait_for_marker(&mut passed);
        let mut changes = self.changes.take_waiting();
        changes.paths.extend(passed);
        self.take_in(memory, &changes)?;
        Ok(has_marker && self.events.failure.is_none())
    }

    /// Events come in order. So once that of a new file has come, none from before it is still on its way.
    fn wait_for_marker(&mut self, passed: &mut Vec<PathBuf>) -> bool {
        self.markers_made += 1;
        let marker = self.marker_folder.join(self.markers_made.to_string());
        if disk::open_private(&marker, OpenOptions::new().write(true)).is_err() {
            return false;
        }
        let deadline = Instant::now() + LONGEST_WAIT_FOR_MARKER;
        let mut has_come = false;
        while !has_come && let Some(path) = self.changes.next_path_by(deadline) {
            has_come = path == marker;
            passed.push(path);
        }
        let _ = fs::remove_file(&marker);
        has_come
    }

    fn take_in(&mut self, memory: &Memory, changes: &Changes) -> Result<()> {
        self.must_check_everything |= changes.has_lost_some;
        let mut files = BTreeSet::from_iter(self.layout.links.iter().cloned());
        for path in &changes.paths {
            match self.layout.touched_by(memory, path) {
                Touched::Nothing => {}
                Touched::File(file) => files.extend([file]),
                Touched::Layout => self.must_check_everything = true,
            }
        }
        if self.must_check_everything {
            return self.check_everything(memory);
        }
        if files.is_empty() {
            return Ok(());
        }
        let refreshed = MemoryIndex::new(memory).refresh_files(&files);
        self.must_check_everything = refreshed.is_err();
        refreshed
    }

    /// A folder that is made while the watches are being set is found by the next round.
    fn watch_folders(&mut self, memory: &Memory) {
        self.events.drop_replaced(|_| true);
        self.events.drop_lost();
        let _ = disk::create_private_dir(&self.marker_folder);
        loop {
            self.layout = Layout::of(memory);
            let mut folders = self.layout.folders_to_watch(memory);
            folders.push(self.marker_folder.clone());
            let wanted: HashMap<_, _> = folders
                .iter()
                .map(|folder| (folder.as_path(), RecursiveMode::NonRecursive))
                .collect();
            if self.events.watch_only(&wanted).is_empty() {
                return;
            }
        }
    }
}
