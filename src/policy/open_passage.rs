//! Tells whoever reads only a transcript's end that a `<private>` passage may be open there.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use crate::redact::private::KEYWORD;
use crate::store::Store;
use crate::transcript::Transcript;

/// The most of a transcript's end that is read to find what must be left out.
pub const WIDEST_WINDOW_BYTES: u64 = 64 << 20;
/// How far before a window a tag is looked for.
const SEARCHED_BYTES: u64 = 16 << 20;
const STEP_BYTES: u64 = 1 << 20;

/// The end of either tag, also as some writers of JSON escape it.
static TAG_ENDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let forms = [KEYWORD.to_owned(), KEYWORD.replace('>', r"\u003e")];
    AhoCorasick::builder().ascii_case_insensitive(true).build(forms).expect("the forms are short")
});

/// Whether a window that starts at `from` must give way to the widest one.
pub fn may_start_in_passage(transcript: &Transcript, from: u64, store: &Store) -> Result<bool> {
    if from <= transcript.stat.start {
        return Ok(false);
    }
    let cursor = store.cursor(&transcript.location.key())?;
    if cursor.is_some_and(|cursor| cursor.is_private) {
        return Ok(true);
    }
    has_tag_after(transcript, from.saturating_sub(SEARCHED_BYTES).max(transcript.stat.start))
}

/// The window is searched too, since a reader passes over the turn that the window starts in.
fn has_tag_after(transcript: &Transcript, mut offset: u64) -> Result<bool> {
    let mut bytes = Vec::new();
    while offset < transcript.stat.size {
        let end = transcript.stat.size.min(offset + STEP_BYTES);
        // A tag may lie across two steps.
        bytes.drain(..bytes.len().saturating_sub(TAG_ENDS.max_pattern_len()));
        bytes.extend(transcript.read(offset..end)?);
        if TAG_ENDS.is_match(&bytes) {
            return Ok(true);
        }
        offset = end;
    }
    Ok(false)
}
