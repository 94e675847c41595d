//! What a hidden turn forbids just now.

use crate::conversation::Offsets;
use crate::store::Announced;

/// Each forbids what the one before it does, and more.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Secrecy {
    None,
    /// What a host translated itself may hold the hidden turn. What the reader gave does not.
    HostEntries,
    Everything,
}

impl Secrecy {
    /// `latest` is the last input that the host announced, with size 0 if that was for another transcript.
    pub fn of(offsets: &Offsets, latest: Option<&Announced>) -> Self {
        if let Some(input) = latest
            && input.hidden
        {
            let has_ordinary_input_since = offsets.input >= Some(input.size);
            if offsets.hidden_turn.is_some() || !has_ordinary_input_since {
                return Self::Everything;
            }
        }
        let Some(hidden_offset) = offsets.hidden_turn else { return Self::None };
        // The host has announced an ordinary input that the transcript does not show yet.
        if latest.is_some_and(|input| input.size > hidden_offset) {
            Self::None
        } else {
            Self::HostEntries
        }
    }
}
