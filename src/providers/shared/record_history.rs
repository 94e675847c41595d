//! Counts the prompts that a rewind takes back, for CLIs that name records by id when they rewind.

use std::collections::{HashSet, VecDeque};

use crate::text;

/// A rewind that reaches further back than this many records is counted only that far.
const MOST_RECORDS: usize = 2048;

/// The latest records, oldest first. Each method that drops some returns how many were prompts.
#[derive(Default)]
pub struct RecordHistory {
    records: VecDeque<PastRecord>,
}

struct PastRecord {
    id_hash: u64,
    is_prompt: bool,
}

impl RecordHistory {
    /// Notes a record that opened a turn with a prompt.
    pub fn note_prompt(&mut self, id: &str) {
        self.push(PastRecord { id_hash: text::quick_hash(id), is_prompt: true });
    }

    pub fn note_other(&mut self, id: &str) {
        self.push(PastRecord { id_hash: text::quick_hash(id), is_prompt: false });
    }

    pub fn has(&self, id: &str) -> bool {
        self.position(id).is_some()
    }

    /// Drops the record `id` and all that follow it. An unknown id is taken to be before them all.
    pub fn drop_from(&mut self, id: &str) -> usize {
        self.truncate(self.position(id).unwrap_or(0))
    }

    /// Drops all that follow the record `id`. An unknown id is taken to be before them all.
    pub fn drop_after(&mut self, id: &str) -> usize {
        match self.position(id) {
            Some(position) => self.truncate(position + 1),
            None => self.truncate(0),
        }
    }

    /// Drops the newest records for as long as they are among `removed`, unless no prompt would stay.
    pub fn drop_newest_among(&mut self, removed: &[&str]) -> usize {
        let removed = hashes(removed);
        self.drop_newest_until(|record| !removed.contains(&record.id_hash))
    }

    /// Drops the newest records until one is among `kept`, unless no prompt would stay.
    pub fn drop_newest_except(&mut self, kept: &[&str]) -> usize {
        let kept = hashes(kept);
        self.drop_newest_until(|record| kept.contains(&record.id_hash))
    }

    fn drop_newest_until(&mut self, stays: impl Fn(&PastRecord) -> bool) -> usize {
        let Some(last_staying) = self.records.iter().rposition(&stays) else { return 0 };
        let has_staying_prompt =
            self.records.iter().any(|record| record.is_prompt && stays(record));
        if !has_staying_prompt {
            return 0;
        }
        self.truncate(last_staying + 1)
    }

    fn push(&mut self, record: PastRecord) {
        if self.records.len() == MOST_RECORDS {
            self.records.pop_front();
        }
        self.records.push_back(record);
    }

    fn position(&self, id: &str) -> Option<usize> {
        let id_hash = text::quick_hash(id);
        self.records.iter().position(|record| record.id_hash == id_hash)
    }

    fn truncate(&mut self, length: usize) -> usize {
        let prompts = self.records.range(length..).filter(|record| record.is_prompt).count();
        self.records.truncate(length);
        prompts
    }
}

fn hashes(ids: &[&str]) -> HashSet<u64> {
    ids.iter().map(text::quick_hash).collect()
}
