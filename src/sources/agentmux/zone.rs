//! Reads the `output` file of a zone in one of AgentMux's file stores, while AgentMux writes to it.

use std::io;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::text;
use crate::transcript::{AppendOnlyLog, Location, Stat, Transcript, database};

/// A file is stored in rows of this many bytes.
const PART_BYTES: u64 = 65_536;
const NEWEST_KNOWN_VERSION: i64 = 3;
/// From this version on, a missing part is lost for good. Before it, the part is still being written.
const FIRST_VERSION_WITH_HOLES: i64 = 2;

pub struct FileStore {
    pub connection: Connection,
    version: i64,
}

impl FileStore {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = database::open_read_only(path)?;
        let version = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        ensure!(
            version <= NEWEST_KNOWN_VERSION,
            "its version, {version}, is newer than this panewise knows"
        );
        Ok(Self { connection, version })
    }
}

pub fn open(store: &Path, id: &str) -> Result<Transcript> {
    let FileStore { connection, version } = FileStore::open(store)?;
    let query = "SELECT * FROM db_wave_file WHERE zoneid = ?1 AND name = 'output'";
    let found = connection.query_row(query, [id], stat_of).optional()?;
    let mut stat = found.ok_or(io::Error::from(io::ErrorKind::NotFound))?;
    let zone =
        Zone { connection, id: id.to_owned(), may_have_holes: version >= FIRST_VERSION_WITH_HOLES };
    stat.start = zone.end_of_frames()?.min(stat.size);
    if !zone.may_have_holes {
        stat.size = stat.size.min(zone.end_of_parts()?).max(stat.start);
    }
    let location = Location::Database { path: store.to_owned(), conversation: id.to_owned() };
    Ok(Transcript::new(location, stat, zone))
}

fn stat_of(row: &Row) -> rusqlite::Result<Stat> {
    // These change when the file is replaced. Older builds lack both columns.
    let versions = ["rev", "incarnation"].map(|column| row.get::<_, Value>(column).ok());
    Ok(Stat {
        start: 0,
        size: row.get::<_, i64>("size")?.max(0).cast_unsigned(),
        modified: Timestamp::from_millisecond(row.get("modts")?).unwrap_or_default(),
        identity: text::quick_hash(format!("{versions:?}")),
    })
}

struct Zone {
    connection: Connection,
    id: String,
    may_have_holes: bool,
}

impl Zone {
    /// Frames are compressed runs of old parts. They are not decoded: reading starts after the last.
    fn end_of_frames(&self) -> Result<u64> {
        if !self.connection.table_exists(None, "db_file_frame")? {
            return Ok(0);
        }
        let parts = self.number(
            "SELECT max(first_part + part_count) FROM db_file_frame AS frame
             WHERE zoneid = ?1 AND name = 'output' AND part_count > (
                 SELECT count(*) FROM db_file_data WHERE zoneid = ?1 AND name = 'output'
                 AND partidx >= frame.first_part AND partidx < frame.first_part + frame.part_count)",
        )?;
        Ok(parts.saturating_mul(PART_BYTES))
    }

    fn end_of_parts(&self) -> Result<u64> {
        self.number(&format!(
            "SELECT max(partidx) * {PART_BYTES} + length(data) FROM db_file_data
             WHERE zoneid = ?1 AND name = 'output'"
        ))
    }

    fn number(&self, query: &str) -> Result<u64> {
        let number: Option<i64> = self.connection.query_row(query, [&self.id], |row| row.get(0))?;
        Ok(number.unwrap_or(0).max(0).cast_unsigned())
    }

    /// Empty if the part is missing.
    fn part(&self, index: u64) -> Result<Vec<u8>> {
        let mut query = self.connection.prepare_cached(
            "SELECT data FROM db_file_data WHERE zoneid = ?1 AND name = 'output' AND partidx = ?2",
        )?;
        let read = |row: &Row| Ok(row.get_ref(0)?.as_bytes()?.to_vec());
        let data = query.query_row(params![self.id, index.cast_signed()], read).optional()?;
        Ok(data.unwrap_or_default())
    }
}

impl AppendOnlyLog for Zone {
    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let index = offset / PART_BYTES;
            let within = (offset % PART_BYTES) as usize;
            let length = buffer.len().min(PART_BYTES as usize - within);
            let wanted = buffer.split_off_mut(..length).context("a part is out of range")?;
            let part = self.part(index)?;
            let stored = part.get(within..).unwrap_or_default();
            let count = stored.len().min(length);
            if count < length && !self.may_have_holes {
                bail!("part {index} is still being written");
            }
            wanted[..count].copy_from_slice(&stored[..count]);
            // Blanks cost only the line that the hole is in.
            wanted[count..].fill(b' ');
            offset += length as u64;
        }
        Ok(())
    }
}
