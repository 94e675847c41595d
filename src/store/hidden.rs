//! The hidden inputs that hosts have announced. Only their hashes are kept.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::{Store, Topic};
use crate::clock;
use crate::transcript::Event;
use crate::transcript::hidden::{Announcements, input_hash};

/// How long records are held back for an announced input that does not appear.
pub const WAIT_FOR_HIDDEN_INPUT: Duration = Duration::from_secs(60);

/// An input that a host announced, and how far the block's transcript had got by then.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Announced {
    pub hidden: bool,
    pub transcript: String,
    pub size: u64,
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
            let values = params![
                input_hash(text),
                text.len() >= 200,
                block,
                input.transcript,
                input.size.cast_signed(),
                now.as_millisecond()
            ];
            self.execute(
                "INSERT INTO hidden_inputs VALUES (?1, ?2, ?3, ?4, ?5, ?6, NULL, NULL)",
                values,
            )?;
        }
        self.set_fact(Topic::LatestInput, block, Some(&serde_json::to_string(input)?))
    }

    pub fn latest_input(&self, block: &str) -> Result<Option<Announced>> {
        Ok(self
            .fact(Topic::LatestInput, block)?
            .map(|json| serde_json::from_str(&json))
            .transpose()?)
    }

    /// A block has a new transcript, so what is still awaited for it will appear there.
    pub fn await_hidden_inputs_in(&self, block: &str, transcript: &str) -> Result<()> {
        let statement = "UPDATE hidden_inputs SET transcript = ?2, size = 0 WHERE block = ?1 AND offset IS NULL AND transcript != ?2";
        self.execute(statement, [block, transcript]).map(drop)
    }

    pub fn is_hidden_input_missing(&self, block: &str, announced: Timestamp) -> Result<bool> {
        let query =
            "SELECT 1 FROM hidden_inputs WHERE block = ?1 AND announced = ?2 AND offset IS NULL";
        Ok(self.row(query, params![block, announced.as_millisecond()], |_| Ok(()))?.is_some())
    }
}

impl Announcements for Store {
    fn awaited_from(&self, transcript: &str, size: u64) -> Result<Option<u64>> {
        let query = "SELECT min(size) FROM hidden_inputs WHERE transcript = ?1 AND offset IS NULL AND abs(?2 - announced) < ?3";
        let values = params![
            transcript,
            clock::now().as_millisecond(),
            WAIT_FOR_HIDDEN_INPUT.as_millis() as i64
        ];
        let from = self
            .row(query, values, |row| row.get::<_, Option<i64>>(0))?
            .flatten()
            .map(i64::cast_unsigned);
        // The size that the reader has may be from just before the announcement, so the file is asked again.
        let has_shrunk = |from: &u64| {
            *from > size && std::fs::metadata(transcript).is_ok_and(|file| file.len() < *from)
        };
        if from.as_ref().is_some_and(has_shrunk) {
            self.execute(
                "UPDATE hidden_inputs SET size = 0 WHERE transcript = ?1 AND offset IS NULL",
                [transcript],
            )?;
            return Ok(Some(0));
        }
        Ok(from)
    }

    fn claims(&self, transcript: &str, hashes: &[String], record: &Event) -> Result<bool> {
        // One that matched here before, else the oldest that is still awaited here.
        let here = "SELECT rowid, offset IS NULL FROM hidden_inputs WHERE hash = ?1 AND transcript = ?2
            AND (offset = ?3 OR offset IS NULL AND (size <= ?3 OR ?3 = 0)) ORDER BY offset IS NULL, rowid";
        // A fork keeps a record's id, a move or an archive keeps its offset, and a rewrite or the CLI's own file its text.
        let elsewhere = "SELECT 1 FROM hidden_inputs WHERE hash = ?1 AND (record = ?4 OR long AND offset IS NULL
            OR transcript != ?2 AND (long OR offset = ?3))";
        let offset = record.offset.cast_signed();
        for hash in hashes {
            if let Some((row, awaited)) =
                self.row(here, params![hash, transcript, offset], |row| {
                    Ok((row.get::<_, i64>(0)?, row.get(1)?))
                })?
            {
                if awaited {
                    self.execute(
                        "UPDATE hidden_inputs SET offset = ?2, record = ?3 WHERE rowid = ?1",
                        params![row, offset, record.id],
                    )?;
                }
                return Ok(true);
            }
            if self
                .row(elsewhere, params![hash, transcript, offset, record.id], |_| Ok(()))?
                .is_some()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
