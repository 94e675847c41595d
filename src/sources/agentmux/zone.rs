//! Reads a file of a zone in one of AgentMux's file stores, while AgentMux writes to it.

use std::cell::{OnceCell, RefCell};
use std::io;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::frames::Frame;
use crate::text;
use crate::transcript::json::{self, Fields};
use crate::transcript::{AppendOnlyLog, Location, Stat, Transcript, database};

/// A file is stored in rows of this many bytes.
const PART_BYTES: u64 = 65_536;
const NEWEST_KNOWN_VERSION: i64 = 3;
/// From this version on, a missing part is lost for good. Before it, the part is still being written.
const FIRST_VERSION_WITH_HOLES: i64 = 2;
const OUTPUT: &str = "output";

/// One snapshot.
pub struct FileStore {
    connection: Connection,
    may_have_holes: bool,
    has_frames: bool,
}

impl FileStore {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = database::open_read_only(path)?;
        let version: i64 = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        ensure!(
            version <= NEWEST_KNOWN_VERSION,
            "its version, {version}, is newer than this panewise knows"
        );
        let has_frames = connection.table_exists(None, "db_file_frame")?;
        Ok(Self { connection, may_have_holes: version >= FIRST_VERSION_WITH_HOLES, has_frames })
    }

    /// The agents' zones that have output.
    pub fn agent_zones(&self) -> Result<Vec<String>> {
        let mut query = self.connection.prepare(
            "SELECT zoneid FROM db_wave_file WHERE name = 'output' AND size > 0 AND zoneid LIKE 'agent:%'",
        )?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}

pub fn open(store: &Path, zone: &str) -> Result<Transcript> {
    let file = ZoneFile::open(&Rc::new(FileStore::open(store)?), zone, OUTPUT)?;
    let location = Location::Database { path: store.to_owned(), conversation: zone.to_owned() };
    Ok(Transcript::new(location, file.stat, file))
}

struct ZoneFile {
    store: Rc<FileStore>,
    zone: String,
    name: &'static str,
    stat: Stat,
    /// The frame that was read last, since the next part is likely to be in it too.
    unpacked: RefCell<Unpacked>,
    damage: RefCell<Option<String>>,
    /// If its agent is a fork: the outputs of the agent that it was forked from.
    originals: OnceCell<Vec<ZoneFile>>,
}

#[derive(Default)]
struct Unpacked {
    parts: Range<u64>,
    /// It is empty if the frame could not be unpacked.
    bytes: Vec<u8>,
}

impl ZoneFile {
    fn open(store: &Rc<FileStore>, zone: &str, name: &'static str) -> Result<Self> {
        let query = "SELECT * FROM db_wave_file WHERE zoneid = ?1 AND name = ?2";
        let found = store.connection.query_row(query, [zone, name], stat_of).optional()?;
        let mut stat = found.ok_or(io::Error::from(io::ErrorKind::NotFound))?;
        if !store.may_have_holes {
            let query = format!(
                "SELECT max(partidx) * {PART_BYTES} + length(data) FROM db_file_data
                 WHERE zoneid = ?1 AND name = ?2"
            );
            let end: Option<i64> =
                store.connection.query_row(&query, [zone, name], |row| row.get(0))?;
            stat.size = stat.size.min(end.unwrap_or(0).max(0).cast_unsigned());
        }
        Ok(Self {
            store: Rc::clone(store),
            zone: zone.to_owned(),
            name,
            stat,
            unpacked: RefCell::default(),
            damage: RefCell::default(),
            originals: OnceCell::new(),
        })
    }

    /// A part's own row goes before a frame. It is empty if neither has it.
    fn part(&self, index: u64) -> Result<Vec<u8>> {
        let mut query = self.store.connection.prepare_cached(
            "SELECT data FROM db_file_data WHERE zoneid = ?1 AND name = ?2 AND partidx = ?3",
        )?;
        let read = |row: &Row| Ok(row.get_ref(0)?.as_bytes()?.to_vec());
        let key = params![self.zone, self.name, index.cast_signed()];
        if let Some(data) = query.query_row(key, read).optional()? {
            return Ok(data);
        }
        let mut unpacked = self.unpacked.borrow_mut();
        if self.store.has_frames && !unpacked.parts.contains(&index) {
            *unpacked = self.unpack_frame_with(index)?.unwrap_or_default();
        }
        let mut parts = unpacked.parts.clone().zip(unpacked.bytes.chunks(PART_BYTES as usize));
        Ok(parts
            .find(|(own, _)| *own == index)
            .map(|(_, bytes)| bytes.to_vec())
            .unwrap_or_default())
    }

    /// A frame that cannot be unpacked costs only its own turns.
    fn unpack_frame_with(&self, index: u64) -> Result<Option<Unpacked>> {
        let query = "SELECT first_part, part_count, codec, check_hash, data FROM db_file_frame
             WHERE zoneid = ?1 AND name = ?2 AND first_part <= ?3 ORDER BY first_part DESC LIMIT 1";
        let unpack = |row: &Row| {
            let first = row.get::<_, i64>(0)?.cast_unsigned();
            let parts = first..first.saturating_add(row.get::<_, i64>(1)?.cast_unsigned());
            if !parts.contains(&index) {
                return Ok(Unpacked::default());
            }
            let frame = Frame { codec: row.get(2)?, hash: row.get(3)?, packed: row.get(4)? };
            let bytes = frame.unpack().unwrap_or_else(|error| {
                self.damage
                    .replace(Some(format!("the frame at part {first} is not read: {error:#}")));
                Vec::new()
            });
            Ok(Unpacked { parts, bytes })
        };
        let key = params![self.zone, self.name, index.cast_signed()];
        Ok(self.store.connection.query_row(query, key, unpack).optional()?)
    }

    /// `None` if it has no such bytes, or they cannot be read.
    fn bytes(&self, range: Range<u64>) -> Option<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let is_read = range.end <= self.stat.size && self.read_at(range.start, &mut bytes).is_ok();
        if is_read { Some(bytes) } else { None }
    }

    fn find_originals(&self) -> Option<Vec<Self>> {
        let open_note = |zone: &str| Self::open(&self.store, zone, "fork.json").ok();
        let current = format!("agent:{}:current", agent_of(&self.zone)?);
        let note = open_note(&self.zone).or_else(|| open_note(&current))?;
        let note = text::decode(&note.bytes(0..note.stat.size.min(PART_BYTES))?);
        let from = json::object::<Fields>(note.trim())?.get("from").string()?;
        let parent = agent_of(&from).unwrap_or(&from);
        let mut zones = self.store.agent_zones().ok()?;
        zones.retain(|zone| agent_of(zone) == Some(parent) && *zone != self.zone);
        Some(zones.iter().filter_map(|zone| Self::open(&self.store, zone, OUTPUT).ok()).collect())
    }
}

/// As in `agent:ID:current`.
pub fn agent_of(zone: &str) -> Option<&str> {
    Some(zone.strip_prefix("agent:")?.split_once(':')?.0)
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

impl AppendOnlyLog for ZoneFile {
    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let index = offset / PART_BYTES;
            let within = (offset % PART_BYTES) as usize;
            let length = buffer.len().min(PART_BYTES as usize - within);
            let wanted = buffer.split_off_mut(..length).context("a part is out of range")?;
            let part = self.part(index)?;
            let stored = part.get(within..).unwrap_or_default();
            let count = stored.len().min(length);
            if count < length && !self.store.may_have_holes {
                bail!("part {index} is still being written");
            }
            wanted[..count].copy_from_slice(&stored[..count]);
            // Blanks cost only the line that the hole is in.
            wanted[count..].fill(b' ');
            offset += length as u64;
        }
        Ok(())
    }

    fn damage(&self) -> Option<String> {
        self.damage.borrow().clone()
    }

    /// A fork's zone begins as a copy of its parent's, so the bytes are at the same offsets there.
    fn is_copy(&self, records: Range<u64>) -> bool {
        let originals = self.originals.get_or_init(|| self.find_originals().unwrap_or_default());
        if originals.is_empty() {
            return false;
        }
        let last_record = self.bytes(records.end..self.stat.size.min(records.end + PART_BYTES));
        let line_end = memchr::memchr(b'\n', &last_record.unwrap_or_default());
        let end = records.end + line_end.unwrap_or_default() as u64;
        originals.iter().any(|original| {
            (records.start..end).step_by(PART_BYTES as usize).all(|start| {
                let piece = start..end.min(start + PART_BYTES);
                original.bytes(piece.clone()).is_some_and(|bytes| Some(bytes) == self.bytes(piece))
            })
        })
    }
}
