//! The actors: state, messages and timers. What they decide is in the layers below.

/// Declares a message and what answers it.
macro_rules! message {
    ($(#[$doc:meta])* $name:ident $(($($field:ty),*))? $(-> $result:ty)?) => {
        $(#[$doc])*
        pub struct $name$(($(pub $field),*))?;

        impl actix::Message for $name {
            type Result = message!(@or_unit $($result)?);
        }
    };
    (@or_unit) => { () };
    (@or_unit $result:ty) => { $result };
}

pub mod activity_sweep;
pub mod admission;
pub mod block_watcher;
pub mod blocks;
pub mod file_events;
mod health;
pub mod history_memo;
mod hub;
pub mod publisher;
pub mod reinjection_registry;
pub mod restart;
mod scout;
pub mod scribe;
pub mod subagent_naming;
pub mod supervisor;
pub mod tasks;

pub use hub::Hub;

/// Runs disk, SQLite or process work off the actors' thread. A panic there is the caller's own.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let span = tracing::Span::current();
    match tokio::task::spawn_blocking(move || span.in_scope(work)).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop the caller.
        Err(_) => std::future::pending().await,
    }
}

/// Tells those who wait that they can go on. One that has given up is no error.
fn wake(waiters: impl IntoIterator<Item = tokio::sync::oneshot::Sender<()>>) {
    waiters.into_iter().for_each(|waiter| waiter.send(()).unwrap_or_default());
}
