//! Spares a search the check of every file, where a sidecar has been watching them.

use std::time::Duration;

use super::location::IndexFiles;
use crate::client::Client;
use crate::memory::Memory;
use crate::protocol::memory::MakeIndexCurrent;
use crate::text;

/// A sidecar that takes longer is busy or stuck, and the search does better to check for itself.
pub const LONGEST_WAIT: Duration = Duration::from_millis(250);
const IDENTITY_DIGITS: usize = 16;

/// Two processes mean the same index, of the same files masked in the same way, if they agree on this.
pub fn identity(memory: &Memory) -> String {
    let database = IndexFiles::current(&memory.home).database();
    let parts = format!("{database:?} {:?} {}", memory.path(""), memory.patterns_hash);
    text::hash(parts, IDENTITY_DIGITS)
}

/// Has the sidecar take in every change so far. If it has, reads of the index check no file.
pub fn ask_sidecar(memory: Memory) -> Memory {
    let request = MakeIndexCurrent { index: identity(&memory) };
    let answer = Client::with_deadline(&memory.home, LONGEST_WAIT)
        .and_then(|mut sidecar| Ok(sidecar.request(&request)?));
    if answer.is_ok_and(|answer| answer.current) { memory.with_current_index() } else { memory }
}
