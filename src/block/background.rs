//! What a block's agent has left running, and whether its work is over without that.

use std::time::Duration;

use jiff::Timestamp;

use super::state::IDLE_SETTLES;
use super::tracker::Tracker;
use crate::clock;
use crate::protocol::RunState;
use crate::providers::registry::Activity;

#[derive(Clone, Copy, Default)]
pub struct Background {
    /// How many shell commands, subagents and workflows are running.
    pub count: usize,
    /// How many of those are shell commands.
    pub shell_count: usize,
    /// The agent will go on when one of them ends. Only what the latest prompt led to counts, so
    /// that a server which runs all day does not keep every later turn from finishing.
    pub is_awaited: bool,
    /// One of them ends with no word in the transcript.
    pub needs_polling: bool,
}

impl Tracker {
    pub(super) fn background(&self, stale_after: Duration, now: Timestamp) -> Background {
        let conversation = self.conversation();
        let is_of_latest_prompt = |started_at| Some(started_at) >= conversation.prompted_at;
        let mut background = Background::default();
        for running in conversation.shells.iter() {
            if !self.has_outlived_shell(running.started_at, now) {
                let is_latest = is_of_latest_prompt(running.started_at);
                background.count += 1;
                background.is_awaited |= running.shell.wakes_agent && is_latest;
                background.needs_polling |= running.shell.pid.is_some() && is_latest;
            }
        }
        if self.liveness.activity() == Some(Activity::Shell) {
            background.count = background.count.max(1);
        }
        background.shell_count = background.count;
        for member in conversation.roster.members().filter(|member| member.dispatch.is_none()) {
            if self.run_state(member, stale_after, now) == RunState::Running {
                background.count += 1;
                background.is_awaited |= is_of_latest_prompt(member.first_heard_at);
            }
        }
        background
    }

    /// A shell ends with the process that started it, and a registry says when none is left.
    fn has_outlived_shell(&self, started_at: Timestamp, now: Timestamp) -> bool {
        let has_settled = |since| since > started_at && clock::elapsed(since, now) > IDLE_SETTLES;
        let is_idle = self.liveness.activity() == Some(Activity::Idle)
            && self.liveness.activity_since().is_some_and(has_settled);
        is_idle || self.liveness.began_at.max(self.saved.life.died_at) > Some(started_at)
    }
}
