//! Lets the hooks of one session start share one delivery, with no sidecar between them.
//!
//! The file is a header (when it was composed, the parts claimed, the parts printed) and then the delivery as JSON.

use std::fs::{self, File, OpenOptions};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::{Delivery, Source};
use crate::home::Home;
use crate::transcript::Stat;
use crate::{clock, disk, text};

/// A hook that comes later than this belongs to another start.
const SHARED_FOR: Duration = Duration::from_secs(5);
/// For this long, the fallback stands down.
const JUST_NOW: Duration = Duration::from_secs(60);
/// Each delivery looks at this many other spools, and removes the old ones.
const TIDIED: usize = 4;
const HEADER_BYTES: usize = 10;

#[derive(Clone, Copy)]
struct Header {
    composed: i64,
    claimed: u8,
    printed: u8,
}

impl Header {
    fn read(file: &File) -> Option<Self> {
        let mut bytes = [0; HEADER_BYTES];
        file.read_exact_at(&mut bytes, 0).ok()?;
        let [time @ .., claimed, printed] = bytes;
        Some(Self { composed: i64::from_le_bytes(time), claimed, printed })
    }

    fn write(self, file: &File) -> std::io::Result<()> {
        file.write_all_at(
            &[&self.composed.to_le_bytes()[..], &[self.claimed, self.printed]].concat(),
            0,
        )
    }

    fn is_within(self, span: Duration, now: Timestamp) -> bool {
        u128::from(now.as_microsecond().abs_diff(self.composed)) < span.as_micros()
    }
}

fn path_of(home: &Home, session: &str, source: Source) -> PathBuf {
    home.derived("spool").join(format!("{:016x}.{}", text::quick_hash(session), source.name()))
}

/// One hook's share of a delivery.
pub struct Claim {
    pub delivery: Delivery,
    file: File,
    composed: i64,
    bit: u8,
}

/// `part` is 1 to 8. The first hook to arrive composes, while the others wait for the lock.
pub fn claim(
    home: &Home,
    session: &str,
    source: Source,
    part: usize,
    compose: impl FnOnce() -> Delivery,
) -> Result<Claim> {
    let (path, bit) = (path_of(home, session, source), 1 << (part - 1));
    let mut file = disk::open_private(&path, OpenOptions::new().read(true).write(true))?;
    file.lock()?;
    let joinable = Header::read(&file)
        .filter(|header| header.is_within(SHARED_FOR, clock::now()) && header.claimed & bit == 0);
    let shared = joinable.and_then(|header| {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        // What follows the first value is left from a longer delivery.
        Some((
            header,
            serde_json::Deserializer::from_slice(bytes.get(HEADER_BYTES..)?)
                .into_iter()
                .next()?
                .ok()?,
        ))
    });
    let (header, delivery) = match shared {
        Some(shared) => shared,
        None => {
            let (delivery, was) = (compose(), file.metadata()?.len() as usize);
            let mut json = serde_json::to_vec(&delivery)?;
            // Blanking is quicker than truncating, after which file systems flush.
            json.resize(json.len().max(was.saturating_sub(HEADER_BYTES)), b' ');
            file.write_all_at(&json, HEADER_BYTES as u64)?;
            tidy(&path);
            (Header { composed: clock::now().as_microsecond(), claimed: 0, printed: 0 }, delivery)
        }
    };
    Header { claimed: header.claimed | bit, ..header }.write(&file)?;
    file.unlock()?;
    Ok(Claim { delivery, file, composed: header.composed, bit })
}

impl Claim {
    /// Notes that this part was printed, and returns whether it was the last.
    pub fn acknowledge(&self) -> Result<bool> {
        self.file.lock()?;
        let Some(mut header) =
            Header::read(&self.file).filter(|header| header.composed == self.composed)
        else {
            return Ok(false);
        };
        header.printed |= self.bit;
        header.write(&self.file)?;
        self.file.unlock()?;
        Ok(header.printed.count_ones() as usize == self.delivery.parts.len())
    }
}

pub fn has_just_delivered(home: &Home, session: &str, source: Source) -> bool {
    let header =
        File::open(path_of(home, session, source)).ok().and_then(|file| Header::read(&file));
    header.is_some_and(|header| header.printed != 0 && header.is_within(JUST_NOW, clock::now()))
}

fn tidy(own: &std::path::Path) {
    for entry in
        disk::entries(disk::folder_of(own)).filter(|entry| entry.path() != own).take(TIDIED)
    {
        if entry.metadata().is_ok_and(|metadata| {
            clock::elapsed(Stat::of_file(&metadata).modified, clock::now()) > JUST_NOW
        }) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
