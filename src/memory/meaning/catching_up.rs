//! Makes the vectors say of each file what the disk does.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::pieces;
use super::store::{Piece, VectorFile, VectorStore};
use super::vector::Vector;
use crate::memory::index::{self, ListedFile, MemoryIndex};
use crate::memory::{Memory, Owner};
use crate::{disk, text};

/// No file has this stamp, so one that is stored with it counts as changed.
const UNFINISHED_STAMP: i64 = 0;

/// Whether the index has taken in a change that the vectors have not. It looks at no memory file.
pub fn is_behind(memory: &Memory) -> Result<bool> {
    let indexed = MemoryIndex::new(memory).owner_stamps()?;
    // Catching up mends a store that cannot be read, or says why it cannot.
    let caught_up = VectorFile::of(&memory.home).open().and_then(|store| store.caught_up());
    Ok(caught_up.map_or(true, |caught_up| !owners_behind(indexed, &caught_up).is_empty()))
}

fn owners_behind(
    mut indexed: BTreeMap<Owner, i64>,
    caught_up: &BTreeMap<Owner, i64>,
) -> BTreeMap<Owner, i64> {
    indexed.retain(|owner, stamp| caught_up.get(owner) != Some(stamp));
    indexed
}

/// Only one process embeds at a time. It lasts until this is dropped.
pub struct RightToEmbed {
    _lock: File,
}

/// `None` if another process has it.
pub fn right_to_embed(memory: &Memory) -> Result<Option<RightToEmbed>> {
    let lock = disk::try_lock(&memory.home.derived("vectors.lock"))?;
    Ok(lock.map(|lock| RightToEmbed { _lock: lock }))
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Progress {
    Finished,
    OutOfTime,
}

/// The files that are new or have changed since their vectors were made.
pub struct Backlog<'a> {
    memory: &'a Memory,
    store: VectorStore,
    /// The newest is last, and is taken first.
    files: Vec<ListedFile>,
    /// The stamps in the index that will have been caught up with.
    owners: BTreeMap<Owner, i64>,
}

impl<'a> Backlog<'a> {
    /// It drops the vectors of files that are gone, and starts anew if the store is damaged.
    pub fn find(memory: &'a Memory, _: &RightToEmbed) -> Result<Self> {
        let indexed = MemoryIndex::new(memory).owner_stamps()?;
        let file = VectorFile::of(&memory.home);
        match Self::find_in(memory, &file, &indexed) {
            Err(error) if disk::sqlite::is_damage(&error) => {
                file.remove()?;
                Self::find_in(memory, &file, &indexed)
            }
            found => found,
        }
    }

    fn find_in(
        memory: &'a Memory,
        file: &VectorFile,
        indexed: &BTreeMap<Owner, i64>,
    ) -> Result<Self> {
        let store = file.open()?;
        store.check()?;
        let owners = owners_behind(indexed.clone(), &store.caught_up()?);
        let mut files = Vec::new();
        // An index that was made anew knows nothing of a project whose folder had been deleted.
        let unindexed = store.owners()?.into_iter().filter(|owner| !indexed.contains_key(owner));
        for owner in owners.keys().cloned().chain(unindexed) {
            files.extend(changed_files(memory, &store, &owner)?);
        }
        // A turn's name starts with its time, and a note's sorts after those.
        files.sort_by(|left, right| name_of(&left.path).cmp(name_of(&right.path)));
        Ok(Self { memory, store, files, owners })
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// Each file is saved as soon as it is done, so the process may be stopped at any time.
    pub fn work_through(
        mut self,
        embed: impl Fn(&str) -> Result<Vector>,
        until: Option<Instant>,
        mut after_each_file: impl FnMut(),
    ) -> Result<Progress> {
        while let Some(file) = self.files.pop() {
            if self.embed_file(&file, &embed, until)? == Progress::OutOfTime {
                return Ok(Progress::OutOfTime);
            }
            after_each_file();
        }
        for (owner, stamp) in &self.owners {
            self.store.set_caught_up(owner, *stamp)?;
        }
        Ok(Progress::Finished)
    }

    /// A piece whose text is as it was keeps its vector. So a file that was cut short is gone on with.
    fn embed_file(
        &mut self,
        file: &ListedFile,
        embed: impl Fn(&str) -> Result<Vector>,
        until: Option<Instant>,
    ) -> Result<Progress> {
        let is_late = || until.is_some_and(|until| Instant::now() >= until);
        if is_late() {
            return Ok(Progress::OutOfTime);
        }
        let stored = self.store.pieces_of(&file.path)?;
        let known: HashMap<u64, Vector> =
            stored.into_iter().map(|piece| (piece.hash, piece.vector)).collect();
        let mut pieces = Vec::new();
        let mut progress = Progress::Finished;
        for text in texts_of(self.memory, &file.path) {
            let hash = text::quick_hash(&text);
            match known.get(&hash) {
                Some(vector) => pieces.push(Piece { hash, vector: vector.clone() }),
                None if is_late() => progress = Progress::OutOfTime,
                None => pieces.push(Piece { hash, vector: embed(&text)? }),
            }
        }
        let stamp = if progress == Progress::Finished { file.stamp } else { UNFINISHED_STAMP };
        let memory = self.memory;
        self.store.save_if(&file.path, stamp, &pieces, || {
            let metadata = memory.path(&file.path).metadata();
            metadata.is_ok_and(|now| index::stamp_of(memory, &file.path, &now) == file.stamp)
        })?;
        Ok(progress)
    }
}

/// Leaves no trace of a vector whose text is no longer in its file. It needs no model.
pub fn erase_outdated(memory: &Memory) -> Result<()> {
    let file = VectorFile::of(&memory.home);
    if !file.path().exists() {
        return Ok(());
    }
    let erased =
        file.open().and_then(|store| store.erase_with(|store| delete_outdated(memory, store)));
    // Whatever kept them from being picked out, none is left if all go.
    erased.or_else(|_| file.remove())
}

fn delete_outdated(memory: &Memory, store: &VectorStore) -> Result<()> {
    for owner in store.owners()? {
        for file in changed_files(memory, store, &owner)? {
            let stored = store.pieces_of(&file.path)?;
            if stored.is_empty() {
                continue;
            }
            let hashes: Vec<u64> =
                texts_of(memory, &file.path).iter().map(text::quick_hash).collect();
            if stored.iter().any(|piece| !hashes.contains(&piece.hash)) {
                store.delete(&file.path)?;
            }
        }
    }
    Ok(())
}

/// An owner's files that are new or edited. It deletes the vectors of those that are gone.
fn changed_files(memory: &Memory, store: &VectorStore, owner: &Owner) -> Result<Vec<ListedFile>> {
    let mut stored = store.stamps_by_path(owner)?;
    let mut files = index::files_of(memory, owner);
    files.retain(|file| stored.remove(&file.path) != Some(file.stamp));
    for gone in stored.keys() {
        store.delete(gone)?;
    }
    Ok(files)
}

/// A file that cannot be read has no text, and is tried again when it changes.
fn texts_of(memory: &Memory, path: &str) -> Vec<String> {
    let content = memory.redactor().redact(&memory.text(path).unwrap_or_default());
    if Owner::is_path_of_note(path) {
        let name = memory.redactor().redact(name_of(path).trim_end_matches(".md"));
        pieces::of_note(&name, &content)
    } else {
        pieces::of_turn(&content)
    }
}

fn name_of(path: &str) -> &str {
    disk::name_of(Path::new(path))
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};
    use std::fs;
    use std::time::Duration;

    use super::*;
    use crate::home::Home;
    use crate::redact::Redactor;

    struct Scene {
        memory: Memory,
        _folder: tempfile::TempDir,
    }

    impl Scene {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            Self {
                memory: Memory::new(&Home::at(folder.path()), &Redactor::default()),
                _folder: folder,
            }
        }

        fn write(&self, path: &str, text: &str) {
            let path = self.memory.path(path);
            disk::replace_file(&path, text.as_bytes(), disk::Durability::Unflushed).unwrap();
        }

        fn backlog(&self) -> Backlog<'_> {
            MemoryIndex::new(&self.memory).refresh_all().unwrap();
            Backlog::find(&self.memory, &right_to_embed(&self.memory).unwrap().unwrap()).unwrap()
        }

        /// The texts that it gave to the model.
        fn catch_up(&self) -> Vec<String> {
            let texts = RefCell::new(Vec::new());
            let embed = |text: &str| {
                texts.borrow_mut().push(text.to_owned());
                Ok(Vector::starting_with(&[1.0]))
            };
            assert_eq!(
                self.backlog().work_through(embed, None, || {}).unwrap(),
                Progress::Finished
            );
            assert!(!is_behind(&self.memory).unwrap());
            texts.into_inner()
        }

        fn file(&self) -> VectorFile {
            VectorFile::of(&self.memory.home)
        }
    }

    #[test]
    fn only_text_that_is_new_is_embedded_and_it_is_redacted() {
        let scene = Scene::new();
        scene.write("global/one.md", "First");
        assert_eq!(scene.catch_up(), ["one: First"]);

        scene.write("global/one.md", "First");
        MemoryIndex::new(&scene.memory).rebuild().unwrap();
        assert!(is_behind(&scene.memory).unwrap());
        assert_eq!(scene.catch_up(), [""; 0]);

        scene.write("global/one.md", "DB_PASSWORD=hunter2hunter2");
        let texts = scene.catch_up();
        assert!(texts.len() == 1 && !texts[0].contains("hunter2"), "{texts:?}");
    }

    #[test]
    fn work_that_was_cut_short_or_damaged_is_made_up_for() {
        let scene = Scene::new();
        scene.write("global/one.md", "First");
        let never = |_: &str| unreachable!();
        let progress = scene.backlog().work_through(never, Some(Instant::now()), || {}).unwrap();
        assert_eq!(progress, Progress::OutOfTime);
        assert!(is_behind(&scene.memory).unwrap());
        assert_eq!(scene.catch_up().len(), 1);

        fs::write(scene.file().path(), "damaged".repeat(999)).unwrap();
        assert!(is_behind(&scene.memory).unwrap());
        assert_eq!(scene.catch_up().len(), 1);
    }

    #[test]
    fn a_long_file_is_left_at_the_deadline_and_gone_on_with() {
        let scene = Scene::new();
        let paragraphs = ["One", "Two", "Three"].map(|word| format!("{word} goes on. ").repeat(40));
        scene.write("global/long.md", &paragraphs.join("\n\n"));
        let backlog = scene.backlog();
        let until = Instant::now() + Duration::from_millis(200);
        let embedded = Cell::new(0);
        let slowly = |_: &str| {
            embedded.set(embedded.get() + 1);
            std::thread::sleep(until.saturating_duration_since(Instant::now()));
            Ok(Vector::starting_with(&[1.0]))
        };
        assert_eq!(backlog.work_through(slowly, Some(until), || {}).unwrap(), Progress::OutOfTime);
        assert_eq!(embedded.get() + scene.catch_up().len(), paragraphs.len());
    }

    #[test]
    fn erasing_takes_what_is_gone_or_changed_and_nothing_else() {
        let scene = Scene::new();
        for name in ["zanzibar", "changed", "touched"] {
            scene.write(&format!("global/{name}.md"), "Text");
        }
        scene.catch_up();
        fs::remove_file(scene.memory.path("global/zanzibar.md")).unwrap();
        scene.write("global/changed.md", "Masked");
        scene.write("global/touched.md", "Text");
        erase_outdated(&scene.memory).unwrap();
        assert_eq!(scene.file().check().unwrap(), 1);
        assert!(!text::decode(&fs::read(scene.file().path()).unwrap()).contains("zanzibar"));
        assert_eq!(scene.catch_up(), ["changed: Masked"]);
    }

    #[test]
    fn a_file_that_is_erased_while_it_is_embedded_gets_no_vector() {
        let scene = Scene::new();
        scene.write("global/one.md", "First");
        let embed = |_: &str| {
            fs::remove_file(scene.memory.path("global/one.md"))?;
            erase_outdated(&scene.memory)?;
            Ok(Vector::starting_with(&[1.0]))
        };
        scene.backlog().work_through(embed, None, || {}).unwrap();
        assert_eq!(scene.file().check().unwrap(), 0);
    }
}
