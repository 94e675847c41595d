//! The index's one owner. Nothing else opens, locks, refreshes, repairs or discards it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use rusqlite::Connection;

use super::listing::{self, ListedFile};
use super::location::IndexFiles;
use super::scope::Scope;
use super::snapshot::Snapshot;
use super::{overview_file, schema, writing};
use crate::disk;
use crate::memory::{Memory, Owner};

/// It costs nothing to make. Each method opens the index, and closes it before it returns.
pub struct MemoryIndex<'a> {
    memory: &'a Memory,
    files: IndexFiles,
}

impl<'a> MemoryIndex<'a> {
    pub fn new(memory: &'a Memory) -> Self {
        Self { memory, files: IndexFiles::current(&memory.home) }
    }

    /// Runs `read` on the index as it is at one moment, whatever is written meanwhile.
    ///
    /// If the index turns out to be damaged, it is made anew and `read` runs a second time.
    pub fn read<T>(&self, scope: Scope, read: impl Fn(&Snapshot) -> Result<T>) -> Result<T> {
        self.with_connection(|mut connection| {
            self.make_fresh(&mut connection, scope)?;
            read(&Snapshot::begin(connection, scope, self.memory.redactor())?)
        })
    }

    /// The one place that decides which files a read checks first.
    fn make_fresh(&self, connection: &mut Connection, scope: Scope) -> Result<()> {
        match scope {
            Scope::ProjectAsIndexed(_) if self.files.can_be_written() => Ok(()),
            Scope::Project(project) | Scope::ProjectAsIndexed(project) => {
                self.check_owner(connection, &Owner::Project(project.to_owned()))
            }
            Scope::ProjectAndGlobal(project) => {
                self.check_owner(connection, &Owner::Global)?;
                self.make_fresh(connection, Scope::Project(project))
            }
            Scope::EverythingFrom(project) => {
                self.make_fresh(connection, Scope::ProjectAndGlobal(project))?;
                for owner in self.memory.owners() {
                    self.refresh_if_never_indexed(connection, &owner)?;
                }
                Ok(())
            }
            Scope::Everything => {
                for owner in self.every_owner(connection)? {
                    self.check_owner(connection, &owner)?;
                }
                Ok(())
            }
        }
    }

    /// The sidecar takes in changes, but does not know if the index has been thrown away meanwhile.
    fn check_owner(&self, connection: &mut Connection, owner: &Owner) -> Result<()> {
        if self.memory.is_index_current && self.has_listed(connection, owner)? {
            return Ok(());
        }
        self.refresh_owner(connection, owner)
    }

    fn has_listed(&self, connection: &Connection, owner: &Owner) -> Result<bool> {
        let listed_with = schema::find_owner(connection, owner)?.and_then(|row| row.listed_with);
        Ok(listed_with == Some(self.memory.patterns_hash.cast_signed()))
    }

    /// Takes in those of these files that are not in the index as they are on disk.
    pub fn refresh_files(&self, paths: &BTreeSet<String>) -> Result<()> {
        self.with_connection(|mut connection| {
            let mut changed = Vec::new();
            for path in paths {
                if !writing::is_as_on_disk(&connection, self.memory, path)? {
                    changed.push(path.clone());
                }
            }
            self.take_in_with(&mut connection, &changed, Overviews::Rewrite)
        })
    }

    /// Takes in what was added, edited or deleted by hand among one owner's files.
    pub fn refresh(&self, owner: &Owner) -> Result<()> {
        self.with_connection(|mut connection| self.refresh_owner(&mut connection, owner))
    }

    pub fn refresh_all(&self) -> Result<()> {
        self.with_connection(|mut connection| self.refresh_every_owner(&mut connection))
    }

    /// For each owner, a number that changes whenever the index takes in a change to its files.
    pub fn owner_stamps(&self) -> Result<BTreeMap<Owner, i64>> {
        self.with_connection(|connection| schema::owner_stamps(&connection))
    }

    /// Takes in files that were just written or removed. The next search makes up for a failure.
    pub fn note_changes(&self, paths: &[String]) {
        self.take_in(paths, Overviews::Rewrite);
    }

    /// The same for one of many batches. The overviews are made at the next refresh.
    pub fn note_batch(&self, paths: &[String]) {
        self.take_in(paths, Overviews::Remove);
    }

    /// For a change that is in no markdown file, or an overview that has been found wanting.
    pub fn renew_overview(&self, project: &str) -> Result<()> {
        overview_file::remove(self.memory, project);
        self.refresh(&Owner::Project(project.to_owned()))
    }

    fn take_in(&self, paths: &[String], overviews: Overviews) {
        if paths.is_empty() {
            return;
        }
        let updated = self
            .with_connection(|mut connection| self.take_in_with(&mut connection, paths, overviews));
        if let Err(error) = updated {
            tracing::warn!("{error:#}");
        }
    }

    fn take_in_with(
        &self,
        connection: &mut Connection,
        paths: &[String],
        overviews: Overviews,
    ) -> Result<()> {
        for owner in owners_of(paths) {
            self.refresh_if_never_indexed(connection, &owner)?;
        }
        self.update(connection, paths, overviews)
    }

    /// Leaves no trace of files that were just removed, in any version of the index.
    pub fn erase_removed(&self) -> Result<()> {
        self.discard_other_versions()?;
        overview_file::remove_all(self.memory);
        self.refresh_all()
    }

    /// Makes the index again from the files, so that it holds nothing that they do not.
    pub fn rebuild(&self) -> Result<()> {
        self.discard()?;
        self.refresh_all()
    }

    /// Removes the indexes of other releases. One that still runs makes its own again.
    pub fn discard_other_versions(&self) -> Result<()> {
        for files in IndexFiles::of_other_versions(&self.memory.home) {
            let _lock = files.lock_for_removal()?;
            files.remove()?;
        }
        Ok(())
    }

    /// Removes the index. The next use makes it again.
    pub fn discard(&self) -> Result<()> {
        let _lock = self.files.lock_for_removal()?;
        overview_file::remove_all(self.memory);
        self.files.remove()
    }

    /// Runs `work`, and once more on a new index if the present one turns out to be damaged.
    fn with_connection<T>(&self, work: impl Fn(Connection) -> Result<T>) -> Result<T> {
        if !self.files.can_be_written() {
            // An index that cannot be brought up to date would be wrong, so one is made for this use.
            return work(schema::connect_in_memory()?);
        }
        let attempt = || {
            let _lock = self.files.lock_for_use()?;
            work(schema::connect(&self.files.database())?)
        };
        let mut result = attempt();
        if result.as_ref().is_err_and(disk::sqlite::is_damage) {
            self.discard()?;
            result = attempt();
        }
        match result {
            Err(error) if error.is::<rusqlite::Error>() => {
                let database = self.files.database();
                let error = error.context(format!("cannot use the index {}", database.display()));
                Err(disk::sqlite::name_lock_holder(error, &database))
            }
            result => result,
        }
    }

    fn every_owner(&self, connection: &Connection) -> Result<BTreeSet<Owner>> {
        // An owner whose folder was deleted is only in the index.
        let mut owners = schema::indexed_owners(connection)?;
        owners.extend(self.memory.owners());
        Ok(owners)
    }

    fn refresh_every_owner(&self, connection: &mut Connection) -> Result<()> {
        for owner in self.every_owner(connection)? {
            self.refresh_owner(connection, &owner)?;
        }
        Ok(())
    }

    fn refresh_if_never_indexed(&self, connection: &mut Connection, owner: &Owner) -> Result<()> {
        if schema::find_owner(connection, owner)?.is_none() {
            self.refresh_owner(connection, owner)?;
        }
        Ok(())
    }

    fn refresh_owner(&self, connection: &mut Connection, owner: &Owner) -> Result<()> {
        self.compare_with_disk(connection, owner)?;
        if schema::find_owner(connection, owner)?.is_some()
            && !self.has_listed(connection, owner)?
        {
            writing::mark_as_listed(connection, self.memory, owner)?;
        }
        Ok(())
    }

    /// When nothing has changed, this costs one `stat` for each file.
    fn compare_with_disk(&self, connection: &mut Connection, owner: &Owner) -> Result<()> {
        let on_disk = listing::files_of(self.memory, owner);
        let stamp_on_disk = on_disk.iter().fold(0, |combined, file| combined ^ file.stamp);
        let indexed = match schema::find_owner(connection, owner)? {
            Some(row) if row.stamp == stamp_on_disk => {
                return self.make_missing_overview(connection, owner);
            }
            Some(row) => writing::stamps_by_path(connection, row.key)?,
            None => HashMap::new(),
        };
        self.update(connection, &changed_paths(on_disk, indexed), Overviews::Rewrite)
    }

    fn make_missing_overview(&self, connection: &mut Connection, owner: &Owner) -> Result<()> {
        match owner {
            Owner::Project(project)
                if !overview_file::exists(self.memory, project) && self.files.can_be_written() =>
            {
                overview_file::rewrite(connection, self.memory, project)
            }
            _ => Ok(()),
        }
    }

    fn update(
        &self,
        connection: &mut Connection,
        paths: &[String],
        overviews: Overviews,
    ) -> Result<()> {
        writing::update_files(connection, self.memory, paths)?;
        if !self.files.can_be_written() {
            return Ok(());
        }
        if paths.iter().any(|path| !self.memory.path(path).exists()) {
            writing::drop_deleted_terms(connection)?;
        }
        for owner in owners_of(paths) {
            let Owner::Project(project) = owner else { continue };
            match overviews {
                Overviews::Rewrite => overview_file::rewrite(connection, self.memory, &project)?,
                Overviews::Remove => overview_file::remove(self.memory, &project),
            }
        }
        Ok(())
    }
}

/// What becomes of the overviews of the projects whose files have changed.
#[derive(Clone, Copy)]
enum Overviews {
    Rewrite,
    Remove,
}

fn owners_of(paths: &[String]) -> BTreeSet<Owner> {
    paths.iter().map(|path| Owner::of_path(path)).collect()
}

/// The files that are new, edited or gone.
fn changed_paths(on_disk: Vec<ListedFile>, mut indexed: HashMap<String, i64>) -> Vec<String> {
    let mut changed = Vec::new();
    for file in on_disk {
        if indexed.remove(&file.path) != Some(file.stamp) {
            changed.push(file.path);
        }
    }
    changed.extend(indexed.into_keys());
    // A turn's name starts with its time, so this puts a conversation's turns in order.
    changed.sort_unstable();
    changed
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::disk;
    use crate::home::Home;
    use crate::redact::Redactor;

    fn count(index: &MemoryIndex, scope: Scope) -> usize {
        index.read(scope, Snapshot::newest_entries).unwrap().len()
    }

    #[test]
    fn each_scope_notices_the_edits_that_it_promises_to() {
        // A global note, and a note in each of two projects, are indexed. One more of each is then
        // written by hand, as is the first note of a third project.
        for (scope, expected) in [
            (Scope::ProjectAsIndexed("near"), 1),
            (Scope::Project("near"), 2),
            (Scope::ProjectAndGlobal("near"), 4),
            (Scope::EverythingFrom("near"), 6),
            (Scope::Everything, 7),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let memory = Memory::new(&Home::at(folder.path()), &Redactor::default());
            let index = MemoryIndex::new(&memory);
            let write = |path: &str| {
                disk::replace_file(&memory.path(path), b"Text", disk::Durability::Unflushed)
                    .unwrap();
            };
            let owners = ["global", "agents/near/notes", "agents/far/notes"];
            for owner in owners {
                write(&format!("{owner}/first.md"));
            }
            index.refresh_all().unwrap();
            for owner in owners {
                write(&format!("{owner}/second.md"));
            }
            write("agents/new/notes/first.md");
            assert_eq!(count(&index, scope), expected);
        }
    }

    #[test]
    fn other_versions_outlive_a_repair_and_a_rebuild_but_not_an_erasure() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path());
        let memory = Memory::new(&home, &Redactor::default());
        let index = MemoryIndex::new(&memory);
        let other_versions = ["index.db", "index.db-journal", "index-0.db-wal", "index-99.db"];
        let unrelated = ["index-notes.db", "index.md", "state.db"];
        for name in other_versions.iter().chain(&unrelated) {
            fs::write(home.derived(name), "old").unwrap();
        }
        let exists = |name: &str| home.derived(name).exists();

        fs::write(index.files.database(), "damaged".repeat(999)).unwrap();
        assert_eq!(count(&index, Scope::Everything), 0);
        index.rebuild().unwrap();
        assert_eq!(other_versions.map(exists), [true; 4]);

        index.erase_removed().unwrap();
        assert_eq!(other_versions.map(exists), [false; 4]);
        assert_eq!(unrelated.map(exists), [true; 3]);
    }
}
