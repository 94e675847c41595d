//! Where a transcript's bytes come from: a file, or a zone in one of AgentMux's stores.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::providers::gemini::decoder as gemini;
use crate::sources::agentmux::zone::Zone;
use crate::{clock, disk, text};

const LARGEST_DOCUMENT: u64 = 64 << 20;
const LARGEST_UNPACKED: u64 = 2 << 30;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Location {
    File(PathBuf),
    Zone { store: PathBuf, zone: String },
}

impl Location {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            Self::Zone { .. } => None,
        }
    }

    /// Names the transcript in `state.db`, the same by whichever path it was reached.
    pub fn key(&self) -> String {
        match self {
            Self::File(path) => disk::canonical(path).to_string_lossy().into_owned(),
            Self::Zone { .. } => self.to_string(),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(formatter, "{}", path.display()),
            Self::Zone { store, zone } => write!(formatter, "{}#{zone}", store.display()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stat {
    /// The first byte that can be read.
    pub start: u64,
    pub size: u64,
    pub modified: Timestamp,
    /// Changes when the content is replaced rather than appended to.
    pub identity: u64,
}

impl Stat {
    pub fn of_file(metadata: &std::fs::Metadata) -> Self {
        let modified = metadata.modified().map(clock::from_system).unwrap_or_default();
        Self {
            start: 0,
            size: metadata.len(),
            modified,
            identity: std::os::unix::fs::MetadataExt::ino(metadata),
        }
    }
}

enum Bytes {
    File(File),
    Zone(Box<Zone>),
}

/// A transcript as it was when it was opened. It is held for one read, never between reads.
pub struct Transcript {
    pub location: Location,
    pub stat: Stat,
    bytes: Bytes,
}

impl Transcript {
    pub fn open(location: &Location) -> Result<Self> {
        let open = || -> Result<(Stat, Bytes)> {
            Ok(match location {
                Location::File(path) => {
                    let file = disk::open_regular(path)?;
                    let stat = Stat::of_file(&file.metadata()?);
                    match unpacked(&file, path)? {
                        Some(lines) => {
                            (Stat { size: lines.metadata()?.len(), ..stat }, Bytes::File(lines))
                        }
                        None => (stat, Bytes::File(file)),
                    }
                }
                Location::Zone { store, zone } => {
                    let (zone, stat) = Zone::open(store, zone)?;
                    (stat, Bytes::Zone(Box::new(zone)))
                }
            })
        };
        let (stat, bytes) = open().with_context(|| format!("cannot read {location}"))?;
        Ok(Self { location: location.clone(), stat, bytes })
    }

    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        self.read_into(range, &mut buffer)?;
        Ok(buffer)
    }

    pub fn read_into(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize((range.end - range.start) as usize, 0);
        let read = match &self.bytes {
            Bytes::File(file) => {
                file.read_exact_at(buffer, range.start).map_err(anyhow::Error::from)
            }
            Bytes::Zone(zone) => zone.read(range.start, buffer),
        };
        read.with_context(|| format!("cannot read {}", self.location))
    }

    /// A hash of the bytes just before `offset`, which tells later whether a cursor there still holds.
    pub fn anchor(&self, offset: u64) -> Result<Option<u64>> {
        if !(self.stat.start..=self.stat.size).contains(&offset) {
            return Ok(None);
        }
        Ok(Some(text::quick_hash(
            self.read(offset.saturating_sub(1024).max(self.stat.start)..offset)?,
        )))
    }
}

/// A compressed file, or one JSON document, as lines in a temporary file that has no name.
fn unpacked(file: &File, path: &Path) -> Result<Option<File>> {
    let mut magic = [0; 4];
    let _ = file.read_at(&mut magic, 0)?;
    let unreadable = |reason: &str| Err(Unreadable(reason.to_owned()).into());
    let content: Box<dyn Read> = match magic {
        [0x28, 0xB5, 0x2F, 0xFD] => Box::new(zstd::Decoder::new(file)?),
        [0x1F, 0x8B, ..] => {
            return unreadable("it is compressed with gzip, which is not read; unpack it first");
        }
        [b'{', second, ..]
            if second.is_ascii_whitespace() && second != b' '
                || path.extension().is_some_and(|extension| extension == "json") =>
        {
            let Some(lines) = disk::read_stream_capped(file, LARGEST_DOCUMENT)
                .ok()
                .and_then(|bytes| gemini::document_as_lines(&bytes))
            else {
                return Ok(None);
            };
            Box::new(io::Cursor::new(lines))
        }
        _ => return Ok(None),
    };
    let mut lines = tempfile::tempfile()?;
    match io::copy(&mut content.take(LARGEST_UNPACKED), &mut lines) {
        Ok(LARGEST_UNPACKED) => unreadable("it unpacks to more than 2 GiB"),
        Ok(_) => Ok(Some(lines)),
        Err(error) if error.raw_os_error().is_some() => Err(error.into()),
        Err(error) => unreadable(&format!("its compression is damaged: {error}")),
    }
}

pub fn is_missing(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
}

/// A transcript whose content cannot be understood, so that trying again would not help.
#[derive(Debug)]
pub struct Unreadable(pub String);

impl fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Unreadable {}
