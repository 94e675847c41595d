//! The disk work of finding sessions and dead processes. It runs off the actors' thread, one request at a time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use notify::RecursiveMode;

use super::deaths::Deaths;
use super::served::{ServedSessions, Titles};
use crate::actors::file_events::FileEvents;
use crate::platform::Process;
use crate::settings::Settings;
use crate::sources::folders::{self, Root, Scan, TranscriptWriters};
use crate::sources::{self, Mirror, Mirrored, catalog};
use crate::store::Store;
use crate::transcript::Stat;
use crate::{clock, disk};

/// A routine scan of every folder waits this many times as long as the last one took, so that a long
/// history costs no more of an idle core than a short one.
const REST_PER_SCAN: u32 = 10_000;
const REST_PER_SCAN_WHEN_POLLING: u32 = 200;
const LONGEST_REST: Duration = Duration::from_secs(5 * 60);

/// How much to look at. Each takes in the one before it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd, Eq, Ord)]
pub enum Depth {
    /// Only whether processes live and awaited folders exist.
    #[default]
    Pulse,
    /// Also the registries and the watches.
    Registries,
    /// Also every folder, unless that was done too recently.
    Routine,
    Everything,
}

#[derive(Default)]
pub struct DiscoveryRequest {
    pub depth: Depth,
    /// Paths that changed, and that belong to no block.
    pub changed_paths: HashSet<PathBuf>,
    /// What the open blocks have.
    pub processes: HashSet<Process>,
    /// Processes that have taken up another session, by a hook's account.
    pub moved_processes: HashSet<Process>,
    pub titles: Arc<Titles>,
    /// A mere pulse goes without, since listing them costs more than the rest of it.
    pub routed: Option<RoutedPaths>,
}

pub struct RoutedPaths {
    pub transcripts: Vec<PathBuf>,
    pub subagent_folders: Vec<PathBuf>,
}

#[derive(Default)]
pub struct DiscoveryReport {
    /// `None` after a mere pulse.
    pub scan: Option<Scan>,
    pub dead_processes: HashSet<Process>,
    /// A pulse has found that the watches need updating, which takes a fuller request.
    pub needs_routed_paths: bool,
    pub newly_watched: Vec<PathBuf>,
    /// From each mirror whose stores have changed.
    pub mirrored: Vec<Mirrored>,
    pub problems: Vec<String>,
    pub watch_failure: Option<String>,
    pub needs_polling: bool,
}

struct PolledMirror {
    mirror: Box<dyn Mirror>,
    /// From its last report.
    problems: Vec<String>,
}

pub struct Discovery {
    events: FileEvents,
    roots: Vec<Root>,
    /// What the last scan of every folder found.
    session_folders: Vec<PathBuf>,
    root_problems: Vec<String>,
    next_routine_scan_at: Instant,
    running_sessions: HashSet<String>,
    writers: TranscriptWriters,
    deaths: Deaths,
    served: ServedSessions,
    unwatched_folders: Vec<PathBuf>,
    unwatched_checked_at: Timestamp,
    mirrors: Vec<PolledMirror>,
}

impl Discovery {
    pub fn new(events: FileEvents) -> Self {
        let mirrors = sources::ALL.iter().filter_map(|source| source.mirror());
        Self {
            served: ServedSessions::new(events.sender.clone()),
            unwatched_folders: Vec::new(),
            unwatched_checked_at: clock::now(),
            events,
            roots: Vec::new(),
            session_folders: Vec::new(),
            root_problems: Vec::new(),
            next_routine_scan_at: Instant::now(),
            running_sessions: HashSet::new(),
            writers: TranscriptWriters::default(),
            deaths: Deaths::default(),
            mirrors: mirrors.map(|mirror| PolledMirror { mirror, problems: Vec::new() }).collect(),
        }
    }

    pub fn run(
        &mut self,
        request: &DiscoveryRequest,
        store: &Store,
        settings: &Settings,
    ) -> DiscoveryReport {
        let dead_processes = self.deaths.among(&request.processes);
        let mut report = DiscoveryReport { dead_processes, ..DiscoveryReport::default() };
        let mut depth = self.depth_needed(request);
        if !report.dead_processes.is_empty() || self.served.has_lost_a_terminal() {
            depth = depth.max(Depth::Registries);
        }
        if depth >= Depth::Routine {
            // If the store cannot be read just now, the roots stay as they were.
            if let Ok(roots) = folders::roots(settings, store) {
                self.roots = roots;
            }
            for polled in &mut self.mirrors {
                polled.mirror.find_stores(settings);
            }
        }
        if depth > Depth::Pulse {
            report.scan = Some(self.scan(depth, request, settings));
            match &request.routed {
                Some(routed) => {
                    self.drop_replaced_watches(depth, &request.changed_paths);
                    report.newly_watched = self.update_watches(routed);
                }
                None => report.needs_routed_paths = true,
            }
        }
        report.problems.clone_from(&self.root_problems);
        for polled in &mut self.mirrors {
            if let Some(mirrored) = polled.mirror.poll() {
                polled.problems.clone_from(&mirrored.problems);
                report.mirrored.push(mirrored);
            }
            report.problems.extend_from_slice(&polled.problems);
        }
        report.watch_failure.clone_from(&self.events.failure);
        report.needs_polling = self.events.failure.is_some()
            || self.mirrors.iter().any(|polled| polled.mirror.has_stores());
        report
    }

    fn depth_needed(&self, request: &DiscoveryRequest) -> Depth {
        let is_new_session_folder = |path: &PathBuf| {
            self.roots.iter().any(|root| root.leads_to_sessions(path)) && path.is_dir()
        };
        if self.events.awaited_folder_appeared()
            || request.changed_paths.iter().any(is_new_session_folder)
        {
            Depth::Everything
        } else if self.events.failure.is_some() {
            request.depth.max(Depth::Routine)
        } else {
            request.depth
        }
    }

    fn scan(&mut self, depth: Depth, request: &DiscoveryRequest, settings: &Settings) -> Scan {
        let mut scan = Scan::of_registries(&self.roots);
        let running_sessions = scan.running_sessions();
        // A resumed session's file may be in any folder.
        let has_newcomer = !running_sessions.is_subset(&self.running_sessions);
        self.running_sessions = running_sessions;
        let is_routine_due = depth == Depth::Routine && Instant::now() >= self.next_routine_scan_at;
        if depth == Depth::Everything || has_newcomer || is_routine_due {
            self.scan_every_folder(&mut scan, settings);
        }
        if depth == Depth::Routine {
            self.scan_unwatched_folders(&mut scan);
        }
        for path in &request.changed_paths {
            scan.add_path(&self.roots, path);
        }
        self.writers.forget_dead_and(&request.moved_processes);
        self.writers.update(&scan, &self.roots);
        if self.served.could_have_missed(&self.roots, &request.titles) {
            self.writers.look(&self.roots);
        }
        self.writers.add_to(&mut scan, &self.roots);
        self.served.complete(&mut scan, &self.roots, &request.titles);
        scan
    }

    fn scan_every_folder(&mut self, scan: &mut Scan, settings: &Settings) {
        let began_at = Instant::now();
        let since = clock::now().checked_sub(settings.sweep.stale_after.0).unwrap_or_default();
        for root in &self.roots {
            scan.add_root(root, since);
        }
        self.session_folders = std::mem::take(&mut scan.folders);
        self.unwatched_folders = std::mem::take(&mut scan.unwatched_folders);
        self.root_problems = std::mem::take(&mut scan.problems);
        self.root_problems.extend(catalog::missing_roots(settings, &self.roots));
        let rest =
            if self.events.failure.is_some() { REST_PER_SCAN_WHEN_POLLING } else { REST_PER_SCAN };
        self.next_routine_scan_at = began_at + (began_at.elapsed() * rest).min(LONGEST_REST);
    }

    /// Only a history of more folders than are watched pays for this.
    fn scan_unwatched_folders(&mut self, scan: &mut Scan) {
        let last_checked_at = std::mem::replace(&mut self.unwatched_checked_at, clock::now());
        let since = last_checked_at.checked_sub(catalog::FILE_TIME_LAG).unwrap_or_default();
        for entry in self.unwatched_folders.iter().flat_map(|folder| disk::entries(folder)) {
            let Ok(metadata) = entry.metadata() else { continue };
            if Stat::of_file(&metadata).modified >= since {
                scan.add_path(&self.roots, &entry.path());
            }
        }
    }

    /// A folder that is removed raises an event, so only a full look has to check the others.
    fn drop_replaced_watches(&mut self, depth: Depth, changed_paths: &HashSet<PathBuf>) {
        self.events
            .drop_replaced(|folder| depth == Depth::Everything || changed_paths.contains(folder));
        if depth == Depth::Everything
            || changed_paths.iter().any(|path| self.events.is_watching(path))
        {
            self.events.drop_lost();
        }
    }

    /// Returns the folders that are newly watched.
    fn update_watches(&mut self, routed: &RoutedPaths) -> Vec<PathBuf> {
        let mut wanted: HashMap<&Path, RecursiveMode> = HashMap::new();
        for folder in self.session_folders.iter().chain(self.roots.iter().map(|root| &root.path)) {
            wanted.insert(folder, RecursiveMode::NonRecursive);
        }
        for transcript in &routed.transcripts {
            wanted.insert(disk::folder_of(transcript), RecursiveMode::NonRecursive);
        }
        for folder in &routed.subagent_folders {
            wanted.insert(folder, RecursiveMode::Recursive);
        }
        self.events.follow_open_files(&routed.transcripts, &self.roots);
        self.events.watch_only(&wanted)
    }
}
