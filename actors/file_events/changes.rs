//! Carries changed paths to the actors' thread, from threads that must never wait.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};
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

pub fn channel() -> (ChangeSender, ChangeReceiver) {
    let (sender, receiver) = bounded(MOST_WAITING_PATHS);
    let alarm = Arc::new(Alarm::default());
    (
        ChangeSender { paths: sender, alarm: Arc::clone(&alarm) },
        ChangeReceiver { paths: receiver, alarm },
    )
}

#[derive(Clone)]
pub struct ChangeSender {
    paths: Sender<PathBuf>,
    alarm: Arc<Alarm>,
}

impl ChangeSender {
    pub fn send(&self, changes: Changes) {
        let is_empty = changes.paths.is_empty() && !changes.has_lost_some;
        if is_empty || fault::is_on(&fault::LOSES_FILE_EVENTS) {
            return;
        }
        let all_fit = changes.paths.into_iter().all(|path| self.paths.try_send(path).is_ok());
        if changes.has_lost_some || !all_fit {
            self.alarm.has_lost_events.store(true, Ordering::Relaxed);
        }
        self.alarm.wake.notify_one();
    }
}

#[derive(Clone)]
pub struct ChangeReceiver {
    paths: Receiver<PathBuf>,
    alarm: Arc<Alarm>,
}

impl ChangeReceiver {
    pub async fn next(&self) -> Changes {
        self.until_there_are_some().await;
        self.take_waiting()
    }

    pub async fn until_there_are_some(&self) {
        self.alarm.wake.notified().await;
    }

    /// Blocks the thread. `None` if no path has changed by the deadline.
    pub fn next_path_by(&self, deadline: Instant) -> Option<PathBuf> {
        self.paths.recv_deadline(deadline).ok()
    }

    pub fn take_waiting(&self) -> Changes {
        Changes {
            paths: self.paths.try_iter().take(MOST_WAITING_PATHS).collect(),
            has_lost_some: self.alarm.has_lost_events.swap(false, Ordering::Relaxed),
        }
    }
}
