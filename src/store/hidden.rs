//! The hidden inputs that hosts have announced. Only their hashes are kept.
//!
//! An input is awaited until a record of the transcript matches it, which sets its `offset`.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::database::Store;
use super::hidden_marks::HiddenRecord;
use crate::clock;
use crate::transcript::Event;
use crate::transcript::hidden::{Announcements, input_hash};

/// How long records are held back for an announced input that does not appear.
pub const WAIT_FOR_HIDDEN_INPUT: Duration = Duration::from_secs(60);
/// Nobody types this much the same by chance, so such an input is hidden wherever it appears.
const LONG_INPUT_BYTES: usize = 200;
/// The fact whose key is a block, and whose value is the JSON of an [`Announced`].
pub(super) const LATEST_INPUT_TOPIC: &str = "latest_input";

/// An input that a host announced, and how far the block's transcript had got by then.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Announced {
    pub hidden: bool,
    pub transcript: String,
    pub size: u64,
}

struct MatchedInput {
    row_id: i64,
    is_awaited: bool,
}

impl Store {
    /// Notes that `block` is about to be sent `text`.
    pub fn announce(
        &self,
        block: &str,
        input: &Announced,
        text: &str,
        now: Timestamp,
    ) -> Result<()> {
        if input.hidden {
            let statement = "INSERT INTO hidden_inputs VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL, NULL)";
            let values = params![
                input_hash(text),
                text.len() >= LONG_INPUT_BYTES,
                block,
                input.transcript,
                input.size.cast_signed(),
                now.as_millisecond()
            ];
            self.execute(statement, values)?;
            if text.len() >= LONG_INPUT_BYTES {
                self.hidden_marks.add_everywhere(&input_hash(text))?;
            }
        }
        self.write_fact(LATEST_INPUT_TOPIC, block, &serde_json::to_string(input)?)
    }

    pub fn latest_input(&self, block: &str) -> Result<Option<Announced>> {
        let Some(json) = self.read_fact(LATEST_INPUT_TOPIC, block)? else { return Ok(None) };
        Ok(Some(serde_json::from_str(&json)?))
    }

    /// A block has a new transcript, so what is still awaited for it will appear there.
    pub fn await_hidden_inputs_in(&self, block: &str, transcript: &str) -> Result<()> {
        // There is hardly ever one, and a read does not wait for a locked database.
        let query =
            "SELECT 1 FROM hidden_inputs WHERE block = ?1 AND offset IS NULL AND transcript != ?2";
        if !self.has_row(query, [block, transcript])? {
            return Ok(());
        }
        let statement = "UPDATE hidden_inputs SET transcript = ?2, size = 0
            WHERE block = ?1 AND offset IS NULL AND transcript != ?2";
        self.execute(statement, [block, transcript])
    }

    pub fn is_hidden_input_missing(&self, block: &str, announced_at: Timestamp) -> Result<bool> {
        let query =
            "SELECT 1 FROM hidden_inputs WHERE block = ?1 AND announced = ?2 AND offset IS NULL";
        self.has_row(query, params![block, announced_at.as_millisecond()])
    }

    /// Release 0.1 made no marks.
    pub(super) fn mark_all_hidden_records(&self) -> Result<()> {
        let query = "SELECT hash, record, offset, long FROM hidden_inputs";
        let marked = self.rows(query, [], |row| {
            let input_hash = row.get_ref("hash")?.as_str()?;
            if row.get("long")? {
                return Ok(self.hidden_marks.add_everywhere(input_hash));
            }
            let Some(offset) = row.get::<_, Option<i64>>("offset")? else { return Ok(Ok(())) };
            let id = row.get_ref("record")?.as_str_or_null()?;
            Ok(self.hidden_marks.add(&HiddenRecord {
                input_hash,
                id,
                offset: offset.cast_unsigned(),
            }))
        })?;
        marked.into_iter().collect()
    }

    /// Whether the record is an input that was announced for this transcript. One that has matched
    /// it before is preferred; else the oldest that is awaited is tied to it.
    fn claim_input(&self, transcript: &str, hash: &str, record: &Event) -> Result<bool> {
        let query = "SELECT rowid, offset IS NULL FROM hidden_inputs
            WHERE hash = ?1 AND transcript = ?2
                AND (offset = ?3 OR offset IS NULL AND (size <= ?3 OR ?3 = 0))
            ORDER BY offset IS NULL, rowid";
        let offset = record.offset.cast_signed();
        let matched = self.row(query, params![hash, transcript, offset], |row| {
            Ok(MatchedInput { row_id: row.get(0)?, is_awaited: row.get(1)? })
        })?;
        let Some(input) = matched else { return Ok(false) };
        if input.is_awaited && !self.is_read_only() {
            self.hidden_marks.add(&marked(hash, record))?;
            let statement = "UPDATE hidden_inputs SET offset = ?2, record = ?3 WHERE rowid = ?1";
            self.execute(statement, params![input.row_id, offset, record.id])?;
        }
        Ok(true)
    }

    /// A copy in a fork has the same record id, and one in a moved or archived transcript the same
    /// offset. Any other copy is known by its text alone, so only if that is long.
    fn is_copy_of_input(&self, transcript: &str, hash: &str, record: &Event) -> Result<bool> {
        let query = "SELECT 1 FROM hidden_inputs WHERE hash = ?1 AND (
            record = ?4
            OR long AND offset IS NULL
            OR transcript != ?2 AND (long OR offset = ?3))";
        self.has_row(query, params![hash, transcript, record.offset.cast_signed(), record.id])
    }
}

fn marked<'a>(input_hash: &'a str, record: &'a Event) -> HiddenRecord<'a> {
    HiddenRecord { input_hash, id: record.id.as_deref(), offset: record.offset }
}

impl Announcements for Store {
    fn awaited_from(&self, transcript: &str, size: u64) -> Result<Option<u64>> {
        let query = "SELECT min(size) FROM hidden_inputs
            WHERE transcript = ?1 AND offset IS NULL AND abs(?2 - announced) < ?3";
        let wait_ms = WAIT_FOR_HIDDEN_INPUT.as_millis() as i64;
        let values = params![transcript, clock::now().as_millisecond(), wait_ms];
        let earliest = self.value::<Option<i64>>(query, values)?.flatten();
        let Some(awaited_offset) = earliest.map(i64::cast_unsigned) else { return Ok(None) };
        // The reader's size may be from just before the announcement, so the file is asked again.
        let has_shrunk = awaited_offset > size
            && std::fs::metadata(transcript).is_ok_and(|file| file.len() < awaited_offset);
        if !has_shrunk {
            return Ok(Some(awaited_offset));
        }
        let statement =
            "UPDATE hidden_inputs SET size = 0 WHERE transcript = ?1 AND offset IS NULL";
        self.execute(statement, [transcript])?;
        Ok(Some(0))
    }

    fn claims(&self, transcript: &str, hashes: &[String], record: &Event) -> Result<bool> {
        for hash in hashes {
            if self.claim_input(transcript, hash, record)?
                || self.is_copy_of_input(transcript, hash, record)?
                || self.hidden_marks.contains(&marked(hash, record))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
