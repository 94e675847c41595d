//! Gathers events into turns, in bounded memory.

use std::mem;
use std::time::Duration;

use jiff::Timestamp;

use super::Turn;
use super::kept::add_once;
use crate::conversation::identity::{self, Aliases};
use crate::conversation::phase::Phase;
use crate::redact::Redactor;
use crate::transcript::{Context, Event, Kind};

const MOST_FOLDERS: usize = 100;
const MOST_TOUCHED_PATHS: usize = 1000;
/// File names give the time to the millisecond.
const SMALLEST_TIME_STEP: Duration = Duration::from_millis(1);
/// A turn that is dated further than this before the last one follows a change of the clock.
const LARGEST_TIME_SHIFT_MILLIS: i128 = 1000;

/// Takes a transcript's events in order, and holds only the latest turn.
pub struct Turns {
    provider: &'static str,
    redactor: Redactor,
    context: Context,
    phase: Phase,
    latest: Option<Turn>,
    /// The id of the latest turn, which may have ended before the reading began.
    latest_id: Option<String>,
    open_tools: usize,
}

impl Turns {
    /// `previous` is the id of the turn before the first that will be read.
    pub fn new(
        provider: &'static str,
        context: Context,
        previous: Option<String>,
        redactor: &Redactor,
    ) -> Self {
        Self {
            provider,
            redactor: redactor.clone(),
            context,
            phase: Phase::Between,
            latest: None,
            latest_id: previous,
            open_tools: 0,
        }
    }

    /// Returns the turn before, when `event` opens a new one. `written_at` stands in for a missing time.
    pub fn apply(&mut self, event: Event, written_at: Timestamp) -> Option<Turn> {
        let at = event.at.unwrap_or(written_at);
        let opens_turn = self.phase.advance(&event.kind);
        let finished = if opens_turn { self.open(&event, at) } else { None };
        match &event.kind {
            Kind::Context(context) => {
                self.context = context.clone().or(mem::take(&mut self.context));
            }
            Kind::ToolCall(_) => self.open_tools += 1,
            Kind::ToolResult { .. } => self.open_tools = self.open_tools.saturating_sub(1),
            _ => {}
        }
        if self.phase != Phase::Between {
            self.add_to_latest(event, at);
        }
        finished
    }

    fn add_to_latest(&mut self, event: Event, at: Timestamp) {
        let Some(turn) = &mut self.latest else { return };
        turn.aliases.add(&event);
        // Some CLIs show only after the prompt that a script gave it.
        turn.context.headless = self.context.headless;
        if let Kind::ToolCall(call) | Kind::ApprovalAsked(call) = &event.kind {
            for path in call.full_paths(self.context.cwd.as_deref()) {
                add_once(&mut turn.touched_paths, &path, MOST_TOUCHED_PATHS);
            }
        }
        let has_grown = turn.add_event(event.kind, self.context.cwd.as_deref(), &self.redactor);
        if !has_grown {
            return;
        }
        turn.last_record_at = at;
        turn.last_record_offset = event.offset;
        if let Some(folder) = &self.context.cwd {
            add_once(&mut turn.folders, folder, MOST_FOLDERS);
        }
    }

    /// Returns the turn that the new one replaces.
    fn open(&mut self, opener: &Event, at: Timestamp) -> Option<Turn> {
        let id = identity::id_of(self.provider, self.context.session.as_deref(), opener);
        let previous_id = self.latest_id.replace(id.clone());
        let is_notification = matches!(opener.kind, Kind::Notification(_));
        let created = match &self.latest {
            Some(previous) => time_after(previous.created, at),
            None => at,
        };
        self.open_tools = 0;
        self.latest.replace(Turn {
            aliases: Aliases::starting_at(opener, &id),
            id,
            offset: opener.offset,
            continues: if is_notification { previous_id } else { None },
            context: self.context.clone(),
            created,
            ..Turn::default()
        })
    }

    pub fn latest(&self) -> Option<&Turn> {
        self.latest.as_ref()
    }

    /// Whether the transcript itself says that the latest turn is over.
    pub fn is_closed(&self) -> bool {
        !self.phase.is_open()
    }

    /// Whether the latest turn ends in a text and leaves no tool open.
    pub fn is_resting(&self) -> bool {
        matches!(self.phase, Phase::Resting(_)) && self.open_tools == 0
    }
}

/// Files sort by time, so a turn that has the same time as the one before is dated just after it.
fn time_after(previous_at: Timestamp, claimed_at: Timestamp) -> Timestamp {
    let Ok(earliest_at) = previous_at.checked_add(SMALLEST_TIME_STEP) else { return claimed_at };
    let shift_millis = earliest_at.duration_since(claimed_at).as_millis();
    if shift_millis < LARGEST_TIME_SHIFT_MILLIS { earliest_at.max(claimed_at) } else { claimed_at }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_is_dated_after_the_one_before_unless_the_clock_was_set_back() {
        let at = |millis| Timestamp::from_millisecond(millis).unwrap();
        for (claimed, expected) in [(9000, 9000), (5000, 5001), (4002, 5001), (4001, 4001)] {
            assert_eq!(time_after(at(5000), at(claimed)), at(expected), "{claimed}");
        }
    }
}
