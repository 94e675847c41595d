//! The two reasons for recording a transcript.

use jiff::Timestamp;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The sidecar follows a transcript as it grows.
    Live {
        /// Turns that ended before this are history, which only an import records.
        since: Timestamp,
        /// What was written from here on is new, whatever time it claims.
        new_from_offset: Option<u64>,
        /// No turn is open in this much of the transcript, though the transcript may not say so.
        settled_offset: u64,
    },
    /// The user has asked for all of a transcript.
    Import { summarize: bool, missing_files: MissingFiles },
}

/// What becomes of a turn that was recorded, and whose file is gone though it was not forgotten.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingFiles {
    StayGone,
    Restore,
}
