//! One wait for a lock: its pauses, its deadline, and telling others what it is for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use super::holder::describe_lock;

/// Longer than an ordinary write holds a lock.
const BRIEF_WAIT: Duration = Duration::from_millis(100);
/// A wait is told to the user once it has lasted this long.
const LONG_WAIT: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// SQLite does not say when a wait ends, so one that has not paused for this long is over.
const OVER_AFTER: Duration = Duration::from_millis(200);

/// The locks that this process waits for, or lately did.
static WAITS: Mutex<BTreeMap<PathBuf, NotedWait>> = Mutex::new(BTreeMap::new());
static ANNOUNCE: OnceLock<fn(&str)> = OnceLock::new();
static IS_EXITING: AtomicBool = AtomicBool::new(false);

struct NotedWait {
    began_at: Instant,
    paused_at: Instant,
}

impl NotedWait {
    fn has_lasted(&self, duration: Duration) -> bool {
        self.paused_at.elapsed() < OVER_AFTER && self.paused_at - self.began_at >= duration
    }
}

#[derive(Debug, thiserror::Error)]
#[error("gave up waiting for {lock}")]
pub struct StillLocked {
    lock: String,
}

impl StillLocked {
    pub fn at(path: &Path) -> Self {
        Self { lock: describe_lock(path) }
    }
}

pub struct Wait {
    began_at: Instant,
    longest: Duration,
    is_announced: bool,
}

impl Wait {
    pub fn at_most(longest: Duration) -> Self {
        Self { began_at: Instant::now(), longest, is_announced: false }
    }

    /// Sleeps until it is time to try again. False if it is time to give up.
    pub fn pause(&self) -> bool {
        let waited = self.began_at.elapsed();
        if waited >= self.longest || IS_EXITING.load(Ordering::Relaxed) {
            return false;
        }
        std::thread::sleep((waited / 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        true
    }

    /// The same, for a lock on `path` that another process may hold. The wait is made known.
    pub fn pause_for(&mut self, path: &Path) -> bool {
        note_wait(path, self.began_at);
        if let Some(announce) = ANNOUNCE.get()
            && !self.is_announced
            && self.began_at.elapsed() >= LONG_WAIT
        {
            self.is_announced = true;
            let seconds = self.longest.as_secs();
            announce(&format!("Waiting up to {seconds} s for {}.", describe_lock(path)));
        }
        self.pause()
    }
}

fn noted_waits() -> MutexGuard<'static, BTreeMap<PathBuf, NotedWait>> {
    WAITS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Of several waits for one lock, the oldest counts.
fn note_wait(path: &Path, began_at: Instant) {
    let mut waits = noted_waits();
    waits.retain(|_, wait| wait.paused_at.elapsed() < OVER_AFTER);
    if waits.get(path).is_none_or(|other| began_at <= other.began_at) {
        waits.insert(path.to_owned(), NotedWait { began_at, paused_at: Instant::now() });
    }
}

/// Has each long wait of this process told to `announce`, once.
pub fn announce_with(announce: fn(&str)) {
    let _ = ANNOUNCE.set(announce);
}

/// Ends every wait of this process, now and later, so that none keeps it from exiting.
pub fn give_up_all() {
    IS_EXITING.store(true, Ordering::Relaxed);
}

/// Whether this process is waiting for the lock on `path`, and for longer than is usual.
pub fn is_held_up_by(path: &Path) -> bool {
    noted_waits().get(path).is_some_and(|wait| wait.has_lasted(BRIEF_WAIT))
}

pub struct LongWait {
    pub path: PathBuf,
    /// Names the lock and its holder, and says what to do.
    pub description: String,
}

/// What this process has been waiting for so long that the user should know.
pub fn long_waits() -> Vec<LongWait> {
    let paths: Vec<PathBuf> = noted_waits()
        .iter()
        .filter(|(_, wait)| wait.has_lasted(LONG_WAIT))
        .map(|(path, _)| path.clone())
        .collect();
    paths.into_iter().map(|path| LongWait { description: describe_lock(&path), path }).collect()
}
