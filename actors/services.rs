//! What every actor may use. It holds no actor's address.

use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;

use jiff::Timestamp;

use super::block_rows::BlockRows;
use super::health::{Area, Health};
use super::lanes::Lane;
use crate::home::{self, Home};
use crate::memory::Memory;
use crate::policy::Policy;
use crate::protocol::Problem;
use crate::settings::InForce;
use crate::store::Store;
use crate::{clock, disk};

pub struct Services {
    pub home: Home,
    pub started_at: Timestamp,
    /// Machines compare it, to find that a command leads back to where it was run.
    pub instance: String,
    pub health: Health,
    pub block_rows: Rc<BlockRows>,
    store: Arc<Store>,
    policy: InForce<Policy>,
    state_lane: Lane,
    memory_lane: Lane,
    writing_lane: Lane,
}

impl Services {
    pub fn new(home: Home, store: Store, policy: InForce<Policy>) -> Self {
        let store = Arc::new(store);
        let state_lane = Lane::for_states();
        let writing_lane = Lane::for_writing();
        let rows = BlockRows::new(Arc::clone(&store), state_lane.clone(), writing_lane.clone());
        Self {
            home,
            started_at: clock::now(),
            instance: format!("{:016x}", RandomState::new().hash_one(std::process::id())),
            health: Health::new(policy.clone()),
            block_rows: Rc::new(rows),
            store,
            policy,
            state_lane,
            memory_lane: Lane::for_memory(),
            writing_lane,
        }
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.get()
    }

    /// Runs disk or process work off the actors' thread. States depend on these threads, so the work
    /// should wait for no lock. A panic there is the caller's own.
    pub fn on_disk<T, Work>(&self, work: Work) -> impl Future<Output = T> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&Store, &Policy) -> T + Send + 'static,
    {
        self.in_lane(&self.state_lane, work)
    }

    /// The same, for work that writes to `state.db`, and so may wait for another process.
    pub fn writing<T, Work>(&self, work: Work) -> impl Future<Output = T> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&Store, &Policy) -> T + Send + 'static,
    {
        self.in_lane(&self.writing_lane, work)
    }

    /// The same, for work on the memory folder, which may wait for any lock.
    pub fn in_memory<T, Work>(&self, work: Work) -> impl Future<Output = T> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&Memory, &Store, &Policy) -> T + Send + 'static,
    {
        let home = self.home.clone();
        self.in_lane(&self.memory_lane, move |store, policy| {
            work(&Memory::new(&home, &policy.redactor), store, policy)
        })
    }

    fn in_lane<T, Work>(&self, lane: &Lane, work: Work) -> impl Future<Output = T> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&Store, &Policy) -> T + Send + 'static,
    {
        let store = Arc::clone(&self.store);
        let policy = self.policy.clone();
        // The policy is taken when the work begins, which may be long after it was asked for.
        lane.clone().run(move || work(&store, &policy.get()))
    }

    /// The locks that are being waited for, and whatever else keeps things from being saved.
    pub fn hold_ups(&self) -> Vec<Problem> {
        let policy = self.policy();
        let redacted = |message: &str| String::from(policy.redactor.redact(message));
        let mut problems = Vec::new();
        for wait in disk::waiting::long_waits() {
            let lock = redacted(&wait.description);
            problems.push(if wait.path == self.home.state_db() {
                Area::Store.problem(format!("saving and recording are held up by {lock}"))
            } else {
                Area::Memory.problem(format!("recording is held up by {lock}"))
            });
        }
        if !self.store.is_still_on_disk() {
            problems.push(Area::Store.problem(format!(
                "{} was deleted or moved, so nothing more is saved in it; run `panewise stop`, then `panewise start`",
                home::shown(&self.home.state_db())
            )));
        }
        for message in self.block_rows.problems() {
            problems.push(Area::Store.problem(redacted(&message)));
        }
        problems
    }
}
