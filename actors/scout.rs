//! The disk work of the Blocks actor: one errand at a time, off the actors' thread.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use notify::RecursiveMode;

use super::file_events::FileEvents;
use crate::platform::Process;
use crate::settings::Settings;
use crate::sources::folders::{FoundSession, Root, Scan, TranscriptWriters};
use crate::sources::{Mirror, Spec};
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
    pub survey: Option<Scan>,
    pub dead: Vec<Process>,
    pub newly_watched: Vec<PathBuf>,
    /// AgentMux's blocks, if its stores changed; and whether every store could be read.
    pub mux: Option<(Vec<Spec>, bool)>,
    pub problems: Vec<String>,
    pub watch_failure: Option<String>,
    pub wants_polling: bool,
}

pub struct Scout {
    events: FileEvents,
    roots: Vec<Root>,
    folders: Vec<PathBuf>,
    running: HashSet<String>,
    holders: TranscriptWriters,
    /// Transcripts whose holder has been looked for since they appeared.
    asked_about: HashSet<PathBuf>,
    rest_until: Instant,
    root_problems: Vec<String>,
    mux: Vec<Box<dyn Mirror>>,

    mux_problems: Vec<String>,
}

impl Scout {
    pub fn new(events: FileEvents) -> Self {
        let (roots, folders, running, root_problems, mux_problems) = Default::default();
        let mux = crate::sources::ALL.iter().filter_map(|source| source.mirror()).collect();
        Self {
            events,
            roots,
            folders,
            running,
            holders: TranscriptWriters::default(),
            asked_about: HashSet::new(),
            rest_until: Instant::now(),
            root_problems,
            mux,

            mux_problems,
        }
    }

    pub fn run(
        &mut self,
        errand: &Errand,
        store: &Store,
        settings: &crate::policy::Policy,
    ) -> Findings {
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
        findings.wants_polling =
            findings.watch_failure.is_some() || self.mux.iter().any(|mirror| mirror.has_stores());
        findings
    }

    fn is_new_layout_folder(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| root.leads_to_sessions(path)) && path.is_dir()
    }

    fn survey(
        &mut self,
        depth: Depth,
        errand: &Errand,
        store: &Store,
        settings: &crate::policy::Policy,
    ) -> Scan {
        if depth >= Depth::Routine {
            self.roots = crate::sources::folders::roots(settings, store).unwrap_or_default();
        }
        let mut survey = Scan::of_registries(&self.roots);
        let running: HashSet<String> = survey
            .sessions
            .values()
            .filter(|found| found.is_running())
            .map(|found| found.id.clone())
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
            self.roots.iter().for_each(|root| survey.add_root(root, since));
            self.holders.look(&self.roots);
            self.folders = std::mem::take(&mut survey.folders);
            self.root_problems = [
                std::mem::take(&mut survey.problems),
                crate::sources::catalog::missing_roots(settings, &self.roots),
            ]
            .concat();
            let rest = if self.events.failure.is_some() {
                REST_PER_SCAN_WHEN_POLLING
            } else {
                REST_PER_SCAN
            };
            self.rest_until = began + (began.elapsed() * rest).min(LONGEST_REST);
        }
        errand.paths.iter().for_each(|path| survey.add_path(&self.roots, path));
        let is_unregistered = |found: &&FoundSession| {
            found.root.provider.registry().is_none()
                && found
                    .location
                    .as_ref()
                    .and_then(|at| at.file())
                    .is_some_and(|path| errand.paths.contains(path))
        };
        if self.asked_about.len() > 10_000 {
            self.asked_about.clear();
        }
        if survey
            .sessions
            .values()
            .filter(is_unregistered)
            .filter_map(|found| Some(found.location.as_ref()?.file()?.to_owned()))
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
    fn poll_mux(
        &mut self,
        relist: bool,
        settings: &crate::policy::Policy,
    ) -> Option<(Vec<Spec>, bool)> {
        let mirror = self.mux.first_mut()?;
        if relist {
            mirror.find_stores(settings);
        }
        let found = mirror.poll()?;
        self.mux_problems = found.problems;
        Some((found.blocks, self.mux_problems.is_empty()))
    }
}
