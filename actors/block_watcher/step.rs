//! The part of a watcher's step that runs off the actors' thread.

use anyhow::Result;

use crate::block::{Follower, ReadResult, Saved, Scope};
use crate::policy::Policy;
use crate::store::Store;
use crate::transcript::Location;

/// It goes to another thread for each step, and comes back with what was read.
#[derive(Default)]
pub struct Stepper {
    follower: Follower,
    /// The transcript in which the store awaits the block's hidden inputs.
    awaited_in: Option<Location>,
}

pub struct StepDone {
    pub stepper: Stepper,
    pub read: Result<ReadResult>,
}

impl Stepper {
    pub fn step(mut self, block: &Saved, scope: Scope, store: &Store, policy: &Policy) -> StepDone {
        let read = self.read(block, scope, store, policy);
        StepDone { stepper: self, read }
    }

    /// A new transcript is not read until the store knows of it, or a hidden input would be shown.
    fn read(
        &mut self,
        block: &Saved,
        scope: Scope,
        store: &Store,
        policy: &Policy,
    ) -> Result<ReadResult> {
        let spec = &block.spec;
        if let Some(transcript) = &spec.transcript
            && self.awaited_in != spec.transcript
        {
            store.await_hidden_inputs_in(&spec.id, &transcript.key())?;
            self.awaited_in = Some(transcript.clone());
        }
        Ok(self.follower.read(block, scope, store, policy))
    }
}
