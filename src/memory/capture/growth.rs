//! Whether a turn has grown since version 0.1 wrote its file.
//!
//! That version laid a record out otherwise and kept less, so the two texts cannot just be compared.

use std::cmp::Ordering;
use std::collections::HashSet;

use crate::conversation::turn::Turn;
use crate::memory::files::document::Document;
use crate::memory::files::plain::PlainRecord;
use crate::memory::files::record::CHANGED;
use crate::redact::MASK;

/// Version 0.1 kept no more of a turn's commands.
const MOST_COMMANDS_IN_0_1: usize = 60;

/// How far a turn had got, in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Asked,
    Working,
    Over,
}

impl Stage {
    fn of(file: &Document) -> Self {
        match file.get("ending") {
            None | Some("user_last") => Self::Asked,
            Some("mid_tool" | "asked_user") => Self::Working,
            Some(_) => Self::Over,
        }
    }
}

pub fn is_of_version_0_1(file: &Document) -> bool {
    file.fields.iter().all(|(key, _)| key != CHANGED)
}

/// `new` is the file that would be written of `turn` now. A fork may hold a shorter copy of a turn.
pub fn has_grown(old: &Document, new: &Document, turn: &Turn) -> bool {
    let recorded = PlainRecord::of(old);
    let read = PlainRecord::of(new);
    let calls = turn.calls.kept().iter();
    let commands: HashSet<_> = calls.filter_map(|call| call.command.as_ref()).collect();
    let is_longer = |old: &str, new: &str| new.len() > old.len() && !reads_alike(old, new);
    let progress = (commands.len().min(MOST_COMMANDS_IN_0_1).cmp(&recorded.commands.len()))
        .then(new.list("files").len().cmp(&old.list("files").len()))
        .then(Stage::of(new).cmp(&Stage::of(old)));
    is_longer(&recorded.request, &read.request)
        || progress == Ordering::Greater
        || (progress == Ordering::Equal && is_longer(&recorded.response, &read.response))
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
