//! Loads and saves blocks' rows in `state.db`, so that no watcher waits for a write.
//!
//! A row is kept here until it is on disk, which may be after its watcher has stopped.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::mem::take;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::sync::{Notify, oneshot};
use tokio::time::timeout;

use super::lanes::Lane;
use super::waiters::Waiters;
use crate::block::{Loaded, Saved};
use crate::clock;
use crate::disk::waiting::StillLocked;
use crate::sources::Spec;
use crate::store::Store;

/// How soon a load or a save that failed is tried again.
pub const RETRY_AFTER: Duration = Duration::from_secs(2);
/// How often somebody who waits for a save looks whether the database is locked.
const LOCK_CHECK_INTERVAL: Duration = Duration::from_millis(25);

pub struct BlockRows {
    store: Arc<Store>,
    reading: Lane,
    writing: Lane,
    queue: RefCell<Queue>,
    /// Cuts short the pause before a retry.
    hurry: Notify,
    /// Why each of these blocks' rows could not be loaded.
    load_failures: RefCell<BTreeMap<String, String>>,
}

#[derive(Default)]
struct Queue {
    /// The newest row of each block, by its id.
    unsaved: HashMap<String, Arc<Saved>>,
    /// They wait for the end of the next round of saves.
    waiters: Waiters,
    is_saving: bool,
    /// What went wrong in the last round.
    failure: Option<anyhow::Error>,
}

/// One try at saving every row that was waiting.
#[derive(Default)]
struct Round {
    saved: Vec<Arc<Saved>>,
    failure: Option<anyhow::Error>,
}

impl BlockRows {
    pub fn new(store: Arc<Store>, reading: Lane, writing: Lane) -> Self {
        Self {
            store,
            reading,
            writing,
            queue: RefCell::default(),
            hurry: Notify::new(),
            load_failures: RefCell::default(),
        }
    }

    /// `None` if it failed, which is then among the [`Self::problems`].
    pub async fn load(self: Rc<Self>, spec: Spec) -> Option<Loaded> {
        let unsaved = self.queue.borrow().unsaved.get(&spec.id).cloned();
        let id = spec.id.clone();
        let store = Arc::clone(&self.store);
        let load = move || load_newest(spec, unsaved.as_deref(), &store);
        match self.reading.clone().run(load).await {
            Ok(loaded) => {
                self.forget_load_failure(&id);
                Some(loaded)
            }
            Err(error) => {
                let reason = format!("{error:#}");
                if self.load_failures.borrow_mut().insert(id, reason).is_none() {
                    tracing::warn!("cannot load the block: {error:#}");
                }
                None
            }
        }
    }

    pub fn forget_load_failure(&self, id: &str) {
        self.load_failures.borrow_mut().remove(id);
    }

    /// Returns at once. The row is tried until it is saved, or a newer one takes its place.
    pub fn save(self: &Rc<Self>, row: Arc<Saved>) {
        let mut queue = self.queue.borrow_mut();
        queue.unsaved.insert(row.spec.id.clone(), row);
        if !queue.is_saving {
            queue.is_saving = true;
            actix::spawn(Rc::clone(self).save_until_done());
        }
    }

    /// Waits until the block's row has been saved or has failed, but not for a locked database.
    pub async fn wait_unless_locked(&self, id: &str) {
        if !self.queue.borrow().unsaved.contains_key(id) || self.store.is_held_up() {
            return;
        }
        let mut round_ended = self.ask_for_round();
        while timeout(LOCK_CHECK_INTERVAL, &mut round_ended).await.is_err() {
            if self.store.is_held_up() {
                return;
            }
        }
    }

    /// Waits until every row has been tried. It fails if the database stays locked.
    pub async fn flush(&self) -> Result<()> {
        if self.queue.borrow().unsaved.is_empty() {
            return Ok(());
        }
        let _ = self.ask_for_round().await;
        match &self.queue.borrow().failure {
            Some(error) if error.is::<StillLocked>() => bail!("blocks cannot be saved: {error:#}"),
            _ => Ok(()),
        }
    }

    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        if let Some(error) = &self.queue.borrow().failure {
            problems.push(format!("blocks cannot be saved, and are tried again: {error:#}"));
        }
        if let Some((id, reason)) = self.load_failures.borrow().first_key_value() {
            problems.push(format!(
                "block {id} cannot be loaded, so its changes are not saved until it can: {reason}"
            ));
        }
        problems
    }

    fn ask_for_round(&self) -> oneshot::Receiver<()> {
        self.hurry.notify_one();
        self.queue.borrow_mut().waiters.add()
    }

    async fn save_until_done(self: Rc<Self>) {
        while !self.queue.borrow().unsaved.is_empty() {
            let mut waiters = take(&mut self.queue.borrow_mut().waiters);
            let rows: Vec<Arc<Saved>> = self.queue.borrow().unsaved.values().cloned().collect();
            let store = Arc::clone(&self.store);
            let round = self.writing.clone().run(move || save_each(rows, &store)).await;
            let has_failed = round.failure.is_some();
            self.queue.borrow_mut().end_round(round);
            waiters.wake();
            if has_failed {
                let _ = timeout(RETRY_AFTER, self.hurry.notified()).await;
            }
        }
        let mut queue = self.queue.borrow_mut();
        queue.is_saving = false;
        queue.waiters.wake();
    }
}

impl Queue {
    fn end_round(&mut self, round: Round) {
        for row in round.saved {
            if self.unsaved.get(&row.spec.id).is_some_and(|newest| Arc::ptr_eq(newest, &row)) {
                self.unsaved.remove(&row.spec.id);
            }
        }
        if let Some(error) = &round.failure {
            if self.failure.is_none() {
                tracing::warn!("cannot save a block: {error:#}");
            }
            // Those who came during this round have waited out a deadline too.
            if error.is::<StillLocked>() {
                self.waiters.wake();
            }
        }
        self.failure = round.failure;
    }
}

/// A row that an earlier watcher of the block has left unsaved is newer than the stored one.
fn load_newest(spec: Spec, unsaved: Option<&Saved>, store: &Store) -> Result<Loaded> {
    let mut loaded = Saved::load(spec.clone(), store, clock::now())?;
    if let Some(unsaved) = unsaved {
        loaded.saved = unsaved.clone();
        loaded.saved.respecify(spec);
    }
    Ok(loaded)
}

fn save_each(rows: Vec<Arc<Saved>>, store: &Store) -> Round {
    let mut round = Round::default();
    for row in rows {
        match row.save(store) {
            Ok(()) => round.saved.push(row),
            // Each of the others would wait as long.
            Err(error) if error.is::<StillLocked>() => {
                round.failure = Some(error);
                break;
            }
            Err(error) => round.failure = Some(error),
        }
    }
    round
}
