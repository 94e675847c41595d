//! What a block is, and what it keeps across restarts.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::conversation::titles::Titles;
use crate::platform::Process;
use crate::sources::{Origin, Spec};

/// A wait that a hook reported. The hook does not fire again for a restarted sidecar.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HookWait {
    pub reason: crate::protocol::WaitingFor,
    /// Not stored, since it may turn out to be a hidden turn's.
    #[serde(skip)]
    pub asking: Option<String>,
    pub at: Timestamp,
    pub progress: Option<u64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    pub spec: Spec,
    pub titles: Titles,
    /// What a host's block was before it was pointed at other transcripts, newest first.
    pub earlier: Vec<Spec>,
    pub hidden_subagents: Vec<String>,
    pub opened: Option<Timestamp>,
    /// The process that a hook named, which nothing else would tell a restarted sidecar.
    pub hooked: Option<Process>,
    pub hook_wait: Option<HookWait>,
    /// When its process was found gone.
    pub died: Option<Timestamp>,
    /// Its host has closed it.
    pub closed: bool,
}

impl Saved {
    const EARLIER_KEPT: usize = 16;

    pub fn respecify(&mut self, spec: Spec) {
        let earlier = std::mem::take(&mut self.spec);
        let carries_over = !matches!(spec.origin, Origin::Mirrored(_))
            && !self.closed
            && (spec.origin == earlier.origin || earlier.origin == Origin::Discovered);
        self.spec = if carries_over { spec.over(earlier.clone()) } else { spec };
        self.closed &= self.spec.origin == Origin::Host;
        // A discovered session whose file moved is still the same conversation.
        if self.spec.origin == Origin::Host
            && earlier.transcript.is_some()
            && earlier.transcript != self.spec.transcript
        {
            self.titles.start_over();
            self.earlier.insert(0, Spec { env: None, ..earlier });
            self.earlier.truncate(Self::EARLIER_KEPT);
        }
    }
}
