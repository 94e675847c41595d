//! What a waiting block asks, and by which way an answer could reach its agent.

use std::time::Duration;

use jiff::Timestamp;

use super::tracker::Tracker;
use crate::protocol::{Ending, Request, State, Wait, WaitKind, WaitingFor};
use crate::providers::registry::Activity;
use crate::{clock, providers, text};

const WAIT_ID_DIGITS: usize = 12;
/// A dialog shows within this time of its hook.
const TIME_TO_SHOW: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channel {
    /// The agent's hook is waiting beside the dialog.
    Hook,
    Daemon,
    /// A key, once the pane has been found to show this very dialog.
    Key,
}

impl Tracker {
    /// A request must not pass for the next wait's, which may come with no hook.
    pub(super) fn drop_past_request(&mut self, now: Timestamp) {
        let is_waiting = self.state() == State::Waiting
            && self.machine.status.waiting_for != Some(WaitingFor::Dialog);
        let began_at = self
            .machine
            .since
            .unwrap_or(now)
            .max(self.liveness.activity_since().unwrap_or_default());
        let is_asked_in_words = self.is_asking_in_words();
        let is_shown = is_waiting && matches!(self.liveness.activity(), Some(Activity::Waiting(_)));
        self.asking.hooked.take_if(|hooked| {
            hooked.has_shown |= is_shown;
            is_asked_in_words
                || (hooked.has_shown && !is_waiting)
                || clock::elapsed(hooked.at, if is_waiting { began_at } else { now }) > TIME_TO_SHOW
        });
    }

    /// Its turn is over, and the last message ends in a question.
    pub fn is_asking_in_words(&self) -> bool {
        self.machine.status.waiting_for == Some(WaitingFor::Question)
            && self.conversation().ending() == Some(Ending::AssistantAsked)
            && !self.is_turn_open()
    }

    /// Whether the dialog of the hook that ran at `at` is known to be on the screen.
    pub fn shows_dialog_of_hook(&self, at: Timestamp) -> bool {
        matches!(self.liveness.activity(), Some(Activity::Waiting(_)))
            && self.asking.hooked.as_ref().is_some_and(|hooked| hooked.at == at)
            && !self.provenance().is_headless()
    }

    /// What it asks, and a key that is this occasion's alone.
    fn request(&self) -> Option<(String, &Request)> {
        let conversation = self.conversation();
        let is_private = conversation.withheld.since.is_some()
            || conversation.offsets.hidden_turn.is_some()
            || self.reading.is_holding_back;
        if is_private || self.machine.status.waiting_for? == WaitingFor::Dialog {
            return None;
        }
        if let Some(hooked) = &self.asking.hooked {
            return Some((hooked.at.to_string(), hooked.request.get()));
        }
        let (call, request) = conversation.open_calls.pending_request()?;
        Some((call.to_owned(), request.get()))
    }

    pub fn pending_request(&self) -> Option<&Request> {
        self.request().map(|(_, request)| request)
    }

    /// `answerable` leaves aside whether the settings allow answers.
    pub fn wait(&self) -> Option<Wait> {
        let reason = self.machine.status.waiting_for?;
        let id_of = |key: &str| text::hash(format!("{}\n{key}", self.spec().id), WAIT_ID_DIGITS);
        let Some((key, request)) = self.request() else {
            let kind = match reason {
                WaitingFor::Permission => WaitKind::Permission,
                WaitingFor::Question => WaitKind::Question,
                _ => WaitKind::Dialog,
            };
            let id = id_of(&self.machine.since.unwrap_or_default().to_string());
            return Some(Wait {
                id,
                kind,
                detail: self.gist_of_wait().map(ToString::to_string),
                ..Wait::default()
            });
        };
        let id = id_of(&key);
        Some(Wait {
            answerable: self.channel(&id).is_some(),
            id,
            kind: request.kind,
            tool: request.tool.clone(),
            detail: Some(request.detail.clone()),
            questions: request.questions.clone(),
        })
    }

    /// The agent's own way comes first, since it needs no pane.
    pub fn channel(&self, wait: &str) -> Option<Channel> {
        let request = self.pending_request()?;
        let provider = providers::named(self.provider()?)?;
        let is_asked_by_daemon =
            self.has_daemon() && matches!(self.liveness.activity(), Some(Activity::Waiting(_)));
        let has_key = request.kind == WaitKind::Permission
            && request.subject.is_some()
            && provider.approval_keys().is_some()
            && self.place.is_some();
        if request.is_obscured || self.asking.answered.as_deref() == Some(wait) {
            None
        } else if self.asking.with_waiting_hook.as_deref() == Some(wait) {
            Some(Channel::Hook)
        } else if is_asked_by_daemon {
            Some(Channel::Daemon)
        } else if has_key {
            Some(Channel::Key)
        } else {
            None
        }
    }

    /// Whether a daemon that panewise follows runs the session.
    pub fn has_daemon(&self) -> bool {
        let provider = self.provider().and_then(providers::named);
        self.liveness.is_served()
            && self.liveness.activity().is_some()
            && provider.is_some_and(|provider| provider.daemon().is_some())
    }
}
