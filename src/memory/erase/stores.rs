//! Goes through every place where a scrubbed text may be stored.

use std::fs;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::mask::Mask;
use crate::disk::Durability;
use crate::home::Home;
use crate::memory::Memory;
use crate::memory::index::{self, MemoryIndex};
use crate::memory::{Writer, meaning};
use crate::redact::scrub_files;
use crate::store::Store;
use crate::{disk, logging, text};

/// It takes the place of the words in a turn's name.
pub const SCRUBBED_NAME_END: &str = "-scrubbed.md";

/// Returns how many memory files held one of `texts`.
///
/// A file that cannot be scrubbed does not stop the rest. The first such failure is returned.
pub fn scrub(memory: &Memory, store: &Store, texts: &[&str]) -> Result<usize> {
    scrub_with(memory, store, &Mask::new(texts))
}

/// The same for all that was ever scrubbed, here or on another machine, of which only hashes are known.
pub fn scrub_again(memory: &Memory, store: &Store) -> Result<usize> {
    let loaded = scrub_files::load(&memory.home);
    loaded.completeness?;
    scrub_with(memory, store, &Mask::of_hashes(loaded.list))
}

fn scrub_with(memory: &Memory, store: &Store, mask: &Mask) -> Result<usize> {
    let writer = memory.writer()?;
    let mut changed_files = 0;
    let mut failures = Vec::new();
    for file in memory.owners().iter().flat_map(|owner| index::files_of(memory, owner)) {
        match scrub_file(memory, &writer, store, mask, &file.path) {
            Ok(Content::Masked) => changed_files += 1,
            Ok(Content::Unchanged) => {}
            Err(error) => failures.push(error.context(format!("cannot scrub {}", file.path))),
        }
    }
    store.scrub(&|text| mask.apply(text))?;
    scrub_logs(&memory.home, mask)?;
    remove_spooled_deliveries(&memory.home);
    meaning::erase_outdated(memory)?;
    let index = MemoryIndex::new(memory);
    index.discard_other_versions()?;
    index.rebuild()?;
    match failures.into_iter().next() {
        Some(first_failure) => Err(first_failure),
        None => Ok(changed_files),
    }
}

#[derive(PartialEq)]
enum Content {
    Masked,
    Unchanged,
}

fn scrub_file(
    memory: &Memory,
    writer: &Writer,
    store: &Store,
    mask: &Mask,
    path: &str,
) -> Result<Content> {
    let stored = fs::read(memory.path(path))?;
    let masked = mask.apply_to_file(&stored);
    let content = if masked == stored { Content::Unchanged } else { Content::Masked };
    if content == Content::Masked {
        writer.save_amended(path, &masked)?;
    }
    let is_in_name = mask.is_in_file_name(disk::name_of(path.as_ref()));
    ensure!(
        !is_in_name || path.contains("/turns/"),
        "its name holds the text; rename it, and scrub again"
    );
    // A turn's name ends in words of its request, which may hold a part of the text.
    if (is_in_name || content == Content::Masked)
        && let Some(renamed) = path_without_words(path)
    {
        store.move_turn(path, &renamed)?;
        fs::rename(memory.path(path), memory.path(renamed))?;
    }
    Ok(content)
}

/// `TIME-ID-scrubbed.md` for `TIME-ID-some-words.md`, and `None` for a name of another shape.
fn path_without_words(path: &str) -> Option<String> {
    let (folder, name) = path.rsplit_once('/')?;
    let (time, rest) = name.split_once('-')?;
    let (id, _words) = rest.split_once('-')?;
    if time.parse::<Timestamp>().is_err() {
        return None;
    }
    Some(format!("{folder}/{time}-{id}{SCRUBBED_NAME_END}"))
}

fn scrub_logs(home: &Home, mask: &Mask) -> Result<()> {
    for log in logging::all_files(&home.log_file()) {
        let stored = text::decode(&fs::read(&log).unwrap_or_default());
        let masked = mask.apply(&stored);
        if masked != stored {
            disk::replace_file(&log, masked.as_bytes(), Durability::Flushed)?;
        }
    }
    Ok(())
}

/// A delivery that waits for its hooks, or a handoff, may quote what is being erased.
pub(super) fn remove_spooled_deliveries(home: &Home) {
    let _ = fs::remove_dir_all(home.spool());
    let _ = fs::remove_dir_all(home.handoffs());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Owner;
    use crate::memory::erase::forget;
    use crate::memory::notes::{self, Author};
    use crate::memory::search::browse;
    use crate::redact::Redactor;

    const SECRET: &str = "zanzibar";

    fn forget_the_note(memory: &Memory, store: &Store) {
        forget(memory, store, &browse::list_everything(memory).unwrap()).unwrap();
    }

    fn scrub_the_secret(memory: &Memory, store: &Store) {
        assert_eq!(scrub(memory, store, &[SECRET]).unwrap(), 1);
    }

    #[test]
    fn no_version_of_the_index_keeps_what_is_erased() {
        for erase in [forget_the_note, scrub_the_secret] {
            let folder = tempfile::tempdir().unwrap();
            let home = Home::at(folder.path());
            let memory = Memory::new(&home, &Redactor::default());
            let store = Store::open(&home.state_db()).unwrap();
            notes::save(&memory, &Owner::Global, "trip", SECRET, Author::User).unwrap();
            fs::write(home.derived("index.db"), SECRET).unwrap();
            fs::write(home.derived("index-99.db"), SECRET).unwrap();
            let files_with_secret = || {
                let contents = disk::entries(folder.path()).flat_map(|file| fs::read(file.path()));
                contents.filter(|bytes| String::from_utf8_lossy(bytes).contains(SECRET)).count()
            };
            assert_eq!(files_with_secret(), 3);
            erase(&memory, &store);
            assert_eq!(files_with_secret(), 0);
        }
    }
}
