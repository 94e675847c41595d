//! The disk work of the Blocks actor: one errand at a time, off the actors' thread.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::RecursiveMode;

use super::file_events::FileEvents;
use crate::platform::Process;
use crate::settings::Settings;
use crate::sources::agentmux::stores::{self as agentmux, MuxBlock, Stores};
use crate::sources::folders::discovery::{self, Root, Sighting, Survey};
use crate::sources::folders::holders::Holders;
use crate::store::Store;
use crate::transcript::Stat;
use crate::{clock, disk};

/// A routine scan of every folder waits this many times as long as the last one took, so that a long
/// history costs no more of an idle core than a short one.
const REST_PER_SCAN: u32 = 3000;
const REST_PER_SCAN_WHEN_POLLING: u32 = 200;
const LONGEST_REST: Duration = Duration::from_secs(5 * 60);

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
pub struct Errand {
    pub depth: Depth,
    /// Changed paths that belong to no block.
    pub paths: HashSet<PathBuf>,
    pub processes: Vec<Process>,
    pub transcripts: Vec<PathBuf>,
    pub subagent_folders: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Findings {
    pub survey: Option<Survey>,
    pub dead: Vec<Process>,
    pub newly_watched: Vec<PathBuf>,
    /// AgentMux's blocks, if its stores changed; and whether every store could be read.
    pub mux: Option<(Vec<MuxBlock>, bool)>,
    pub problems: Vec<String>,
    pub watch_failure: Option<String>,
    pub wants_polling: bool,
}

pub struct Scout {
    events: FileEvents,
    roots: Vec<Root>,
    folders: Vec<PathBuf>,
    running: HashSet<String>,
    holders: Holders,
    /// Transcripts whose holder has been looked for since they appeared.
    asked_about: HashSet<PathBuf>,
    rest_until: Instant,
    root_problems: Vec<String>,
    mux: Vec<Stores>,
    mux_files: Vec<Stat>,
    mux_problems: Vec<String>,
}

impl Scout {
    pub fn new(events: FileEvents) -> Self {
        let (roots, folders, running, root_problems, mux, mux_files, mux_problems) =
            Default::default();
        Self {
            events,
            roots,
            folders,
            running,
            holders: Holders::default(),
            asked_about: HashSet::new(),
            rest_until: Instant::now(),
            root_problems,
            mux,
            mux_files,
            mux_problems,
        }
    }

    pub fn run(&mut self, errand: &Errand, store: &Store, settings: &Settings) -> Findings {
        let mut findings = Findings {
            dead: errand.processes.iter().copied().filter(|process| !process.is_alive()).collect(),
            ..Findings::default()
        };
        let mut depth = errand.depth;
        if self.events.failure.is_some() {
            depth = depth.max(Depth::Routine);
        }
        if self.events.awaited_folder_appeared()
            || errand.paths.iter().any(|path| self.is_new_layout_folder(path))
        {
            depth = Depth::Everything;
        }
        if depth > Depth::Pulse {
            findings.survey = Some(self.survey(depth, errand, store, settings));
            let parents = errand.transcripts.iter().map(|transcript| disk::folder_of(transcript));
            let plain = self
                .folders
                .iter()
                .chain(self.roots.iter().map(|root| &root.path))
                .map(PathBuf::as_path)
                .chain(parents);
            let deep = errand
                .subagent_folders
                .iter()
                .map(|folder| (folder.as_path(), RecursiveMode::Recursive));
            let wanted: HashMap<&Path, RecursiveMode> =
                plain.map(|folder| (folder, RecursiveMode::NonRecursive)).chain(deep).collect();
            findings.newly_watched = self.events.watch_only(&wanted);
        }
        findings.mux = self.poll_mux(depth >= Depth::Routine, settings);
        findings.problems = [self.root_problems.as_slice(), &self.mux_problems].concat();
        findings.watch_failure.clone_from(&self.events.failure);
        findings.wants_polling = findings.watch_failure.is_some() || !self.mux_files.is_empty();
        findings
    }

    fn is_new_layout_folder(&self, path: &Path) -> bool {
        let fits = |root: &Root| {
            let Ok(below) = path.strip_prefix(&root.path) else { return false };
            let mut layout = root.provider.layout.iter();
            let in_layout = below
                .iter()
                .all(|name| layout.next().is_some_and(|part| *part == "*" || name == *part));
            in_layout || root.provider.registry.is_some_and(|registry| below == Path::new(registry))
        };
        self.roots.iter().any(fits) && path.is_dir()
    }

    fn survey(
        &mut self,
        depth: Depth,
        errand: &Errand,
        store: &Store,
        settings: &Settings,
    ) -> Survey {
        if depth >= Depth::Routine {
            self.roots = discovery::roots(settings, &store.learned_roots().unwrap_or_default());
        }
        let mut survey = Survey::of_registries(&self.roots);
        let running: HashSet<String> = survey
            .sightings
            .values()
            .filter(|found| found.is_running())
            .map(|found| found.session.clone())
            .collect();
        // A resumed session's file may be in any folder.
        let has_newcomer = !running.is_subset(&self.running);
        self.running = running;
        let began = Instant::now();
        if depth == Depth::Everything
            || has_newcomer
            || (depth == Depth::Routine && began >= self.rest_until)
        {
            let since = clock::now().checked_sub(settings.sweep.stale_after.0).unwrap_or_default();
            self.roots.iter().for_each(|root| survey.scan(root, since));
            self.holders.look(&self.roots);
            self.folders = std::mem::take(&mut survey.folders);
            self.root_problems = [
                std::mem::take(&mut survey.problems),
                discovery::missing_roots(settings, &self.roots),
            ]
            .concat();
            let rest = if self.events.failure.is_some() {
                REST_PER_SCAN_WHEN_POLLING
            } else {
                REST_PER_SCAN
            };
            self.rest_until = began + (began.elapsed() * rest).min(LONGEST_REST);
        }
        errand.paths.iter().for_each(|path| survey.look_at(&self.roots, path));
        let is_unregistered = |found: &&Sighting| {
            found.root.provider.registry.is_none()
                && found.path.as_ref().is_some_and(|path| errand.paths.contains(path))
        };
        if self.asked_about.len() > 10_000 {
            self.asked_about.clear();
        }
        if survey
            .sightings
            .values()
            .filter(is_unregistered)
            .filter_map(|found| found.path.clone())
            .filter(|path| self.asked_about.insert(path.clone()))
            .count()
            > 0
        {
            self.holders.look(&self.roots);
        }
        self.holders.add_to(&mut survey, &self.roots);
        survey
    }

    /// AgentMux writes too often for events to be of use, so its files' sizes and times are compared.
    fn poll_mux(&mut self, relist: bool, settings: &Settings) -> Option<(Vec<MuxBlock>, bool)> {
        if relist {
            self.mux = agentmux::roots(settings).iter().map(|root| Stores::under(root)).collect();
        }
        let entries =
            self.mux.iter().flat_map(Stores::folders).flat_map(|folder| disk::entries(&folder));
        let written =
            entries.filter(|entry| !entry.file_name().to_string_lossy().ends_with("-shm"));
        let files: Vec<Stat> =
            written.filter_map(|entry| Some(Stat::of_file(&entry.metadata().ok()?))).collect();
        if files == self.mux_files && !relist {
            return None;
        }
        self.mux_files = files;
        let (blocks, problems): (Vec<_>, Vec<_>) = self.mux.iter().map(Stores::blocks).unzip();
        self.mux_problems = problems.concat();
        Some((blocks.concat(), self.mux_problems.is_empty()))
    }
}
