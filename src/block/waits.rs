//! A wait that a hook reported, and when it is over.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::clock;
use crate::conversation::request::RedactedRequest;
use crate::conversation::{EndOfWait, Offsets};
use crate::protocol::WaitingFor;
use crate::redact::Redacted;

/// A record may be written this long after its timestamp.
const LATE_WRITE: Duration = Duration::from_secs(5);

pub struct Wait {
    pub reason: WaitingFor,
    /// The command or question. A reminder has none.
    pub asking: Option<Redacted>,
    pub request: Option<RedactedRequest>,
    /// When the sidecar got the news, which may be long after the wait began.
    pub heard_at: Timestamp,
}

/// What a hook says about waiting.
pub enum WaitChange {
    Begins(Wait),
    Ends,
    Unchanged,
}

/// None of this is stored. After a restart, the transcript says what it can.
#[derive(Clone, Default)]
pub struct Asking {
    pub hooked: Option<HookedRequest>,
    /// The ids of the wait whose hook is waiting, and of the last that was answered.
    pub with_waiting_hook: Option<String>,
    pub answered: Option<String>,
}

#[derive(Clone)]
pub struct HookedRequest {
    pub request: RedactedRequest,
    pub at: Timestamp,
    /// The agent itself has reported a wait since then.
    pub has_shown: bool,
}

impl Asking {
    pub fn take_hooked(&mut self, request: RedactedRequest, at: Timestamp) {
        self.hooked = Some(HookedRequest { request, at, has_shown: false });
    }
}

/// It is stored, since the hook does not fire again for a restarted sidecar.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct HookWait {
    pub reason: WaitingFor,
    /// Not stored, since it may turn out to be a hidden turn's.
    #[serde(skip)]
    asking: Option<Redacted>,
    pub at: Timestamp,
    /// The conversation's [`Offsets::end_of_wait`] when this began.
    #[serde(rename = "progress")]
    end_of_wait_offset: Option<u64>,
}

impl HookWait {
    pub fn new(wait: Wait, at: Timestamp, offsets: &Offsets) -> Self {
        // What was written while the news was on its way has ended this wait, and not an earlier one.
        let came_meanwhile = |end: &EndOfWait| end.at > Some(at) && end.at <= Some(wait.heard_at);
        let earlier_end = offsets.end_of_wait.filter(|end| !came_meanwhile(end));
        let end_of_wait_offset = earlier_end.map(|end| end.offset);
        Self { reason: wait.reason, asking: wait.asking, at, end_of_wait_offset }
    }

    /// No hook says that the user has answered. The transcript moving on does, or a newer word from
    /// the registry, which it gave at `registry_spoke_at`.
    pub fn still_holds(&self, offsets: &Offsets, registry_spoke_at: Option<Timestamp>) -> bool {
        let has_moved_on = offsets.end_of_wait.is_some_and(|end| self.is_ended_by(end));
        !has_moved_on && registry_spoke_at <= Some(self.at)
    }

    fn is_ended_by(&self, end: EndOfWait) -> bool {
        let is_from_before =
            end.at.is_some_and(|at| at < self.at && clock::elapsed(at, self.at) < LATE_WRITE);
        Some(end.offset) != self.end_of_wait_offset && !is_from_before
    }

    /// What the hook said is being asked, unless the transcript has had more to say since, or is in a hidden turn.
    pub fn asking(&self, offsets: &Offsets) -> Option<&Redacted> {
        let is_current = self.end_of_wait_offset == offsets.end_of_wait.map(|end| end.offset);
        if is_current && offsets.hidden_turn.is_none() { self.asking.as_ref() } else { None }
    }
}
