//! Callers who wait for an actor to finish a piece of work.

use tokio::sync::oneshot;

#[derive(Default)]
pub struct Waiters(Vec<oneshot::Sender<()>>);

impl Waiters {
    /// The receiver fails if the actor stops or restarts first.
    pub fn add(&mut self) -> oneshot::Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        self.0.push(sender);
        receiver
    }

    pub fn append(&mut self, mut others: Self) {
        self.0.append(&mut others.0);
    }

    pub fn wake(&mut self) {
        for waiter in self.0.drain(..) {
            // One that has given up is no error.
            let _ = waiter.send(());
        }
    }
}
