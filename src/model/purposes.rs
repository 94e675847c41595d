//! One row for each kind of model call: its setting, timeout, priority and check.

use std::time::Duration;

use crate::protocol::Purpose;
use crate::settings::{Model, Settings, Tasks, When};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    /// Somebody asked, and is waiting.
    Interactive,
    Background,
}

pub struct PurposeRules {
    /// The key in `[tasks]` that governs it.
    setting: fn(&Tasks) -> When,
    timeout: Timeout,
    pub priority: Priority,
    pub check: Check,
    /// Its result is the project's, so it goes on when its block closes.
    pub outlives_block: bool,
}

enum Timeout {
    OfLane,
    OfScribe,
}

/// Within a lane, the earlier goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Short,
    Long,
}

#[derive(Clone, Copy)]
pub enum Check {
    Line { kind: LineKind, most_words: usize },
    TurnSummary,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LineKind {
    /// A title or a name, which is no sentence.
    Name,
    /// It tells the user what has happened.
    Report,
    /// The user may send it as it is, so it must be safe to.
    Instruction,
}

pub fn rules(purpose: Purpose) -> PurposeRules {
    let line = |setting, kind, most_words| PurposeRules {
        setting,
        timeout: Timeout::OfLane,
        priority: Priority::Short,
        check: Check::Line { kind, most_words },
        outlives_block: false,
    };
    match purpose {
        Purpose::Title | Purpose::RecoveredTitle => line(|tasks| tasks.title, LineKind::Name, 16),
        Purpose::SubagentName | Purpose::DispatchName => {
            line(|tasks| tasks.names, LineKind::Name, 12)
        }
        Purpose::Narration => line(|tasks| tasks.narration, LineKind::Report, 40),
        Purpose::ContinuedNote => line(|tasks| tasks.continued_note, LineKind::Report, 50),
        Purpose::AgentSummary => line(|_| When::OnDemand, LineKind::Report, 24),
        Purpose::Suggestion => line(|tasks| tasks.suggestion, LineKind::Instruction, 28),
        Purpose::Scribe => PurposeRules {
            setting: |tasks| tasks.scribe,
            timeout: Timeout::OfScribe,
            priority: Priority::Long,
            check: Check::TurnSummary,
            outlives_block: true,
        },
        // Only a client reads a purpose from a later version. The sidecar never makes one.
        Purpose::Unknown => line(|_| When::Off, LineKind::Report, 0),
    }
}

impl PurposeRules {
    pub fn is_off(&self, settings: &Settings) -> bool {
        (self.setting)(&settings.tasks) == When::Off
    }

    /// Whether it is made without anybody asking for it.
    pub fn is_automatic(&self, settings: &Settings) -> bool {
        settings.model.enabled && (self.setting)(&settings.tasks) == When::Always
    }

    pub fn timeout(&self, lane: Lane, model: &Model) -> Duration {
        match (&self.timeout, lane) {
            (Timeout::OfScribe, _) => model.scribe_timeout.0,
            (Timeout::OfLane, Lane::Interactive) => model.interactive_timeout.0,
            (Timeout::OfLane, Lane::Background) => model.background_timeout.0,
        }
    }
}
