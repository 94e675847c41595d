//! A block's state machine. It has no clock: the time is always given.

use std::time::Duration;

use jiff::Timestamp;

use crate::conversation::Conversation;
use crate::conversation::phase::Phase;
use crate::protocol::{Ending, State, WaitingFor};
use crate::providers::registry::Activity;
use crate::transcript::Finality;

/// A registry's idle flickers between chained turns, so it counts only once it has lasted this long.
pub const IDLE_SETTLES: Duration = Duration::from_millis(500);
/// A turn whose last text may not be its end is over after this much quiet.
const QUIET_ENDS_TURN: Duration = Duration::from_secs(2);
/// A CLI that is trying again writes something at least this often.
const QUIET_ENDS_RETRIES: Duration = Duration::from_secs(3 * 60);
/// When its work in the background ends, an agent that will go on does so within this time.
const TIME_TO_WAKE: Duration = Duration::from_secs(2);

/// All that the state follows from.
pub struct Evidence<'a> {
    pub conversation: &'a Conversation,
    pub has_ended: bool,
    pub registry_activity: Option<Activity>,
    pub registry_since: Option<Timestamp>,
    pub hook_wait: Option<WaitingFor>,
    /// The wait that its pane shows.
    pub shown_wait: Option<WaitingFor>,
    /// When the transcript last changed.
    pub written_at: Option<Timestamp>,
    /// There are records that have not been read, so quiet means nothing.
    pub is_holding_back: bool,
    /// The agent will go on when something in the background ends.
    pub awaits_background: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Status {
    pub state: State,
    pub waiting_for: Option<WaitingFor>,
}

#[derive(Clone, Default)]
pub struct StateMachine {
    pub status: Status,
    /// When the status began; `None` before it was first worked out.
    pub since: Option<Timestamp>,
    /// It has finished, and nobody has looked at it since.
    pub is_unseen: bool,
    /// The conversation's `moved` offset when a turn was closed that its transcript leaves open.
    closed_turn_offset: Option<u64>,
    /// Its `said` offset when a finished turn was last taken.
    taken_turn_offset: Option<u64>,
    /// Its `said` offset when the block was last idle.
    idle_offset: Option<u64>,
    /// Its `said` offset if it was unseen before a restart, until it is found idle there or has moved on.
    restored_unseen_offset: Option<u64>,
    pause: Option<Pause>,
}

/// A turn is over, but its work goes on in the background or has only just ended.
#[derive(Clone, Copy)]
struct Pause {
    said_offset: Option<u64>,
    work_ended_at: Option<Timestamp>,
}

impl StateMachine {
    pub fn is_turn_open(&self, conversation: &Conversation) -> bool {
        conversation.phase.is_open() && self.closed_turn_offset != conversation.offsets.moved
    }

    /// The turn stays closed until the conversation moves again.
    pub fn close_turn(&mut self, conversation: &Conversation) {
        self.closed_turn_offset = conversation.offsets.moved;
    }

    /// For a transcript that was read afresh, whose offsets may mean something else.
    pub fn forget_closed_turn(&mut self) {
        self.closed_turn_offset = None;
    }

    pub fn forget_taken_turn(&mut self) {
        self.taken_turn_offset = None;
    }

    /// Where the conversation stood when it finished, if nobody has looked at it since.
    pub fn unseen_offset(&self) -> Option<u64> {
        if self.is_unseen { self.idle_offset } else { self.restored_unseen_offset }
    }

    pub fn restore_unseen(&mut self, offset: Option<u64>) {
        self.restored_unseen_offset = offset;
    }

    pub fn mark_seen(&mut self) {
        self.is_unseen = false;
        self.restored_unseen_offset = None;
    }

    /// True once each time that a turn is over.
    pub fn take_finished_turn(&mut self, conversation: &Conversation) -> bool {
        let said = conversation.offsets.said;
        if said.is_none() || said == self.taken_turn_offset || self.is_turn_open(conversation) {
            return false;
        }
        self.taken_turn_offset = said;
        true
    }

    /// Brings the state up to `now`. Returns how soon to call again even if nothing happens.
    pub fn settle(&mut self, evidence: &Evidence, now: Timestamp) -> Option<Duration> {
        let conversation = evidence.conversation;
        let time_left = self.time_until_turn_ends(evidence, now);
        if evidence.has_ended || time_left == Some(Duration::ZERO) {
            self.close_turn(conversation);
        }
        let status = self.decide(evidence);
        let is_first_look = self.since.is_none();
        // A quick turn may begin and end within one read, so it is known by its words and not by a change of state.
        let pause_left = self.follow_pause(evidence, now);
        let has_finished = !is_first_look
            && self.pause.is_none()
            && status.state == State::Idle
            && self.idle_offset != conversation.offsets.said
            && conversation.ending() == Some(Ending::Statement);

        if is_first_look {
            let began_at =
                evidence.registry_since.or(conversation.last_activity).or(evidence.written_at);
            self.since = Some(began_at.map_or(now, |at| at.min(now)));
        } else if has_finished || status != self.status {
            self.since = Some(now);
        }
        let said = conversation.offsets.said;
        self.restored_unseen_offset.take_if(|offset| Some(*offset) < said);
        if status.state == State::Idle && self.pause.is_none() {
            self.idle_offset = said;
            let restored = self.restored_unseen_offset.take_if(|offset| Some(*offset) == said);
            self.is_unseen |= has_finished || restored.is_some();
        } else {
            self.is_unseen = false;
        }
        self.status = status;
        time_left.filter(|left| !left.is_zero()).or(pause_left)
    }

    /// Returns how much longer the agent is given to go on, once its work in the background has ended.
    fn follow_pause(&mut self, evidence: &Evidence, now: Timestamp) -> Option<Duration> {
        let said_offset = evidence.conversation.offsets.said;
        if evidence.awaits_background && said_offset != self.idle_offset {
            self.pause = Some(Pause { said_offset, work_ended_at: None });
            return None;
        }
        let mut pause = self.pause.take().filter(|pause| pause.said_offset == said_offset)?;
        let waited = now.duration_since(*pause.work_ended_at.get_or_insert(now)).unsigned_abs();
        if waited >= TIME_TO_WAKE {
            return None;
        }
        self.pause = Some(pause);
        Some(TIME_TO_WAKE.saturating_sub(waited))
    }

    /// The first state that fits wins.
    fn decide(&self, evidence: &Evidence) -> Status {
        let plain = |state| Status { state, waiting_for: None };
        let waiting = |reason| Status { state: State::Waiting, waiting_for: Some(reason) };
        if evidence.has_ended {
            return plain(State::Ended);
        }
        if let Some(Activity::Waiting(reason)) = evidence.registry_activity {
            return waiting(reason);
        }
        if let Some(reason) = evidence.hook_wait {
            return waiting(reason);
        }
        let ending = evidence.conversation.ending();
        if ending == Some(Ending::AskedUser) {
            return waiting(WaitingFor::Question);
        }
        if let Some(reason) = evidence.shown_wait {
            return waiting(reason);
        }
        if self.is_turn_open(evidence.conversation) {
            if evidence.conversation.open_calls.awaits_approval() {
                return waiting(WaitingFor::Permission);
            }
            return plain(State::Working);
        }
        match ending {
            Some(Ending::Failed) => plain(State::Failed),
            Some(Ending::AssistantAsked) => waiting(WaitingFor::Question),
            _ => plain(State::Idle),
        }
    }

    /// `None` if no turn is open, or no amount of quiet would end it.
    fn time_until_turn_ends(&self, evidence: &Evidence, now: Timestamp) -> Option<Duration> {
        if !self.is_turn_open(evidence.conversation) || evidence.is_holding_back {
            return None;
        }
        let mut quiet_since = evidence.written_at;
        if evidence.registry_activity.is_some_and(Activity::is_between_turns) {
            quiet_since = quiet_since.max(evidence.registry_since);
        }
        // A time far in the future, after the clock was set back, must not keep a turn open.
        let quiet =
            quiet_since.map_or(Duration::ZERO, |since| now.duration_since(since).unsigned_abs());
        Some(quiet_that_ends_turn(evidence)?.saturating_sub(quiet))
    }
}

fn quiet_that_ends_turn(evidence: &Evidence) -> Option<Duration> {
    let conversation = evidence.conversation;
    let last_text = match conversation.phase {
        Phase::Resting(finality) if conversation.open_calls.is_empty() => Some(finality),
        _ => None,
    };
    match (last_text, evidence.registry_activity) {
        (Some(Finality::Final), None | Some(Activity::Idle | Activity::Shell)) => {
            Some(Duration::ZERO)
        }
        (_, Some(Activity::Idle | Activity::Shell)) => Some(IDLE_SETTLES),
        // While the CLI is busy, a Stop hook may be about to make the agent go on.
        (Some(Finality::Final), _) | (Some(_), None) => Some(QUIET_ENDS_TURN),
        _ if conversation.phase == Phase::Retrying => Some(QUIET_ENDS_RETRIES),
        _ => None,
    }
}
