//! Shares out the threads for blocking work, so that one kind of it cannot take those of another.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinError;

/// More would leave the heap in more pieces, and make nothing quicker.
const STATE_THREADS: usize = 4;
const MEMORY_THREADS: usize = 4;
/// SQLite takes one write at a time.
const WRITING_THREADS: usize = 1;
/// For state work that is overdue, as on a file system that hangs.
const SPARE_THREADS: usize = 32;
/// Threads are started only when they are needed, and end when they are idle.
pub const MOST_THREADS: usize = STATE_THREADS + MEMORY_THREADS + WRITING_THREADS + SPARE_THREADS;
const OVERDUE_AFTER: Duration = Duration::from_secs(2);

/// Work waits here in order, without a thread, until one of the lane's places is free.
#[derive(Clone)]
pub struct Lane {
    places: Arc<Semaphore>,
    when_overdue: WhenOverdue,
}

#[derive(Clone, Copy, PartialEq)]
enum WhenOverdue {
    /// The work that comes next would only wait for the same lock.
    KeepsPlace,
    /// The work that comes next is on other files, which may be well.
    MakesRoom,
}

impl Lane {
    pub fn for_states() -> Self {
        Self::new(STATE_THREADS, WhenOverdue::MakesRoom)
    }

    pub fn for_memory() -> Self {
        Self::new(MEMORY_THREADS, WhenOverdue::KeepsPlace)
    }

    pub fn for_writing() -> Self {
        Self::new(WRITING_THREADS, WhenOverdue::KeepsPlace)
    }

    fn new(places: usize, when_overdue: WhenOverdue) -> Self {
        Self { places: Arc::new(Semaphore::new(places)), when_overdue }
    }

    /// A panic in `work` is the caller's own.
    pub async fn run<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> T {
        // The semaphore is never closed, so there is always a place.
        let place = self.places.acquire_owned().await.ok();
        let span = tracing::Span::current();
        let work = move || span.in_scope(work);
        let finished = match self.when_overdue {
            WhenOverdue::KeepsPlace => run_in_place(place, work).await,
            WhenOverdue::MakesRoom => run_and_make_room(place, work).await,
        };
        match finished {
            Ok(result) => result,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and is about to drop the caller.
            Err(_) => std::future::pending().await,
        }
    }
}

/// The thread holds the place, since it runs on even if its caller has given up.
async fn run_in_place<T: Send + 'static>(
    place: Option<OwnedSemaphorePermit>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    let running = tokio::task::spawn_blocking(move || {
        let _place = place;
        work()
    });
    running.await
}

async fn run_and_make_room<T: Send + 'static>(
    place: Option<OwnedSemaphorePermit>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    let mut running = tokio::task::spawn_blocking(work);
    if let Ok(finished) = tokio::time::timeout(OVERDUE_AFTER, &mut running).await {
        return finished;
    }
    drop(place);
    running.await
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use futures_util::future::join_all;

    use super::*;

    #[test]
    fn state_work_goes_on_when_all_of_its_threads_hang() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let lane = Lane::for_states();
        // None returns until one more than the lane has places for has begun.
        let all_begun = Arc::new(Barrier::new(STATE_THREADS + 1));
        let hanging = (0..=STATE_THREADS).map(|_| {
            let all_begun = Arc::clone(&all_begun);
            lane.clone().run(move || all_begun.wait())
        });
        assert_eq!(runtime.block_on(join_all(hanging)).len(), STATE_THREADS + 1);
    }
}
