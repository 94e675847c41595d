//! An open transcript: a run of bytes that only grows.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::location::{Location, Stat};
use super::packed::{self, PackedFile};
use crate::{disk, text};

const LARGEST_DOCUMENT: u64 = 64 << 20;
/// How many bytes before a cursor are hashed to check it later.
const ANCHOR_BYTES: u64 = 1024;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const GZIP_MAGIC: [u8; 2] = [0x1F, 0x8B];

/// Lines of JSON that are only ever added to, wherever they are kept.
///
/// A CLI whose rows change in place fits by presenting only the rows that are finished, in order.
pub trait AppendOnlyLog {
    /// Fills all of `buffer` from `offset`. The caller stays within the [`Stat`] that came with the log.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    /// What was wrong with a stretch that has been read as blanks, if any has.
    fn damage(&self) -> Option<String> {
        None
    }

    /// Whether the records that start from one offset up to another, both included, were copied from
    /// another conversation, which still has them.
    fn is_copy(&self, _records: Range<u64>) -> bool {
        false
    }
}

impl AppendOnlyLog for File {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        Ok(self.read_exact_at(buffer, offset)?)
    }
}

impl AppendOnlyLog for PackedFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        Ok(self.read_exact_at(buffer, offset)?)
    }
}

/// The lines that a [`DocumentReader`] made.
struct DocumentLines(String);

impl AppendOnlyLog for DocumentLines {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let mut rest = self.0.as_bytes().get(offset as usize..).unwrap_or_default();
        Ok(io::Read::read_exact(&mut rest, buffer)?)
    }
}

/// Turns a file that is one JSON document into lines, if it knows the document's kind.
pub type DocumentReader = fn(&[u8]) -> Option<String>;

/// A transcript whose content cannot be understood, so that trying again would not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(pub String);

pub fn is_missing(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// A transcript as it was when it was opened. It is held for one read, never between reads.
pub struct Transcript {
    pub location: Location,
    pub stat: Stat,
    log: Box<dyn AppendOnlyLog>,
}

impl Transcript {
    pub fn new(location: Location, stat: Stat, log: impl AppendOnlyLog + 'static) -> Self {
        Self { location, stat, log: Box::new(log) }
    }

    /// Opens a file of lines, which may be compressed.
    pub fn open_file(path: &Path) -> Result<Self> {
        Self::open_file_or_document(path, |_| None)
    }

    pub fn open_file_or_document(path: &Path, read_document: DocumentReader) -> Result<Self> {
        Self::open_any_file(path, read_document)
            .with_context(|| format!("cannot read {}", path.display()))
    }

    fn open_any_file(path: &Path, read_document: DocumentReader) -> Result<Self> {
        let file = disk::open_regular(path)?;
        let stat = Stat::of_file(&file.metadata()?);
        let location = Location::File(path.to_owned());
        let mut magic = [0; 4];
        let length = FileExt::read_at(&file, &mut magic, 0)?;
        let magic = &magic[..length];
        if magic == ZSTD_MAGIC {
            let size = packed::unpacked_size(&file, stat)?.map_err(Unreadable)?;
            return Ok(Self::new(location, Stat { size, ..stat }, PackedFile::new(file)));
        }
        if magic.starts_with(&GZIP_MAGIC) {
            bail!(Unreadable(
                "it is compressed with gzip, which is not read; unpack it first".into()
            ));
        }
        if may_be_document(magic, path)
            && let Ok(document) = disk::read_stream_capped(&file, LARGEST_DOCUMENT)
            && let Some(lines) = read_document(&document)
        {
            let size = lines.len() as u64;
            return Ok(Self::new(location, Stat { size, ..stat }, DocumentLines(lines)));
        }
        Ok(Self::new(location, stat, file))
    }

    pub fn damage(&self) -> Option<String> {
        self.log.damage()
    }

    /// See [`AppendOnlyLog::is_copy`].
    pub fn is_copy(&self, records: Range<u64>) -> bool {
        self.log.is_copy(records)
    }

    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        self.read_into(range, &mut buffer)?;
        Ok(buffer)
    }

    pub fn read_into(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize((range.end - range.start) as usize, 0);
        let read = self.log.read_at(range.start, buffer);
        read.with_context(|| format!("cannot read {}", self.location))
    }

    /// A hash of the bytes just before `offset`, which tells later whether a cursor there still holds.
    /// `None` if the offset is outside the transcript.
    pub fn anchor(&self, offset: u64) -> Result<Option<u64>> {
        if offset < self.stat.start || offset > self.stat.size {
            return Ok(None);
        }
        let from = offset.saturating_sub(ANCHOR_BYTES).max(self.stat.start);
        Ok(Some(text::quick_hash(self.read(from..offset)?)))
    }
}

/// A record on one line never has a line break straight after its opening brace.
fn may_be_document(start: &[u8], path: &Path) -> bool {
    let is_named_json = path.extension().is_some_and(|extension| extension == "json");
    match start {
        [b'{', b'\n' | b'\r' | b'\t', ..] => true,
        [b'{', ..] => is_named_json,
        _ => false,
    }
}
