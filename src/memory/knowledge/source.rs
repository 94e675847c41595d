//! The turn that a piece of knowledge comes from.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::{clock, text};

/// As many characters of an id as find a turn, with room to spare.
const SHORT_ID_CHARS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnSource {
    pub id: String,
    pub created: Timestamp,
    /// Relative to the memory folder. It is empty for a turn that has no file yet.
    pub path: String,
    pub modified_at: Timestamp,
}

impl TurnSource {
    pub fn short_id(&self) -> &str {
        short_id(&self.id)
    }

    /// Whether its file is still the one that was read.
    pub fn is_unchanged(&self, memory: &Memory) -> bool {
        let modified = memory.path(&self.path).metadata().and_then(|file| file.modified());
        modified.is_ok_and(|modified| clock::from_system(modified) == self.modified_at)
    }
}

pub fn short_id(id: &str) -> &str {
    text::head(id, SHORT_ID_CHARS)
}
