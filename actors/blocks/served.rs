//! Keeps up with the sessions that daemons run, and with the terminals that show them.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::actors::file_events::{ChangeSender, Changes};
use crate::platform::Process;
use crate::providers::registry::Registration;
use crate::providers::terminal::{Role, Shows};
use crate::providers::{self, Provider};
use crate::sources::folders::viewers::{Matcher, Viewer};
use crate::sources::folders::{FoundSession, Root, Scan};

const RECONNECT_AFTER: Duration = Duration::from_secs(5);

/// Which session each pane's title would name, by the pane's own process and then by CLI. Unlike
/// the titles themselves, this stays the same while a spinner turns.
#[derive(Clone, Default, PartialEq)]
pub struct Titles(HashMap<u32, HashMap<&'static str, Shows>>);

impl Titles {
    pub fn of<'a>(titles: impl Iterator<Item = (u32, &'a str)>) -> Self {
        let by_provider = |title| {
            let read = |provider: &&dyn Provider| {
                Some((provider.name(), provider.read_title(title).shows?))
            };
            providers::ALL.iter().filter_map(read).collect()
        };
        // A host that cannot see a title gives an empty one.
        let titles = titles.filter(|(_, title)| !title.is_empty());
        Self(titles.map(|(pid, title)| (pid, by_provider(title))).collect())
    }

    fn shown_by(&self, process: Process, provider: &dyn Provider) -> Option<Shows> {
        let lineage = Process::lineage_on_terminals(process.pid);
        lineage.iter().find_map(|pid| self.0.get(pid))?.get(provider.name()).cloned()
    }
}

/// What a daemon last said. `None` before it has, and after it has gone.
type Told = Mutex<Option<Vec<Registration>>>;

struct Feed {
    told: Arc<Told>,
    thread: JoinHandle<()>,
    started_at: Instant,
}

pub struct ServedSessions {
    wake: ChangeSender,
    /// By root.
    feeds: HashMap<PathBuf, Feed>,
    /// By provider.
    matchers: HashMap<&'static str, Matcher>,
    /// Finding these means looking at every process, so it is done only when there may be a new one.
    terminals: Vec<Process>,
    searched_for: HashSet<String>,
    searched_under: Titles,
}

impl ServedSessions {
    pub fn new(wake: ChangeSender) -> Self {
        Self {
            wake,
            feeds: HashMap::new(),
            matchers: HashMap::new(),
            terminals: Vec::new(),
            searched_for: HashSet::new(),
            searched_under: Titles::default(),
        }
    }

    pub fn has_lost_a_terminal(&self) -> bool {
        self.terminals.iter().any(|terminal| !terminal.is_alive())
    }

    /// Whether a daemon that is not followed could have opened a transcript, which raises no event.
    pub fn could_have_missed(&self, roots: &[Root], titles: &Titles) -> bool {
        let is_unfollowed = |root: &Root| {
            root.provider.daemon().is_some() && root.path.is_dir() && self.told_by(root).is_none()
        };
        *titles != self.searched_under && roots.iter().any(is_unfollowed)
    }

    /// Adds the daemons' sessions, and gives each its terminal.
    pub fn complete(&mut self, scan: &mut Scan, roots: &[Root], titles: &Titles) {
        self.feeds.retain(|path, _| roots.iter().any(|root| root.path == *path));
        for root in roots {
            self.follow_if_in_use(root, scan);
            match self.told_by(root) {
                Some(sessions) => scan.add_served(root, sessions),
                None => add_stored_names(scan, root),
            }
        }
        let served: Vec<&FoundSession> =
            scan.sessions.values().filter(|found| is_served(found)).collect();
        let providers: HashMap<&str, &'static dyn Provider> =
            served.iter().map(|found| (found.root.provider.name(), found.root.provider)).collect();
        let ids: HashSet<String> = served.iter().map(|found| found.id.clone()).collect();
        if ids.is_empty() {
            self.terminals.clear();
        } else if !ids.is_subset(&self.searched_for) || *titles != self.searched_under {
            let is_terminal = |words: &[String]| {
                providers.values().any(|provider| provider.role_of(words) == Some(Role::Terminal))
            };
            self.terminals = Process::all_running(is_terminal);
        }
        self.searched_for = ids;
        self.searched_under.clone_from(titles);
        self.terminals.retain(|terminal| terminal.is_alive());
        self.matchers.retain(|name, _| providers.contains_key(name));
        for provider in providers.into_values() {
            let viewers = self.viewers(provider, scan, titles);
            let mut sessions: Vec<&mut Registration> = scan
                .sessions
                .values_mut()
                .filter(|found| found.root.provider.name() == provider.name() && is_served(found))
                .filter_map(|found| found.registration.as_mut())
                .collect();
            self.matchers.entry(provider.name()).or_default().assign(&mut sessions, &viewers);
        }
    }

    fn told_by(&self, root: &Root) -> Option<Vec<Registration>> {
        self.feeds.get(&root.path)?.told.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// panewise must not be a daemon's first client, so it waits until the daemon has a session.
    fn follow_if_in_use(&mut self, root: &Root, scan: &Scan) {
        let Some(daemon) = root.provider.daemon() else { return };
        let is_tried = self.feeds.get(&root.path).is_some_and(|feed| {
            !feed.thread.is_finished() || feed.started_at.elapsed() < RECONNECT_AFTER
        });
        let is_in_use =
            scan.sessions.values().any(|found| found.root.path == root.path && is_served(found));
        if is_tried || !is_in_use {
            return;
        }
        let told = Arc::new(Told::default());
        let shared = Arc::downgrade(&told);
        let wake = self.wake.clone();
        let path = root.path.clone();
        let follow = move || {
            let tell = |sessions: Option<Vec<Registration>>| {
                let Some(told) = shared.upgrade() else { return ControlFlow::Break(()) };
                let before = std::mem::replace(
                    &mut *told.lock().unwrap_or_else(PoisonError::into_inner),
                    sessions.clone(),
                );
                if before != sessions {
                    // No file has this path, so all that it leads to is a look at the registries.
                    wake.send(Changes {
                        paths: [path.join("daemon")].into(),
                        has_lost_some: false,
                    });
                }
                ControlFlow::Continue(())
            };
            if let Err(error) = daemon.follow(&path, &mut |sessions| tell(Some(sessions))) {
                tracing::debug!("the daemon of {} is not followed: {error:#}", path.display());
            }
            let _ = tell(None);
        };
        if let Ok(thread) = std::thread::Builder::new().name("daemon".into()).spawn(follow) {
            self.feeds.insert(root.path.clone(), Feed { told, thread, started_at: Instant::now() });
        }
    }

    /// The provider's terminals, less those that run a session themselves or only start another.
    fn viewers(&self, provider: &dyn Provider, scan: &Scan, titles: &Titles) -> Vec<Viewer> {
        let mut processes = self.terminals.clone();
        processes
            .retain(|process| provider.role_of(&process.command_line()) == Some(Role::Terminal));
        let launchers: HashSet<Process> =
            processes.iter().filter_map(|process| process.parent()).collect();
        processes.retain(|process| !launchers.contains(process));
        let own =
            scan.sessions.values().filter(|found| found.root.provider.name() == provider.name());
        let mut handed_over = Vec::new();
        for entry in own.filter_map(|found| found.registration.as_ref()).filter(|entry| entry.alive)
        {
            let terminal = entry.served.as_ref().and_then(|served| served.handed_over_by);
            let known: Vec<u32> =
                entry.processes().chain(terminal).map(|process| process.pid).collect();
            processes.retain(|process| !known.contains(&process.pid));
            handed_over.extend(terminal);
        }
        processes.extend(handed_over);
        let viewer = |process: Process| Viewer {
            process,
            cwd: process.working_folder(),
            shows: titles.shown_by(process, provider),
        };
        processes.into_iter().map(viewer).collect()
    }
}

fn is_served(found: &FoundSession) -> bool {
    found.registration.as_ref().is_some_and(|entry| entry.alive && entry.served.is_some())
}

/// For the sessions of a daemon that is known only by the transcripts that it has open.
fn add_stored_names(scan: &mut Scan, root: &Root) {
    let Some(names) = root.provider.session_names() else { return };
    for found in scan.sessions.values_mut().filter(|found| found.root.path == root.path) {
        if let Some(served) = found.registration.as_mut().and_then(|entry| entry.served.as_mut()) {
            served.name = names.name_of(&root.path, &found.id).map(|name| name.text);
        }
    }
}
