//! Writes memory files, under a lock that the sidecar and commands share.
//!
//! A crash in the middle of a write leaves a draft behind. So the lock file names the folder of
//! the write that is under way, and whoever takes the lock and finds a name there clears that
//! folder of drafts. No folder is listed unless there was a crash.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;

use super::files::redacted::RedactedDocument;
use super::folder::Memory;
use crate::disk::{self, Durability};

/// Ends the folder's name in the lock file. No path holds this byte.
const END_OF_FOLDER: u8 = 0;

/// The right to write, which lasts until this is dropped.
pub struct Writer<'a> {
    memory: &'a Memory,
    lock: File,
}

impl Memory {
    /// Waits until nobody else is writing, or fails at the lock's deadline.
    pub fn writer(&self) -> Result<Writer<'_>> {
        let writer = Writer { memory: self, lock: disk::lock(&self.home.derived("memory.lock"))? };
        writer.remove_abandoned_drafts();
        Ok(writer)
    }
}

impl Writer<'_> {
    /// Writes the document, sealed, whole or not at all.
    pub fn save(
        &self,
        path: &str,
        document: &RedactedDocument,
        durability: Durability,
    ) -> Result<()> {
        self.replace_file(path, document.sealed().as_bytes(), durability)
    }

    /// Puts back a file's own bytes, with more of them masked or with a mark of fixed words.
    pub fn save_amended(&self, path: &str, content: &[u8]) -> Result<()> {
        self.replace_file(path, content, Durability::Flushed)
    }

    /// Writes a file as another machine has it. The caller flushes once it has written them all.
    pub fn save_arrived(&self, path: &str, content: &[u8]) -> Result<()> {
        self.replace_file(path, content, Durability::Unflushed)
    }

    fn replace_file(&self, path: &str, content: &[u8], durability: Durability) -> Result<()> {
        let target = disk::behind_links(&self.memory.path(path));
        self.note_draft_folder(disk::folder_of(&target));
        let replaced = disk::replace_file(&target, content, durability);
        self.clear_draft_folder();
        replaced
    }

    /// The note serves only to tidy up, so a failure to make it does not stop the write.
    fn note_draft_folder(&self, folder: &Path) {
        let note = [folder.as_os_str().as_bytes(), &[END_OF_FOLDER]].concat();
        let _ = self.lock.write_all_at(&note, 0);
    }

    /// Overwriting is quicker than truncating, after which file systems flush.
    fn clear_draft_folder(&self) {
        let _ = self.lock.write_all_at(&[END_OF_FOLDER], 0);
    }

    fn remove_abandoned_drafts(&self) {
        if let Some(Ok(folder)) = BufReader::new(&self.lock).split(END_OF_FOLDER).next()
            && !folder.is_empty()
        {
            disk::remove_drafts(Path::new(OsStr::from_bytes(&folder)));
            self.clear_draft_folder();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::Home;
    use crate::redact::{Redacted, Redactor};

    #[test]
    fn a_folder_is_cleared_of_drafts_after_a_crash_and_only_then() {
        let home = tempfile::tempdir().unwrap();
        let memory = Memory::new(&Home::at(home.path()), &Redactor::default());
        let note = RedactedDocument::note(&Redacted::literal("Use tabs."), "user");
        memory.writer().unwrap().save("global/tabs.md", &note, Durability::Unflushed).unwrap();
        let draft = memory.path("global/.panewise-draft-a1b2c3");
        std::fs::write(&draft, "half a no").unwrap();

        let crashing = memory.writer().unwrap();
        assert!(draft.exists());
        crashing.note_draft_folder(&memory.path("global"));
        drop(crashing);

        let _next = memory.writer().unwrap();
        assert!(!draft.exists());
        assert_eq!(memory.text("global/tabs.md").unwrap(), note.sealed());
    }
}
