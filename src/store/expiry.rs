//! Drops the rows that have not been of use for a year.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::Store;
use super::facts::SUBAGENT_NAME_TOPIC;
use super::hidden::LATEST_INPUT_TOPIC;
use crate::transcript::Stat;

pub const ROWS_KEPT_FOR: Duration = Duration::from_secs(365 * 24 * 3600);

impl Store {
    /// The ledger stays, since it is what keeps a turn from being recorded twice.
    pub fn drop_old_rows(&self, now: Timestamp) -> Result<()> {
        let cutoff = now.checked_sub(ROWS_KEPT_FOR)?;
        self.execute("DELETE FROM blocks WHERE updated < ?1", [cutoff.as_second()])?;
        self.execute(
            "DELETE FROM facts WHERE topic IN (?1, ?2)
             AND substr(key, 1, instr(key || '/', '/') - 1) NOT IN (SELECT id FROM blocks)",
            [SUBAGENT_NAME_TOPIC, LATEST_INPUT_TOPIC],
        )?;
        self.mark_all_hidden_records()?;
        self.execute("DELETE FROM hidden_inputs WHERE announced < ?1", [cutoff.as_millisecond()])?;
        self.execute("DELETE FROM spend WHERE day < ?1", [cutoff.strftime("%F").to_string()])?;
        let transcripts: Vec<String> =
            self.rows("SELECT transcript FROM cursors", [], |row| row.get(0))?;
        for transcript in transcripts {
            if last_written_at(&transcript).is_none_or(|at| at < cutoff) {
                self.execute("DELETE FROM cursors WHERE transcript = ?1", [transcript])?;
            }
        }
        Ok(())
    }
}

/// A conversation in a database has the key `PATH#NAME`.
fn last_written_at(transcript: &str) -> Option<Timestamp> {
    let of_database = || Stat::of_path(Path::new(transcript.rsplit_once('#')?.0));
    Some(Stat::of_path(Path::new(transcript)).or_else(of_database)?.modified)
}
