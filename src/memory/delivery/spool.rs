//! Lets the hooks of one session start share one delivery, with no sidecar between them.
//!
//! The file is a header (when it was composed, the parts claimed, the parts printed) and then the delivery as JSON.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::source::Source;
use super::split::Delivery;
use crate::home::Home;
use crate::{clock, disk, text};

/// A hook that comes later than this belongs to another start.
const SHARED_FOR: Duration = Duration::from_secs(5);
/// For this long after a delivery, no fallback message is sent. Then its spool may be removed.
const KEPT_FOR: Duration = Duration::from_secs(60);
/// Each delivery looks at this many other spools, and removes the old ones.
const SPOOLS_CHECKED: usize = 4;
const HEADER_BYTES: usize = 10;

#[derive(Clone, Copy)]
struct Header {
    /// In Unix microseconds. It also tells one delivery from the next.
    composed_at: i64,
    /// A bit for each part that a hook has taken on.
    claimed_parts: u8,
    /// A bit for each part that a hook has printed.
    printed_parts: u8,
}

impl Header {
    fn new(now: Timestamp) -> Self {
        Self { composed_at: now.as_microsecond(), claimed_parts: 0, printed_parts: 0 }
    }

    fn read(file: &File) -> Option<Self> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_exact_at(&mut bytes, 0).ok()?;
        let [time @ .., claimed_parts, printed_parts] = bytes;
        Some(Self { composed_at: i64::from_le_bytes(time), claimed_parts, printed_parts })
    }

    fn write(self, file: &File) -> io::Result<()> {
        let mut bytes = self.composed_at.to_le_bytes().to_vec();
        bytes.extend([self.claimed_parts, self.printed_parts]);
        file.write_all_at(&bytes, 0)
    }

    fn is_within(self, span: Duration, now: Timestamp) -> bool {
        u128::from(now.as_microsecond().abs_diff(self.composed_at)) < span.as_micros()
    }
}

struct Spool {
    header: Header,
    delivery: Delivery,
}

impl Spool {
    /// The file's delivery, if it is fresh and no hook has claimed this part of it.
    fn read_if_shared(mut file: &File, part_bit: u8, now: Timestamp) -> Option<Self> {
        let header = Header::read(file)?;
        if !header.is_within(SHARED_FOR, now) || header.claimed_parts & part_bit != 0 {
            return None;
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        // What follows the first value is left from a longer delivery.
        let json = serde_json::Deserializer::from_slice(bytes.get(HEADER_BYTES..)?);
        let delivery = json.into_iter().next()?.ok()?;
        Some(Self { header, delivery })
    }
}

/// One hook's share of a delivery.
pub struct Claim {
    pub delivery: Delivery,
    file: File,
    composed_at: i64,
    part_bit: u8,
}

/// `part` is 1 to 8. The first hook to arrive composes, while the others wait for the lock.
pub fn claim(
    home: &Home,
    session: &str,
    source: Source,
    part: usize,
    compose: impl FnOnce() -> Delivery,
) -> Result<Claim> {
    let path = path_of(home, session, source);
    let part_bit = 1 << (part - 1);
    let file = disk::open_private(&path, OpenOptions::new().read(true).write(true))?;
    file.lock()?;
    let mut spool = match Spool::read_if_shared(&file, part_bit, clock::now()) {
        Some(shared) => shared,
        None => {
            let delivery = compose();
            write_delivery(&file, &delivery)?;
            remove_old_spools(&path, clock::now());
            Spool { header: Header::new(clock::now()), delivery }
        }
    };
    spool.header.claimed_parts |= part_bit;
    spool.header.write(&file)?;
    file.unlock()?;
    Ok(Claim { delivery: spool.delivery, file, composed_at: spool.header.composed_at, part_bit })
}

impl Claim {
    /// Notes that this part was printed, and returns whether it was the last.
    pub fn acknowledge(&self) -> Result<bool> {
        self.file.lock()?;
        let Some(mut header) = Header::read(&self.file) else { return Ok(false) };
        // A later start has put its own delivery in the file.
        if header.composed_at != self.composed_at {
            return Ok(false);
        }
        header.printed_parts |= self.part_bit;
        header.write(&self.file)?;
        self.file.unlock()?;
        Ok(header.printed_parts.count_ones() as usize == self.delivery.parts.len())
    }
}

pub fn has_just_delivered(home: &Home, session: &str, source: Source) -> bool {
    let Ok(file) = File::open(path_of(home, session, source)) else { return false };
    let Some(header) = Header::read(&file) else { return false };
    header.printed_parts != 0 && header.is_within(KEPT_FOR, clock::now())
}

fn path_of(home: &Home, session: &str, source: Source) -> PathBuf {
    home.spool().join(format!("{:016x}.{}", text::quick_hash(session), source.name()))
}

fn write_delivery(file: &File, delivery: &Delivery) -> Result<()> {
    let old_length = (file.metadata()?.len() as usize).saturating_sub(HEADER_BYTES);
    let mut json = serde_json::to_vec(delivery)?;
    // Blanking is quicker than truncating, after which file systems flush.
    json.resize(json.len().max(old_length), b' ');
    Ok(file.write_all_at(&json, HEADER_BYTES as u64)?)
}

fn remove_old_spools(own: &Path, now: Timestamp) {
    let others = disk::entries(disk::folder_of(own)).filter(|entry| entry.path() != own);
    for entry in others.take(SPOOLS_CHECKED) {
        if let Ok(modified_at) = entry.metadata().and_then(|metadata| metadata.modified())
            && clock::elapsed(clock::from_system(modified_at), now) > KEPT_FOR
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}
