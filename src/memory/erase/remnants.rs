//! Finds what is left of a scrubbed text beside a `…`, where a title or a long text was cut.

use std::ops::Range;

use crate::redact::scrubbed::SHORTEST;
use crate::redact::spacing::SingleSpaced;

const CUT: &str = "…";
/// How far from a cut a remnant is looked for, in bytes.
const LONGEST_REMNANT: usize = 4096;

pub struct Remnants {
    /// Sorted, so that those with one beginning are neighbours.
    forwards: Vec<Vec<u8>>,
    /// The same with their bytes reversed, to do for endings what `forwards` does for beginnings.
    backwards: Vec<Vec<u8>>,
    reach: usize,
}

impl Remnants {
    /// `secrets` are single-spaced.
    pub fn of(secrets: &[String]) -> Self {
        let mut forwards: Vec<_> = secrets.iter().map(|text| text.as_bytes().to_vec()).collect();
        let mut backwards: Vec<_> = forwards.iter().map(|bytes| reversed(bytes)).collect();
        forwards.sort_unstable();
        backwards.sort_unstable();
        let longest = secrets.iter().map(String::len).max().unwrap_or_default();
        Self { forwards, backwards, reach: longest.min(LONGEST_REMNANT) }
    }

    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if !text.contains(CUT) {
            return found;
        }
        let spaced = SingleSpaced::new(text);
        let bytes = spaced.text.as_bytes();
        for (cut_start, _) in spaced.text.match_indices(CUT) {
            let cut_end = cut_start + CUT.len();
            let before = &bytes[cut_start.saturating_sub(self.reach)..cut_start];
            let after = reversed(&bytes[cut_end..bytes.len().min(cut_end + self.reach)]);
            let start = cut_start - overlap(before, &self.forwards);
            let end = cut_end + overlap(&after, &self.backwards);
            if end - start > CUT.len() {
                found.push(spaced.in_original(start..end));
            }
        }
        found
    }
}

/// The length of the longest end of `text` that begins one of `sorted`; 0 if it is too short to tell.
fn overlap(text: &[u8], sorted: &[Vec<u8>]) -> usize {
    let begins_one = |length: &usize| {
        let end = &text[text.len() - length..];
        let nearest = sorted.get(sorted.partition_point(|secret| secret.as_slice() < end));
        nearest.is_some_and(|secret| secret.starts_with(end))
    };
    (SHORTEST..=text.len()).rev().find(begins_one).unwrap_or_default()
}

fn reversed(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().rev().copied().collect()
}
