//! What a block keeps across restarts.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::waits::HookWait;
use crate::conversation::titles::Titles;
use crate::platform::Process;
use crate::providers;
use crate::redact::Redacted;
use crate::sources::{Origin, Spec};
use crate::store::{OpenedBy, Store};

/// How many of a host's block's earlier transcripts are remembered.
const EARLIER_KEPT: usize = 16;

/// A block's row in `state.db`, so its JSON only ever gains fields.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub spec: Spec,
    pub titles: Titles,
    /// What a host's block was before it was pointed at other transcripts, newest first.
    pub earlier: Vec<Spec>,
    /// The keys of the subagents that hidden turns started.
    pub hidden_subagents: Vec<String>,
    #[serde(flatten)]
    pub life: SavedLife,
    pub hook_wait: Option<HookWait>,
    /// The size of the model's context, for a CLI that tells only its hooks.
    pub context_window: Option<u64>,
    /// The session that its transcript names, by which `memory forget` finds the row.
    pub session: Option<String>,
    /// How many turns had been withheld when its titles and names were made.
    pub withheld_turns: u64,
}

/// What nothing else would tell a restarted sidecar about whether the block goes on, or is done.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedLife {
    /// When a host opened it, or a hook first spoke of it.
    #[serde(rename = "opened")]
    pub opened_at: Option<Timestamp>,
    /// The process that a hook named.
    #[serde(rename = "hooked")]
    pub hooked_process: Option<Process>,
    /// The process that a registry named, or that had its transcript open.
    #[serde(rename = "registered")]
    pub registered_process: Option<Process>,
    /// When its process was found gone.
    #[serde(rename = "died")]
    pub died_at: Option<Timestamp>,
    /// Its host has closed it.
    #[serde(rename = "closed")]
    pub is_closed: bool,
    /// The conversation's `said` offset, while it has finished and nobody has looked at it.
    #[serde(rename = "unseen")]
    pub unseen_offset: Option<u64>,
}

/// All that the store has of a block.
pub struct Loaded {
    pub saved: Saved,
    /// The names that a model gave to its subagents and dispatches.
    pub subagent_names: HashMap<String, Redacted>,
}

impl Saved {
    /// Takes up what was saved for a block, under the spec that it has now.
    pub fn load(spec: Spec, store: &Store, now: Timestamp) -> Result<Loaded> {
        let mut saved: Self = store.saved_block(&spec.id)?.unwrap_or_default();
        let subagent_names = store.subagent_names(&spec.id)?;
        saved.respecify(spec);
        if saved.life.hooked_process.is_some_and(|process| !process.is_alive()) {
            saved.life.hooked_process = None;
            saved.life.died_at = Some(now);
        }
        // If the process still has the session, its registry is about to say so.
        let has_registry = saved
            .spec
            .provider
            .as_deref()
            .and_then(providers::named)
            .is_some_and(|provider| provider.registry().is_some());
        if saved
            .life
            .registered_process
            .take_if(|process| has_registry || !process.is_alive())
            .is_some()
        {
            saved.life.died_at = Some(now);
        }
        Ok(Loaded { saved, subagent_names })
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        let spec = &self.spec;
        let opened_by =
            if spec.origin == Origin::Host { OpenedBy::Host } else { OpenedBy::Discovery };
        store.save_block(&spec.id, opened_by, self)
    }

    pub fn respecify(&mut self, spec: Spec) {
        let earlier = std::mem::take(&mut self.spec);
        // A mirrored block's source always gives the whole spec.
        let carries_over = !matches!(spec.origin, Origin::Mirrored(_))
            && !self.life.is_closed
            && (spec.origin == earlier.origin || earlier.is_discovered());
        self.spec = if carries_over { spec.over(earlier.clone()) } else { spec };
        // Only a host closes its blocks. A discovered session whose file moved is still the same conversation.
        if self.spec.origin != Origin::Host {
            self.life.is_closed = false;
        } else if earlier.transcript.is_some() && earlier.transcript != self.spec.transcript {
            self.titles.start_over();
            self.context_window = None;
            self.earlier.insert(0, Spec { env: None, ..earlier });
            self.earlier.truncate(EARLIER_KEPT);
        }
    }
}
