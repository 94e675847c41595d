//! Tells, once for each time, that a session has lost the memory that it was given.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use anyhow::Result;

use crate::home::Home;
use crate::providers::redelivery::{Loss, PromptHook};
use crate::transcript::{self, Transcript};
use crate::{disk, text};

/// Sessions share a fixed number of files. One that is pushed out is at worst given its memory twice.
const MARK_FILES: u64 = 1024;
/// As much as a hook has time to read.
const SEARCHED_BYTES: u64 = 32 << 20;

/// A loss that has come since the last call for this transcript.
pub fn take_new(home: &Home, hook: &dyn PromptHook, path: &Path) -> Result<Option<Loss>> {
    let transcript = match Transcript::open_file(path) {
        Err(error) if transcript::is_missing(&error) => return Ok(None),
        opened => opened?,
    };
    let hash = text::quick_hash(path.as_os_str().as_encoded_bytes());
    let mark_file = home.derived("prompts").join(format!("{:03x}", hash % MARK_FILES));
    let owner = format!("{hash:016x} ");
    let size = transcript.stat.size;
    let mark = fs::read_to_string(&mark_file).unwrap_or_default();
    let searched = mark.strip_prefix(&owner).and_then(|offset| offset.trim().parse().ok());
    let from = searched.filter(|offset| *offset <= size).unwrap_or(0);
    let loss = hook.loss_since(&transcript, from.max(size.saturating_sub(SEARCHED_BYTES)))?;
    // A mark has a fixed length, so it covers the one before.
    let mut file = disk::open_private(&mark_file, OpenOptions::new().write(true))?;
    file.write_all(format!("{owner}{size:20}").as_bytes())?;
    Ok(loss)
}
