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
    /// The turn has failed, unless the CLI gets an answer on another try.
    Retrying,
    /// The turn is over, but a Stop hook may still make the agent go on with it.
    Closed,
}

impl Phase {
    /// Moves on by one event, and returns whether that opens a new turn.
    pub fn advance(&mut self, kind: &Kind) -> bool {
        let opens_turn = self.opens_turn(kind);
        *self = self.after(kind);
        opens_turn
    }

    pub fn opens_turn(self, kind: &Kind) -> bool {
        match kind {
            Kind::Prompt(prompt) => self == Self::Between || !prompt.mid_turn,
            Kind::Notification(_) | Kind::Shell(_) => true,
            Kind::Text { .. } | Kind::ToolCall(_) => self == Self::Between,
            _ => false,
        }
    }

    fn after(self, kind: &Kind) -> Self {
        match kind {
            Kind::Prompt(_)
            | Kind::Notification(_)
            | Kind::ToolCall(_)
            | Kind::Text { finality: Finality::MoreFollows, .. } => Self::Open,
            // An agent may leave a `!` line unanswered.
            Kind::Shell(_) => Self::Resting(Finality::Unknown),
            Kind::Text { finality, .. } => Self::Resting(*finality),
            Kind::Hidden
            | Kind::Cleared
            | Kind::TakenBack { .. }
            | Kind::TurnEnd { sealed: true } => Self::Between,
            Kind::Retry(_) if self != Self::Between => Self::Retrying,
            Kind::Interrupt | Kind::Error(_) | Kind::TurnEnd { .. } if self != Self::Between => {
                Self::Closed
            }
            _ => self,
        }
    }

    pub fn is_open(self) -> bool {
        matches!(self, Self::Open | Self::Resting(_) | Self::Retrying)
    }
}
