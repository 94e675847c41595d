//! Texts that the user has scrubbed. They are known by their hashes, so that none has to be kept.

use std::ops::Range;
use std::path::Path;

use crate::{disk, text};

/// A shorter text would be masked all over ordinary words.
pub const SHORTEST: usize = 4;
const BASE: u16 = 257;

#[derive(Debug)]
struct Fingerprint {
    length: usize,
    /// Only 16 bits, which finds candidates and gives next to nothing away.
    rolling: u16,
    hash: String,
}

#[derive(Debug, Default)]
pub struct ScrubList(Vec<Fingerprint>);

fn rolling(bytes: &[u8]) -> u16 {
    bytes.iter().fold(0, |hash, byte| hash.wrapping_mul(BASE).wrapping_add((*byte).into()))
}

/// A line of the list.
pub fn fingerprint(text: &str) -> String {
    format!("{} {} {}\n", text.len(), rolling(text.as_bytes()), text::hash(text, 32))
}

impl ScrubList {
    pub fn load(list: &Path) -> Self {
        let parse = |line: &str| {
            let mut fields = line.split(' ');
            Some(Fingerprint {
                length: fields.next()?.parse().ok().filter(|length| *length > 0)?,
                rolling: fields.next()?.parse().ok()?,
                hash: fields.next()?.to_owned(),
            })
        };
        let lines = text::decode(&disk::read_capped(list, 1 << 20).unwrap_or_default());
        Self(lines.lines().filter_map(parse).collect())
    }

    pub fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for known in self.0.iter().filter(|known| known.length <= text.len()) {
            let (mut hash, leaving) =
                (rolling(&text[..known.length - 1]), BASE.wrapping_pow(known.length as u32 - 1));
            for (at, window) in text.windows(known.length).enumerate() {
                hash = hash.wrapping_mul(BASE).wrapping_add(window[known.length - 1].into());
                if hash == known.rolling && text::hash(window, 32) == known.hash {
                    found.push(at..at + known.length);
                }
                hash = hash.wrapping_sub(leaving.wrapping_mul(window[0].into()));
            }
        }
        found
    }
}
