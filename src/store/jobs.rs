//! The queue of turns that wait for a summary.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Transaction, params};

use super::database::Store;

/// A job that is due later than this was put off before the clock was set back, and runs at once.
const LONGEST_DELAY_SECONDS: i64 = 24 * 3600;

pub struct QueuedJob {
    pub turn: String,
    /// In Unix seconds. It is also the job's place in the queue.
    pub due_at: i64,
    pub attempts: u32,
    /// As JSON.
    pub job: String,
}

pub enum JobChange {
    /// Gives the turn this job, as JSON, in place of any that it had.
    Queue {
        turn: String,
        job: String,
        /// The turn's time, if it is imported. Such jobs go after those of live turns.
        imported_from: Option<Timestamp>,
    },
    Remove {
        turn: String,
    },
}

impl JobChange {
    pub(super) fn apply(&self, transaction: &Transaction, now: Timestamp) -> rusqlite::Result<()> {
        match self {
            Self::Queue { turn, job, imported_from } => {
                let due_at = imported_from.map_or(0, |time| time.min(now).as_second());
                let statement = "REPLACE INTO jobs VALUES (?1, ?2, ?3, 0, ?4)";
                let values = params![turn, now.as_second(), due_at, job];
                transaction.prepare_cached(statement)?.execute(values)?;
            }
            Self::Remove { turn } => {
                transaction.prepare_cached("DELETE FROM jobs WHERE turn = ?1")?.execute([turn])?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// Drops the jobs queued before `stale`, and gives up to `count` that are due.
    ///
    /// The oldest is first, since a summary builds on those before it and may reverse them.
    pub fn due_jobs(
        &self,
        now: Timestamp,
        stale: Timestamp,
        count: usize,
    ) -> Result<Vec<QueuedJob>> {
        // Deleting waits for other writers even when there is nothing to delete.
        if self.has_row("SELECT 1 FROM jobs WHERE queued < ?1", [stale.as_second()])? {
            self.execute("DELETE FROM jobs WHERE queued < ?1", [stale.as_second()])?;
        }
        let query = "SELECT turn, due, attempts, job FROM jobs
            WHERE due <= ?1 OR due > ?1 + ?2 ORDER BY due, rowid LIMIT ?3";
        self.rows(query, [now.as_second(), LONGEST_DELAY_SECONDS, count as i64], |row| {
            Ok(QueuedJob {
                turn: row.get(0)?,
                due_at: row.get(1)?,
                attempts: row.get(2)?,
                job: row.get(3)?,
            })
        })
    }

    pub fn turns_with_jobs(&self) -> Result<Vec<String>> {
        self.rows("SELECT turn FROM jobs", [], |row| row.get(0))
    }

    /// As JSON.
    pub fn job_of(&self, turn: &str) -> Result<Option<String>> {
        self.value("SELECT job FROM jobs WHERE turn = ?1", [turn])
    }

    /// `due_at` is in Unix seconds. Nothing is done if the job has been replaced since it was read.
    pub fn put_off_job(&self, queued: &QueuedJob, attempts: u32, due_at: i64) -> Result<()> {
        let statement = "UPDATE jobs SET attempts = ?3, due = ?4 WHERE turn = ?1 AND job = ?2";
        self.execute(statement, params![queued.turn, queued.job, attempts, due_at])
    }

    /// With `only_job`, a job that has been replaced since that one was read is left alone.
    pub fn drop_job(&self, turn: &str, only_job: Option<&str>) -> Result<()> {
        let statement = "DELETE FROM jobs WHERE turn = ?1 AND job = coalesce(?2, job)";
        self.execute(statement, params![turn, only_job])
    }

    pub fn make_jobs_due(&self, now: Timestamp) -> Result<()> {
        self.execute("UPDATE jobs SET due = 0 WHERE due > ?1", [now.as_second()])
    }

    pub fn job_count(&self) -> Result<usize> {
        let count: u32 = self.value("SELECT count(*) FROM jobs", [])?.unwrap_or(0);
        Ok(count as usize)
    }
}
