//! Where turns open and close.

use crate::transcript::{Finality, Kind};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    /// Whatever the agent does next is a new turn.
    #[default]
    Between,
    Open,
    /// The turn is over if nothing follows.
    Resting(Finality),
    /// The turn is over, but a Stop hook may still make the agent go on with it.
    Closed,
}

impl Phase {
    /// Moves on by one event, and returns whether that opens a new turn.
    pub fn advance(&mut self, kind: &Kind) -> bool {
        let between = *self == Self::Between;
        let (next, opens) = match kind {
            Kind::Prompt(prompt) => (Self::Open, between || !prompt.mid_turn),
            Kind::Notification(_) => (Self::Open, true),
            // Older versions do not answer a `!` line.
            Kind::Shell(_) => (Self::Resting(Finality::Unknown), true),
            Kind::Text { finality: Finality::MoreFollows, .. } | Kind::ToolCall(_) => {
                (Self::Open, between)
            }
            Kind::Text { finality, .. } => (Self::Resting(*finality), between),
            Kind::Hidden | Kind::Cleared | Kind::Rewind { .. } | Kind::TurnEnd { sealed: true } => {
                (Self::Between, false)
            }
            Kind::Interrupt | Kind::Error(_) | Kind::TurnEnd { .. } if !between => {
                (Self::Closed, false)
            }
            _ => (*self, false),
        };
        *self = next;
        opens
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::Resting(_))
    }
}
