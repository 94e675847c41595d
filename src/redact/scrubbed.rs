//! Texts that the user has scrubbed. They are known by their hashes, so that none has to be kept.

use std::ops::Range;
use std::path::Path;

use crate::{disk, text};

/// A shorter text would be masked all over ordinary words.
pub const SHORTEST: usize = 4;
const ROLLING_BASE: u16 = 257;
const HASH_DIGITS: usize = 32;
const LARGEST_LIST: u64 = 1 << 20;

/// What is kept of one scrubbed text.
#[derive(Debug)]
struct Fingerprint {
    length: usize,
    /// Only 16 bits, which finds candidates and gives next to nothing away.
    rolling_hash: u16,
    hash: String,
}

#[derive(Debug, Default)]
pub struct ScrubList(Vec<Fingerprint>);

/// The line that stands for `text` in the list's file.
pub fn fingerprint(text: &str) -> String {
    format!("{} {} {}\n", text.len(), rolling_hash(text.as_bytes()), text::hash(text, HASH_DIGITS))
}

impl ScrubList {
    /// A file that cannot be read gives an empty list.
    pub fn load(path: &Path) -> Self {
        let content = text::decode(&disk::read_capped(path, LARGEST_LIST).unwrap_or_default());
        Self(content.lines().filter_map(Fingerprint::parse).collect())
    }

    /// Every place in `text` where a scrubbed text stands.
    pub fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        self.0.iter().flat_map(|fingerprint| fingerprint.find(text)).collect()
    }
}

impl Fingerprint {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split(' ');
        let length = fields.next()?.parse().ok()?;
        let rolling_hash = fields.next()?.parse().ok()?;
        let hash = fields.next()?.to_owned();
        if length == 0 { None } else { Some(Self { length, rolling_hash, hash }) }
    }

    /// Slides a window over the text, and takes the full hash only where the rolling one fits.
    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        if self.length > text.len() {
            return found;
        }
        let last = self.length - 1;
        let first_byte_weight = ROLLING_BASE.wrapping_pow(last as u32);
        let mut rolling = rolling_hash(&text[..last]);
        for (offset, window) in text.windows(self.length).enumerate() {
            rolling = roll_in(rolling, window[last]);
            if rolling == self.rolling_hash && text::hash(window, HASH_DIGITS) == self.hash {
                found.push(offset..offset + self.length);
            }
            rolling = rolling.wrapping_sub(first_byte_weight.wrapping_mul(window[0].into()));
        }
        found
    }
}

fn rolling_hash(bytes: &[u8]) -> u16 {
    bytes.iter().copied().fold(0, roll_in)
}

fn roll_in(hash: u16, byte: u8) -> u16 {
    hash.wrapping_mul(ROLLING_BASE).wrapping_add(byte.into())
}
