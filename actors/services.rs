//! What every actor may use. It holds no actor's address.

use std::sync::Arc;

use jiff::Timestamp;

use super::health::Health;
use crate::clock;
use crate::home::Home;
use crate::memory::Memory;
use crate::policy::Policy;
use crate::settings::InForce;
use crate::store::Store;

pub struct Services {
    pub home: Home,
    pub started_at: Timestamp,
    pub health: Health,
    store: Arc<Store>,
    policy: InForce<Policy>,
}

impl Services {
    pub fn new(home: Home, store: Store, policy: InForce<Policy>) -> Self {
        let health = Health::new(policy.clone());
        Self { home, started_at: clock::now(), health, store: Arc::new(store), policy }
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.policy.get()
    }

    /// Runs disk, SQLite or process work off the actors' thread. A panic there is the caller's own.
    pub fn on_disk<T, Work>(&self, work: Work) -> impl Future<Output = T> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&Store, &Policy) -> T + Send + 'static,
    {
        let store = Arc::clone(&self.store);
        let policy = self.policy();
        off_thread(move || work(&store, &policy))
    }

    /// The same, for work on the memory folder.
    pub fn in_memory<T, Work>(&self, work: Work) -> impl Future<Output = T> + use<T, Work>
    where
        T: Send + 'static,
        Work: FnOnce(&Memory, &Store, &Policy) -> T + Send + 'static,
    {
        let home = self.home.clone();
        self.on_disk(move |store, policy| {
            work(&Memory::new(&home, &policy.redactor), store, policy)
        })
    }
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    match tokio::task::spawn_blocking(move || span.in_scope(work)).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop the caller.
        Err(_) => std::future::pending().await,
    }
}
