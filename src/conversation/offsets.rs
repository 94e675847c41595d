//! Where in its transcript a conversation has got to.

use jiff::Timestamp;

use crate::transcript::{Event, Kind};

/// The byte offset of the newest record of each kind; `None` until there has been one.
///
/// They serve as version numbers: what was made for the conversation at one offset holds until that
/// offset moves. Each kind takes in the one before it, so `prompt <= input <= said <= moved`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Offsets {
    /// What the person typed.
    pub prompt: Option<u64>,
    /// That, or a notification.
    pub input: Option<u64>,
    /// That, or anything that the agent said or did.
    pub said: Option<u64>,
    /// That, or a tool's result, or the end of a turn. Titles and other bookkeeping do not count.
    pub moved: Option<u64>,
    /// The record that opened the newest turn.
    pub turn: Option<u64>,
    /// The record that opened a hidden turn, for as long as that turn lasts.
    pub hidden_turn: Option<u64>,
    /// The newest record that could not have been written while the agent waited for the user.
    pub end_of_wait: Option<EndOfWait>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EndOfWait {
    pub offset: u64,
    /// The record's own time, if it has one.
    pub at: Option<Timestamp>,
}

impl Offsets {
    pub fn open_turn(&mut self, offset: u64) {
        self.turn = Some(offset);
        self.hidden_turn = None;
    }

    pub fn advance(&mut self, event: &Event) {
        let offset = Some(event.offset);
        if event.kind == Kind::Hidden {
            self.hidden_turn = offset;
        }
        if !moves_conversation(&event.kind) {
            return;
        }
        self.moved = offset;
        if !matches!(event.kind, Kind::ToolResult { .. } | Kind::TurnEnd { .. }) {
            self.said = offset;
        }
        if matches!(event.kind, Kind::Prompt(_) | Kind::Notification(_)) {
            self.input = offset;
        }
        if matches!(event.kind, Kind::Prompt(_)) {
            self.prompt = offset;
        }
        // The call that the user is asked about, and the text before it, may be written after the question.
        if !matches!(event.kind, Kind::ToolCall(_) | Kind::Text { .. }) {
            self.end_of_wait = Some(EndOfWait { offset: event.offset, at: event.at });
        }
    }
}

pub fn moves_conversation(kind: &Kind) -> bool {
    !matches!(
        kind,
        Kind::Context(_)
            | Kind::Title { .. }
            | Kind::Subagent(_)
            | Kind::CallNews(_)
            | Kind::ApprovalAsked(_)
            | Kind::ApprovalSettled(_)
            | Kind::BackgroundShell(_)
            | Kind::Request(_)
            | Kind::Usage(_)
            | Kind::Hidden
    )
}
