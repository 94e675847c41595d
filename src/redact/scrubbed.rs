//! Finds the texts that the user has scrubbed. They are known by their hashes, so that none has to be kept.
//!
//! At each place in a text, a hash of the next few bytes says which lengths are worth a closer
//! look. So the cost does not depend on how many texts there are.

use std::fmt;
use std::ops::Range;

use sha2::{Digest, Sha256};

use super::spacing::SingleSpaced;

/// A shorter text would be masked all over ordinary words.
pub const SHORTEST: usize = 4;
/// How many bytes of a text's start are hashed: the most of these that it has. The smallest is
/// what is left of [`SHORTEST`] characters once two spaces have become one.
const START_WIDTHS: [usize; 3] = [3, 8, 16];
/// Few enough that the hash of a start fits countless starts.
const START_BITS: u32 = 20;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
const ROLLING_BASE: u16 = 257;

/// What is kept of one scrubbed text, single-spaced. It is stored, so its hashes never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fingerprint {
    start: u32,
    length: u32,
    /// Of the start and the end together. It spares most places the cost of `digest`.
    ends: u32,
    digest: u64,
}

/// What version 0.1 kept of a text. It has no hash of the start, so each length takes a pass of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OldFingerprint {
    length: usize,
    rolling_hash: u16,
    digest: u64,
}

#[derive(Debug, Default)]
pub struct ScrubList {
    /// Sorted.
    fingerprints: Vec<Fingerprint>,
    /// One bit for each hash of a start, set if a fingerprint has it.
    starts: Vec<u64>,
    /// Those of [`START_WIDTHS`] that a fingerprint uses.
    widths: Vec<usize>,
    /// Sorted, and grouped by length.
    old: Vec<Vec<OldFingerprint>>,
}

impl ScrubList {
    pub fn new(mut fingerprints: Vec<Fingerprint>, mut old: Vec<OldFingerprint>) -> Self {
        fingerprints.sort_unstable();
        fingerprints.dedup();
        fingerprints.shrink_to_fit();
        let mut starts = Vec::new();
        let mut widths = Vec::new();
        for fingerprint in &fingerprints {
            starts.resize((1 << START_BITS) / 64, 0);
            starts[fingerprint.start as usize / 64] |= 1 << (fingerprint.start % 64);
            if let Some(width) = start_width(fingerprint.length as usize)
                && !widths.contains(&width)
            {
                widths.push(width);
            }
        }
        old.sort_unstable();
        old.dedup();
        let old = old.chunk_by(|one, next| one.length == next.length).map(<[_]>::to_vec).collect();
        Self { fingerprints, starts, widths, old }
    }

    pub fn of_texts(texts: &[String]) -> Self {
        Self::new(texts.iter().filter_map(|text| Fingerprint::of(text)).collect(), Vec::new())
    }

    /// Every place in `text` where a scrubbed text stands, however its words are spaced.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if !self.fingerprints.is_empty() {
            let spaced = SingleSpaced::new(text);
            let places = self.find_single_spaced(spaced.text.as_bytes());
            found.extend(places.into_iter().map(|place| spaced.in_original(place)));
        }
        for same_length in &self.old {
            found.extend(find_old(same_length, text.as_bytes()));
        }
        found
    }

    fn find_single_spaced(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        // The last bytes that were read, as `packed` would give them.
        let mut latest = 0_u128;
        for &width in &self.widths {
            let kept_bits = u128::MAX >> (128 - 8 * width);
            let mut end = 0;
            for &byte in text {
                end += 1;
                latest = (latest << 8 | byte as u128) & kept_bits;
                let start = start_hash(latest);
                if self.starts[start as usize / 64] >> (start % 64) & 1 == 1 && end >= width {
                    let offset = end - width;
                    let length = self.longest_at(&text[offset..], start);
                    found.extend(length.map(|length| offset..offset + length));
                }
            }
        }
        found
    }

    /// The length of the longest scrubbed text that `text` begins with, among those with this start.
    fn longest_at(&self, text: &[u8], start: u32) -> Option<usize> {
        let mut rest = &self.fingerprints[..];
        rest = &rest[..rest.partition_point(|known| known.start <= start)];
        while let Some(last) = rest.last().filter(|last| last.start == start) {
            let shorter =
                rest.partition_point(|known| (known.start, known.length) < (start, last.length));
            if let Some(candidate) = text.get(..last.length as usize)
                && is_among(candidate, &rest[shorter..])
            {
                return Some(candidate.len());
            }
            rest = &rest[..shorter];
        }
        None
    }
}

/// `alike` all have the candidate's length and one start.
fn is_among(candidate: &[u8], alike: &[Fingerprint]) -> bool {
    let Some(ends) = ends_hash(candidate) else { return false };
    alike.binary_search_by_key(&ends, |known| known.ends).is_ok() && {
        let wanted = (ends, digest(candidate));
        alike.binary_search_by_key(&wanted, |known| (known.ends, known.digest)).is_ok()
    }
}

impl Fingerprint {
    /// `None` if next to nothing of the text is printable.
    pub fn of(text: &str) -> Option<Self> {
        let text = crate::text::one_line(text, usize::MAX);
        let bytes = text.as_bytes();
        Some(Self {
            start: start_hash(packed(&bytes[..start_width(bytes.len())?])),
            length: bytes.len().try_into().ok()?,
            ends: ends_hash(bytes)?,
            digest: digest(bytes),
        })
    }

    pub fn parse(line: &str) -> Option<Self> {
        let (length, hashes) = line.split_once(' ')?;
        let hashes = u128::from_str_radix(hashes, 16).ok()?;
        let start = (hashes >> 96) as u32;
        let ends = (hashes >> 64) as u32;
        let parsed = Self { start, length: length.parse().ok()?, ends, digest: hashes as u64 };
        if start >> START_BITS == 0 { Some(parsed) } else { None }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, length, ends, digest } = self;
        write!(formatter, "{length} {start:05x}{ends:08x}{digest:016x}")
    }
}

fn start_width(length: usize) -> Option<usize> {
    START_WIDTHS.into_iter().rfind(|width| *width <= length)
}

fn packed(bytes: &[u8]) -> u128 {
    bytes.iter().fold(0, |packed, byte| packed << 8 | u128::from(*byte))
}

fn mixed(packed: u128) -> u64 {
    let folded = ((packed >> 64) as u64).wrapping_mul(MIXER) ^ packed as u64;
    (folded ^ folded >> 32).wrapping_mul(MIXER)
}

fn start_hash(packed: u128) -> u32 {
    (mixed(packed) >> (64 - START_BITS)) as u32
}

fn ends_hash(text: &[u8]) -> Option<u32> {
    let width = start_width(text.len())?;
    let start = mixed(packed(&text[..width]));
    let end = mixed(packed(&text[text.len() - width..]));
    Some((mixed(u128::from(start) << 64 | u128::from(end)) >> 32) as u32)
}

/// The first 64 bits of the SHA-256.
fn digest(text: &[u8]) -> u64 {
    packed(&Sha256::digest(text)[..8]) as u64
}

impl OldFingerprint {
    pub fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        let length = fields.next()?.parse().ok()?;
        let rolling_hash = fields.next()?.parse().ok()?;
        let digest = u64::from_str_radix(fields.next()?.get(..16)?, 16).ok()?;
        if length == 0 { None } else { Some(Self { length, rolling_hash, digest }) }
    }
}

/// Slides a window over the text, and takes the digest only where a rolling hash fits.
fn find_old(same_length: &[OldFingerprint], text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let length = same_length[0].length;
    if length > text.len() {
        return found;
    }
    let last = length - 1;
    let first_byte_weight = ROLLING_BASE.wrapping_pow(last as u32);
    let mut rolling_hash = text[..last].iter().copied().fold(0, roll_in);
    for (offset, window) in text.windows(length).enumerate() {
        rolling_hash = roll_in(rolling_hash, window[last]);
        if same_length.binary_search_by_key(&rolling_hash, |known| known.rolling_hash).is_ok() {
            let wanted = OldFingerprint { length, rolling_hash, digest: digest(window) };
            if same_length.binary_search(&wanted).is_ok() {
                found.push(offset..offset + length);
            }
        }
        rolling_hash = rolling_hash.wrapping_sub(first_byte_weight.wrapping_mul(window[0].into()));
    }
    found
}

fn roll_in(hash: u16, byte: u8) -> u16 {
    hash.wrapping_mul(ROLLING_BASE).wrapping_add(byte.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::redact::mask::mask_ranges;

    fn masked(list: &ScrubList, text: &str) -> String {
        mask_ranges(text, list.find(text)).into_owned()
    }

    #[test]
    fn a_text_is_found_however_it_is_spaced() {
        let list = ScrubList::of_texts(&["blue\theron  42".into(), "a  b".into()]);
        for given in ["blue heron 42", "blue\theron  42", "blue\n\u{a0}heron \t 42", "a  b"] {
            assert_eq!(masked(&list, &format!("é  \t{given}  x")), "é  \t<redacted>  x");
        }
        assert_eq!(masked(&list, "blueheron 42"), "blueheron 42");
    }

    #[test]
    fn texts_of_every_length_are_found_among_their_look_alikes() {
        let text_of = |number: usize| format!("key{}{number}.", "-".repeat(number % 40));
        let list = ScrubList::of_texts(&(0..2000).step_by(2).map(text_of).collect::<Vec<_>>());
        for number in 0..2000 {
            let text = text_of(number);
            let expected = if number % 2 == 0 { "<redacted>" } else { &text };
            assert_eq!(masked(&list, &text), expected);
        }
    }

    #[test]
    fn the_stored_form_never_changes() {
        let stored = ["abcd", "plughxyzzy", "correct horse battery staple"].map(|text| {
            let fingerprint = Fingerprint::of(text).unwrap();
            assert_eq!(Fingerprint::parse(&fingerprint.to_string()), Some(fingerprint));
            fingerprint.to_string()
        });
        assert_eq!(
            stored,
            [
                "4 8b565c19d8c7f88d4266fd4e6338d",
                "10 36f3e38b1d1e74da34296eb4c9b1a",
                "28 43c52e7c08cddc4bbcb1fbec99d65"
            ]
        );
    }
}
