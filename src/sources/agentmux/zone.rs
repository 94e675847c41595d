//! Reads the `output` file of a zone in one of AgentMux's file stores, while AgentMux writes to it.

use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};

use crate::text;
use crate::transcript::bytes::Stat;

const PART: u64 = 65_536;
const NEWEST_KNOWN_VERSION: i64 = 3;

pub struct Zone {
    connection: Connection,
    id: String,
    /// The global store has lost a missing part for good. Elsewhere it is still being written.
    tolerates_holes: bool,
}

pub fn open_read_only(store: &Path) -> Result<Connection> {
    store.metadata()?;
    let connection = Connection::open_with_flags(
        store,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // Briefly: all of its blocks wait at once, on threads that the others need, and the next poll tries again.
    connection.busy_timeout(Duration::from_millis(250))?;
    // One snapshot for all that is read through this connection, which is not kept.
    connection.execute_batch("BEGIN")?;
    Ok(connection)
}

/// A file store and its version.
pub fn open_file_store(store: &Path) -> Result<(Connection, i64)> {
    let connection = open_read_only(store)?;
    let version = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    ensure!(
        version <= NEWEST_KNOWN_VERSION,
        "its version, {version}, is newer than this panewise knows"
    );
    Ok((connection, version))
}

impl Zone {
    pub fn open(store: &Path, id: &str) -> Result<(Self, Stat)> {
        let (connection, version) = open_file_store(store)?;
        let found = connection.query_row(
            "SELECT * FROM db_wave_file WHERE zoneid = ?1 AND name = 'output'",
            [id],
            |row| {
                // Older builds lack these columns.
                let later = ["rev", "incarnation"]
                    .map(|column| row.get::<_, rusqlite::types::Value>(column).ok());
                Ok(Stat {
                    start: 0,
                    size: row.get::<_, i64>("size")?.max(0).cast_unsigned(),
                    modified: Timestamp::from_millisecond(row.get("modts")?).unwrap_or_default(),
                    identity: text::quick_hash(format!("{later:?}")),
                })
            },
        );
        let mut stat = found.optional()?.ok_or(io::Error::from(io::ErrorKind::NotFound))?;
        let zone = Self { connection, id: id.to_owned(), tolerates_holes: version >= 2 };
        stat.start = zone.end_of_frames()?.min(stat.size);
        if !zone.tolerates_holes {
            stat.size = stat.size.min(zone.end_of_parts()?).max(stat.start);
        }
        Ok((zone, stat))
    }

    /// Frames are compressed runs of old parts. They are not decoded: reading starts after the last.
    fn end_of_frames(&self) -> Result<u64> {
        if !self.connection.table_exists(None, "db_file_frame")? {
            return Ok(0);
        }
        let query = "SELECT max(first_part + part_count) FROM db_file_frame AS frame WHERE zoneid = ?1 AND name = 'output'
            AND part_count > (SELECT count(*) FROM db_file_data WHERE zoneid = ?1 AND name = 'output'
                AND partidx >= frame.first_part AND partidx < frame.first_part + frame.part_count)";
        self.offset(query).map(|parts| parts.saturating_mul(PART))
    }

    fn end_of_parts(&self) -> Result<u64> {
        self.offset("SELECT max(partidx) * 65536 + length(data) FROM db_file_data WHERE zoneid = ?1 AND name = 'output'")
    }

    fn offset(&self, query: &str) -> Result<u64> {
        let number: Option<i64> = self.connection.query_row(query, [&self.id], |row| row.get(0))?;
        Ok(number.unwrap_or(0).max(0).cast_unsigned())
    }

    pub fn read(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        let mut query = self.connection.prepare_cached(
            "SELECT data FROM db_file_data WHERE zoneid = ?1 AND name = 'output' AND partidx = ?2",
        )?;
        while !buffer.is_empty() {
            let (part, within) = (offset / PART, (offset % PART) as usize);
            let wanted = buffer
                .split_off_mut(..buffer.len().min(PART as usize - within))
                .context("a part is out of range")?;
            let data: Option<Vec<u8>> = query
                .query_row(params![self.id, part.cast_signed()], |row| {
                    Ok(row.get_ref(0)?.as_bytes()?.to_vec())
                })
                .optional()?;
            let there = data.as_deref().and_then(|data| data.get(within..)).unwrap_or_default();
            let count = there.len().min(wanted.len());
            if count < wanted.len() && !self.tolerates_holes {
                bail!("part {part} is still being written");
            }
            wanted[..count].copy_from_slice(&there[..count]);
            wanted[count..].fill(b' ');
            offset += wanted.len() as u64;
        }
        Ok(())
    }
}
