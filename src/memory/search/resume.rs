//! The command that reopens the session that a turn came from.

use crate::protocol::memory::MemoryEntry;
use crate::{providers, text};

pub fn resume_command(entry: &MemoryEntry) -> Option<String> {
    let session = entry.session.as_deref()?;
    // The id comes from a file that can be edited by hand, and the command is pasted into a shell.
    text::check_name("session", session).ok()?;
    Some(providers::named(entry.provider.as_deref()?)?.resume_command(session).join(" "))
}
