//! Cuts a growing transcript into lines, in bounded memory.

use anyhow::Result;

use super::bytes::Transcript;

pub const LONGEST_LINE: u64 = 16 << 20;
const CHUNK: u64 = 128 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Lines {
    /// The start of the first line that has not been given out.
    position: u64,
    /// There is no newline from `position` up to here.
    scanned: u64,
}

/// A line's offset and bytes; no bytes if it is too long to read.
pub type Line<'a> = (u64, Option<&'a [u8]>);

impl Lines {
    pub fn at(position: u64) -> Self {
        Self { position, scanned: position }
    }

    pub fn scanned(&self) -> u64 {
        self.scanned
    }

    /// Gives out each line whose newline lies before `end`.
    pub fn read(
        &mut self,
        transcript: &Transcript,
        end: u64,
        mut each: impl FnMut(Line<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut chunk = Vec::new();
        while self.scanned < end {
            let base = self.scanned;
            transcript.read_into(base..end.min(base + CHUNK), &mut chunk)?;
            for newline in memchr::memchr_iter(b'\n', &chunk) {
                let line_end = base + newline as u64;
                match self.position.checked_sub(base) {
                    Some(start) => each((self.position, Some(&chunk[start as usize..newline])))?,
                    None => each((self.position, self.fetch(transcript, line_end)?.as_deref()))?,
                }
                self.position = line_end + 1;
            }
            self.scanned = base + chunk.len() as u64;
        }
        Ok(())
    }

    /// The last line, if it has no newline. The cursor stays before it.
    pub fn unfinished(&self, transcript: &Transcript) -> Result<Option<(u64, Vec<u8>)>> {
        let bytes = self.fetch(transcript, self.scanned)?.filter(|bytes| !bytes.is_empty());
        Ok(bytes.map(|bytes| (self.position, bytes)))
    }

    /// A line that began in an earlier chunk is read again whole, so that nothing is held between reads.
    fn fetch(&self, transcript: &Transcript, end: u64) -> Result<Option<Vec<u8>>> {
        (end - self.position <= LONGEST_LINE)
            .then(|| transcript.read(self.position..end))
            .transpose()
    }
}
