//! Notices writes to transcripts that their agents keep open, where those raise no event.
//!
//! It polls the blocks' transcripts, and the others that agents have open: those of subagents, and
//! of sessions that are new or resumed and have no block yet.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

use super::changes::{ChangeSender, Changes};
use crate::sources::folders::{self, Root};
use crate::transcript::Stat;

const INTERVAL: Duration = Duration::from_secs(1);
/// An agent may open its transcript a moment after the event that gave it away.
const SEARCHES_PER_SIGN: u8 = 2;

#[derive(Default)]
struct Followed {
    transcripts: HashSet<PathBuf>,
    /// Those of the CLIs whose sessions no registry announces.
    roots: Vec<Root>,
    /// Searching the processes is slow, so it is done only after a sign of life in a root.
    searches_due: u8,
}

/// The polling stops when the last clone is dropped.
#[derive(Clone, Default)]
pub struct HeldOpen(Arc<Mutex<Followed>>);

impl HeldOpen {
    pub fn start(changes: ChangeSender) -> io::Result<Self> {
        let held_open = Self::default();
        let followed = Arc::downgrade(&held_open.0);
        thread::Builder::new().name("held open".into()).spawn(move || {
            let mut poller = Poller::default();
            while let Some(paths) = followed.upgrade().map(|shared| poller.poll(&Self(shared))) {
                changes.send(Changes { paths, has_lost_some: false });
                thread::sleep(INTERVAL);
            }
        })?;
        Ok(held_open)
    }

    pub fn follow(&self, transcripts: &[PathBuf], roots: &[Root]) {
        let roots: Vec<Root> =
            roots.iter().filter(|root| root.provider.registry().is_none()).cloned().collect();
        let mut followed = self.lock();
        if roots.iter().any(|root| followed.roots.iter().all(|known| known.path != root.path)) {
            followed.searches_due = SEARCHES_PER_SIGN;
        }
        followed.roots = roots;
        followed.transcripts = transcripts.iter().cloned().collect();
    }

    pub fn note_events(&self, changes: &Changes) {
        let mut followed = self.lock();
        let is_sign_of_life = |path: &PathBuf| {
            !followed.transcripts.contains(path)
                && followed.roots.iter().any(|root| path.starts_with(&root.path))
        };
        if changes.has_lost_some || changes.paths.iter().any(is_sign_of_life) {
            followed.searches_due = SEARCHES_PER_SIGN;
        }
    }

    fn take_due_search(&self) -> Option<Vec<Root>> {
        let mut followed = self.lock();
        followed.searches_due = followed.searches_due.checked_sub(1)?;
        Some(followed.roots.clone())
    }

    /// notify's thread takes this too, so it is never held during disk work.
    fn lock(&self) -> MutexGuard<'_, Followed> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
struct Poller {
    /// What the last search found.
    open_transcripts: HashSet<PathBuf>,
    stats: HashMap<PathBuf, Option<Stat>>,
}

impl Poller {
    /// Returns the files that have changed, and those that are polled for the first time.
    fn poll(&mut self, held_open: &HeldOpen) -> HashSet<PathBuf> {
        if let Some(roots) = held_open.take_due_search() {
            let found = folders::open_transcripts(&roots);
            self.open_transcripts = found.into_iter().map(|open| open.path).collect();
        }
        self.poll_only(&held_open.lock().transcripts);
        let mut changed = HashSet::new();
        for (path, known) in &mut self.stats {
            let stat = Stat::of_path(path);
            if std::mem::replace(known, stat) != stat {
                changed.insert(path.clone());
            }
        }
        changed
    }

    fn poll_only(&mut self, transcripts: &HashSet<PathBuf>) {
        let open = &self.open_transcripts;
        self.stats.retain(|path, _| transcripts.contains(path) || open.contains(path));
        for path in transcripts.iter().chain(open) {
            if !self.stats.contains_key(path) {
                self.stats.insert(path.clone(), None);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::providers;

    #[test]
    fn a_transcript_is_reported_at_first_and_after_each_change_while_it_is_followed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("transcript");
        let held_open = HeldOpen::default();
        let mut poller = Poller::default();
        let mut is_reported = || poller.poll(&held_open).contains(&path);
        held_open.follow(std::slice::from_ref(&path), &[]);
        for content in ["one", "one, two"] {
            std::fs::write(&path, content).unwrap();
            assert_eq!([is_reported(), is_reported()], [true, false]);
        }
        held_open.follow(&[], &[]);
        std::fs::write(&path, "one, two, three").unwrap();
        assert!(!is_reported());
    }

    #[test]
    fn processes_are_searched_only_after_a_sign_of_life_that_no_block_explains() {
        let root_at = |path: &str, registries: usize| {
            let mut all = providers::ALL.iter();
            let provider = all.find(|provider| provider.registry().iter().count() == registries);
            Root { provider: *provider.unwrap(), path: path.into() }
        };
        let roots = [root_at("/plain", 0), root_at("/registered", 1)];
        let held_open = HeldOpen::default();
        let searches_after = |path: &str| {
            held_open.follow(&["/plain/followed".into()], &roots);
            held_open.note_events(&Changes { paths: [path.into()].into(), has_lost_some: false });
            std::iter::from_fn(|| held_open.take_due_search()).count()
        };
        assert_eq!(searches_after("/elsewhere"), 2, "the root is new");
        assert_eq!(searches_after("/elsewhere"), 0);
        assert_eq!(searches_after("/registered/history"), 0);
        assert_eq!(searches_after("/plain/followed"), 0);
        assert_eq!(searches_after("/plain/history"), 2);
    }
}
