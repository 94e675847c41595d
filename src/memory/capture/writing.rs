//! Writes a batch of turns to their files, and then to the ledger and the queue of summaries.
//!
//! Paths are reserved first and the ledger is updated last, so a batch that a crash interrupts is
//! written again to the same files.

use std::borrow::Cow;
use std::io;

use anyhow::{Context, Result};

use super::batch::{Batch, WrittenTurn};
use super::growth;
use super::job::Job;
use super::jobs;
use super::mode::MissingFiles;
use super::mode::Mode;
use super::runs::{self, Runs};
use super::selection::Selection;
use crate::conversation::turn::Turn;
use crate::disk::Durability;
use crate::memory::files::document::Document;
use crate::memory::files::record;
use crate::memory::index::MemoryIndex;
use crate::memory::{Memory, Writer};
use crate::store::{self, JobChange, LedgerUpdate, MovedCursor, Reservation, Store};
use crate::{clock, platform, sources};

/// Up to this many files are flushed one by one. For more, flushing the file system is quicker.
const MOST_FLUSHED_SINGLY: usize = 8;

pub struct Destination<'a> {
    pub memory: &'a Memory,
    pub store: &'a Store,
    pub project: &'a str,
}

/// Records those of `finished` that are selected, and moves the cursor in the same transaction.
pub fn write_batch(
    destination: &Destination,
    selection: &Selection,
    finished: &[Turn],
    cursor: Option<MovedCursor>,
) -> Result<Batch> {
    let selected = selection.turns_to_record(finished);
    let batch = Batch { left_out: selected.left_out, ..Batch::default() };
    let update = LedgerUpdate { cursor, ..LedgerUpdate::default() };
    if selected.turns.is_empty() {
        if update.cursor.is_some() {
            destination.store.update_ledger(&update, clock::now())?;
        }
        return Ok(batch);
    }
    let is_small = selected.turns.len() <= MOST_FLUSHED_SINGLY;
    let mut batch_writer = BatchWriter {
        destination,
        selection,
        writer: destination.memory.writer()?,
        durability: if is_small { Durability::Flushed } else { Durability::Unflushed },
        batch,
        update,
        written_paths: Vec::new(),
    };
    let turns = batch_writer.identify(selected.turns)?;
    reserve_paths(destination, &turns)?;
    for turn in &turns {
        batch_writer.add(turn)?;
    }
    batch_writer.commit()
}

fn reserve_paths(destination: &Destination, turns: &[Cow<Turn>]) -> Result<()> {
    let paths: Vec<String> =
        turns.iter().map(|turn| record::path_of(turn, destination.project)).collect();
    let mut reservations = Vec::new();
    for (turn, path) in turns.iter().zip(&paths) {
        reservations.push(Reservation { turn: &turn.id, path });
    }
    destination.store.reserve_paths(&reservations)
}

struct BatchWriter<'a> {
    destination: &'a Destination<'a>,
    selection: &'a Selection<'a>,
    writer: Writer<'a>,
    durability: Durability,
    batch: Batch,
    update: LedgerUpdate,
    written_paths: Vec<String>,
}

impl BatchWriter<'_> {
    /// Gives each turn the id that it is recorded under, and leaves out those that were forgotten.
    fn identify<'t>(&self, turns: Vec<&'t Turn>) -> Result<Vec<Cow<'t, Turn>>> {
        let Destination { memory, store, .. } = self.destination;
        let policy = self.selection.policy;
        let mut identified = Vec::new();
        for turn in turns {
            let id = Runs { memory, store, policy }.id_for(turn)?;
            if policy.forgotten.contains(id) {
                continue;
            }
            let mut turn = Cow::Borrowed(turn);
            if id != turn.id {
                id.clone_into(&mut turn.to_mut().id);
            }
            identified.push(turn);
        }
        Ok(identified)
    }

    fn add(&mut self, turn: &Turn) -> Result<()> {
        let Some(entry) = self.destination.store.ledger_entry(&turn.id)? else { return Ok(()) };
        // A turn that the user has forgotten has no path.
        let Some(path) = entry.path else { return Ok(()) };
        if self.is_to_be_restored(&path) {
            // The old name may hold words that have been scrubbed since.
            let new_path = record::path_of(turn, self.destination.project);
            self.destination.store.move_turn(&path, &new_path)?;
            return self.record(turn, new_path, 0);
        }
        if turn.extent <= entry.extent {
            return self.add_known(turn);
        }
        self.record(turn, path, entry.extent)
    }

    fn is_to_be_restored(&self, path: &str) -> bool {
        matches!(self.selection.mode, Mode::Import { missing_files: MissingFiles::Restore, .. })
            && !self.destination.memory.path(path).exists()
    }

    fn record(&mut self, turn: &Turn, path: String, recorded_extent: u32) -> Result<()> {
        let file = self.write_file(turn, path, recorded_extent)?;
        self.update.written.push(store::WrittenTurn {
            id: turn.id.clone(),
            extent: turn.extent,
            aliases: runs::aliases_to_record(turn),
        });
        match self.selection.job_for(turn) {
            Some(job) if file != File::Kept => self.queue(turn, &job)?,
            _ => self.update.jobs.push(JobChange::Remove { turn: turn.id.clone() }),
        }
        Ok(())
    }

    /// An import also queues the summaries that turns from before still lack.
    fn add_known(&mut self, turn: &Turn) -> Result<()> {
        self.batch.known += 1;
        if matches!(self.selection.mode, Mode::Import { .. })
            && let Some(job) = self.selection.job_for(turn)
            && jobs::is_awaited(self.destination.memory, self.destination.store, &turn.id, &job)
        {
            self.queue(turn, &job)?;
        }
        Ok(())
    }

    fn write_file(&mut self, turn: &Turn, path: String, recorded_extent: u32) -> Result<File> {
        let Destination { memory, project, .. } = self.destination;
        let provider = self.selection.spec.provider_of(self.selection.head);
        let document = record::plain(turn, project, provider, memory.redactor());
        let table = sources::governing_table(&self.selection.spec.origin, provider);
        let document = record::governed_by(document, table);
        let file = what_becomes_of(memory, &path, &document, turn, recorded_extent)?;
        if file == File::Written {
            self.writer.save(&path, &document, self.durability)?;
            self.batch.written.push(WrittenTurn::new(memory, &path, &document));
            self.written_paths.push(path);
        } else {
            self.batch.known += 1;
        }
        Ok(file)
    }

    fn queue(&mut self, turn: &Turn, job: &Job) -> Result<()> {
        self.batch.queued += 1;
        self.batch.queued_bytes += job.shown_text().len();
        let job = serde_json::to_string(job)?;
        let imported_from = match self.selection.mode {
            Mode::Live { .. } => None,
            Mode::Import { .. } => Some(turn.created),
        };
        self.update.jobs.push(JobChange::Queue { turn: turn.id.clone(), job, imported_from });
        Ok(())
    }

    fn commit(self) -> Result<Batch> {
        let Destination { memory, store, .. } = self.destination;
        if self.durability == Durability::Unflushed && !self.written_paths.is_empty() {
            platform::flush_file_system(&memory.path(""))?;
        }
        store.update_ledger(&self.update, clock::now())?;
        let index = MemoryIndex::new(memory);
        match self.selection.mode {
            Mode::Live { .. } => index.note_changes(&self.written_paths),
            Mode::Import { .. } => index.note_batch(&self.written_paths),
        }
        Ok(self.batch)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum File {
    Written,
    /// It has all of the turn, and no summary yet.
    AlreadyWritten,
    /// The user has edited or removed it, or it has its summary.
    Kept,
}

fn what_becomes_of(
    memory: &Memory,
    path: &str,
    new: &Document,
    turn: &Turn,
    recorded_extent: u32,
) -> Result<File> {
    let is_new_to_ledger = recorded_extent == 0;
    let if_missing = if is_new_to_ledger { File::Written } else { File::Kept };
    let bytes = match memory.bytes(path) {
        Ok(bytes) => bytes,
        Err(error) if is_new_to_ledger && error.kind() != io::ErrorKind::NotFound => {
            return Err(error).context(format!("cannot write {}", memory.path(path).display()));
        }
        Err(_) => return Ok(if_missing),
    };
    // A power cut can leave a file that was never flushed empty.
    if bytes.is_empty() {
        return Ok(if_missing);
    }
    let Some(old) = Document::unedited(&bytes) else { return Ok(File::Kept) };
    if growth::is_of_version_0_1(&old) && !growth::has_grown(&old, new, turn) {
        return Ok(if record::lacks_summary(&old) { File::AlreadyWritten } else { File::Kept });
    }
    let is_same = record::plain_part(&old) == record::plain_part(new);
    if record::lacks_summary(&old) {
        let is_whole = is_same
            && old.list("files") == new.list("files")
            && old.get("ending") == new.get("ending");
        return Ok(if is_whole { File::AlreadyWritten } else { File::Written });
    }
    // Without the ledger, a record that differs may only be masked otherwise, which is worth no summary.
    Ok(if is_same || is_new_to_ledger { File::Kept } else { File::Written })
}
