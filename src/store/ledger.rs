//! The ledger of recorded turns, the cursors that feed it, and the queue of summaries.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{TransactionBehavior, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Store, Topic};

pub struct Entry {
    /// `None` once the turn is forgotten.
    pub path: Option<String>,
    pub extent: u32,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub offset: u64,
    pub anchor: Option<u64>,
    /// What the turn at `offset` continues.
    pub continues: Option<String>,
    /// The transcript's size and identity, if every turn in that much of it was dealt with.
    pub finished: Option<(u64, u64)>,
    /// Kept because a worktree may be gone by the time its last turn is recorded.
    pub agent: Option<String>,
}

/// What one pass over a transcript changes. It is committed whole or not at all.
#[derive(Default)]
pub struct Progress {
    /// (id, extent)
    pub written: Vec<(String, u32)>,
    /// (turn, job as JSON); a turn with no job loses the one that it had.
    pub jobs: Vec<(String, Option<String>)>,
    pub cursor: Option<(String, Cursor)>,
}

pub struct QueuedJob {
    pub turn: String,
    pub attempts: u32,
    pub job: String,
}

impl Store {
    /// When panewise first ran. Turns that ended before then are recorded only by an import.
    pub fn first_run(&self, now: Timestamp) -> Result<Timestamp> {
        if let Some(time) = self.fact(Topic::Time, "first_run")?.and_then(|time| time.parse().ok())
        {
            return Ok(time);
        }
        self.set_fact(Topic::Time, "first_run", Some(&now.to_string())).map(|()| now)
    }

    pub fn ledger_entry(&self, turn: &str) -> Result<Option<Entry>> {
        self.row("SELECT path, extent FROM turns WHERE id = ?1", [turn], |row| {
            Ok(Entry { path: row.get(0)?, extent: row.get(1)? })
        })
    }

    /// Fixes each (id, path) before its file is written, so that a second try writes the same file.
    pub fn reserve(&self, turns: &[(&str, &str)]) -> Result<()> {
        self.with(|connection| {
            let transaction = connection.transaction()?;
            for (id, path) in turns {
                transaction
                    .prepare_cached("INSERT OR IGNORE INTO turns VALUES (?1, ?2, 0)")?
                    .execute([id, path])?;
            }
            transaction.commit()
        })
    }

    pub fn commit(&self, progress: &Progress, now: Timestamp) -> Result<()> {
        let cursor = progress
            .cursor
            .as_ref()
            .map(|(key, cursor)| serde_json::to_string(cursor).map(|json| (key, json)))
            .transpose()?;
        self.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (id, extent) in &progress.written {
                transaction
                    .prepare_cached("UPDATE turns SET extent = ?2 WHERE id = ?1")?
                    .execute(params![id, extent])?;
            }
            for (turn, job) in &progress.jobs {
                match job {
                    Some(job) => transaction
                        .prepare_cached("REPLACE INTO jobs VALUES (?1, ?2, 0, 0, ?3)")?
                        .execute(params![turn, now.as_second(), job])?,
                    None => transaction
                        .prepare_cached("DELETE FROM jobs WHERE turn = ?1")?
                        .execute([turn])?,
                };
            }
            if let Some((transcript, cursor)) = cursor {
                transaction
                    .execute("REPLACE INTO cursors VALUES (?1, ?2)", [transcript, &cursor])?;
            }
            transaction.commit()
        })
    }

    pub fn cursor(&self, transcript: &str) -> Result<Option<Cursor>> {
        let json: Option<String> =
            self.row("SELECT cursor FROM cursors WHERE transcript = ?1", [transcript], |row| {
                row.get(0)
            })?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub fn forget_turn(&self, id: &str) -> Result<()> {
        self.execute("REPLACE INTO turns VALUES (?1, NULL, 0)", [id])?;
        self.drop_job(id, None)
    }

    pub fn move_turn(&self, from: &str, to: &str) -> Result<()> {
        self.execute("UPDATE turns SET path = ?2 WHERE path = ?1", [from, to]).map(drop)
    }

    /// Drops the jobs queued before `stale`, and gives up to `count` that are due, newest first.
    pub fn due_jobs(
        &self,
        now: Timestamp,
        stale: Timestamp,
        count: usize,
    ) -> Result<Vec<QueuedJob>> {
        if self
            .row("SELECT 1 FROM jobs WHERE queued < ?1", [stale.as_second()], |_| Ok(()))?
            .is_some()
        {
            self.execute("DELETE FROM jobs WHERE queued < ?1", [stale.as_second()])?;
        }
        // One that is due more than a day ahead was put off before the clock was set back.
        let query = "SELECT turn, attempts, job FROM jobs WHERE rowid IN
            (SELECT rowid FROM jobs WHERE due <= ?1 OR due > ?1 + 86400 ORDER BY rowid DESC LIMIT ?2) ORDER BY rowid DESC";
        self.rows(query, [now.as_second(), count as i64], |row| {
            Ok(QueuedJob { turn: row.get(0)?, attempts: row.get(1)?, job: row.get(2)? })
        })
    }

    /// Does nothing if the job has been replaced since it was read.
    pub fn put_off_job(&self, job: &QueuedJob, attempts: u32, due: i64) -> Result<()> {
        self.execute(
            "UPDATE jobs SET attempts = ?3, due = ?4 WHERE turn = ?1 AND job = ?2",
            params![job.turn, job.job, attempts, due],
        )
        .map(drop)
    }

    /// With `only`, leaves a job that has been replaced since it was read.
    pub fn drop_job(&self, turn: &str, only: Option<&str>) -> Result<()> {
        self.execute(
            "DELETE FROM jobs WHERE turn = ?1 AND job = coalesce(?2, job)",
            params![turn, only],
        )
        .map(drop)
    }

    pub fn make_jobs_due(&self) -> Result<()> {
        self.execute("UPDATE jobs SET due = 0 WHERE due > 0", []).map(drop)
    }

    pub fn job_count(&self) -> Result<usize> {
        Ok(self.row("SELECT count(*) FROM jobs", [], |row| row.get::<_, u32>(0))?.unwrap_or(0)
            as usize)
    }

    /// Rewrites every stored text through `mask`, and leaves no old copy in the file.
    pub fn scrub(&self, mask: &dyn Fn(&str) -> String) -> Result<()> {
        fn in_json(value: Value, mask: &dyn Fn(&str) -> String) -> Value {
            match value {
                Value::String(text) => mask(&text).into(),
                Value::Array(items) => items.into_iter().map(|item| in_json(item, mask)).collect(),
                Value::Object(fields) => {
                    fields.into_iter().map(|(key, value)| (key, in_json(value, mask))).collect()
                }
                other => other,
            }
        }
        for (table, column) in [("facts", "value"), ("blocks", "saved"), ("jobs", "job")] {
            let changed = self.rows(&format!("SELECT {column} FROM {table}"), [], |row| {
                let old: String = row.get(0)?;
                let new = match serde_json::from_str::<Value>(&old).ok().filter(Value::is_object) {
                    Some(json) => Some(in_json(json.clone(), mask))
                        .filter(|masked| *masked != json)
                        .map(|masked| masked.to_string()),
                    None => Some(mask(&old)).filter(|masked| *masked != old),
                };
                Ok(new.map(|new| (old, new)))
            })?;
            for (old, new) in changed.into_iter().flatten() {
                self.execute(
                    &format!("UPDATE {table} SET {column} = ?2 WHERE {column} = ?1"),
                    [old, new],
                )?;
            }
        }
        self.with(|connection| connection.execute_batch("VACUUM"))?;
        self.purge_log()
    }

    /// Deleted rows are zeroed in the database, but stay in its write-ahead log until this.
    pub fn purge_log(&self) -> Result<()> {
        let busy: bool = self.with(|connection| {
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
        })?;
        anyhow::ensure!(
            !busy,
            "state.db is busy, so old copies remain in it; run the command again"
        );
        Ok(())
    }
}
