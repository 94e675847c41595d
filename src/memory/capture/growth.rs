//! Whether a turn's file already has all that the turn holds.

use std::collections::HashSet;

use crate::conversation::turn::Turn;
use crate::memory::files::document::Document;
use crate::memory::files::plain::PlainRecord;
use crate::memory::files::record::{self, CHANGED};
use crate::redact::MASK;

/// Version 0.1 kept no more of a turn's commands.
const MOST_COMMANDS_IN_0_1: usize = 60;

/// `new` is the file that would be written of `turn` now.
pub fn has_same_record(old: &Document, new: &Document, turn: &Turn) -> bool {
    if old.fields.iter().any(|(key, _)| key == CHANGED) {
        return record::plain_part(old) == record::plain_part(new);
    }
    // Version 0.1 laid a record out otherwise and kept less, and neither is growth.
    let recorded = PlainRecord::of(old);
    let read = PlainRecord::of(new);
    let calls = turn.calls.kept().iter();
    let commands: HashSet<_> = calls.filter_map(|call| call.command.as_ref()).collect();
    commands.len().min(MOST_COMMANDS_IN_0_1) <= recorded.commands.len()
        && (read.request.len() <= recorded.request.len()
            || reads_alike(&recorded.request, &read.request))
        && reads_alike(&recorded.response, &read.response)
}

/// Either may have more masked than the other, so only what is outside the masks at each end counts.
fn reads_alike(one: &str, other: &str) -> bool {
    let fits = |masked: &str, whole: &str| {
        masked
            .split_once(MASK)
            .zip(masked.rsplit_once(MASK))
            .is_some_and(|((start, _), (_, end))| whole.starts_with(start) && whole.ends_with(end))
    };
    one == other || fits(one, other) || fits(other, one)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_mask_is_no_growth_but_more_words_are() {
        for (recorded, read, is_alike) in [
            ("Use abc now.", "Use <redacted> now.", true),
            ("Use <redacted> or <redacted>.", "Use <redacted> or abc.", true),
            ("Use abc now.", "Use <redacted> now.\n\nLinted too.", false),
            ("Done.", "Done.\n\nLinted too.", false),
        ] {
            assert_eq!(reads_alike(recorded, read), is_alike, "{read}");
        }
    }
}
