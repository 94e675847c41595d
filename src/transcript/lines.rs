//! Cuts a growing transcript into lines, in bounded memory.

use anyhow::Result;

use super::bytes::Transcript;
use super::shorten::Shortener;

pub const LONGEST_LINE: u64 = 16 << 20;
const CHUNK_BYTES: u64 = 128 << 10;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub offset: u64,
    /// `None` if the line is too long to read, even with its long strings cut short.
    pub bytes: Option<&'a [u8]>,
    pub is_too_long: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Lines {
    /// The start of the first line that has not been given out.
    line_offset: u64,
    /// There is no newline from `line_offset` up to here.
    scanned_offset: u64,
}

impl Lines {
    pub fn at(offset: u64) -> Self {
        Self { line_offset: offset, scanned_offset: offset }
    }

    pub fn scanned(&self) -> u64 {
        self.scanned_offset
    }

    /// Gives out each line whose newline lies before `end`.
    pub fn read(
        &mut self,
        transcript: &Transcript,
        end: u64,
        mut each: impl FnMut(Line<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut chunk = Vec::new();
        while self.scanned_offset < end {
            let chunk_offset = self.scanned_offset;
            transcript.read_into(chunk_offset..end.min(chunk_offset + CHUNK_BYTES), &mut chunk)?;
            for newline in memchr::memchr_iter(b'\n', &chunk) {
                let offset = self.line_offset;
                let line_end = chunk_offset + newline as u64;
                if let Some(start) = offset.checked_sub(chunk_offset) {
                    each(Line {
                        offset,
                        bytes: Some(&chunk[start as usize..newline]),
                        is_too_long: false,
                    })?;
                } else {
                    each(Line {
                        offset,
                        bytes: self.read_whole(transcript, line_end)?.as_deref(),
                        is_too_long: line_end - offset > LONGEST_LINE,
                    })?;
                }
                self.line_offset = line_end + 1;
            }
            self.scanned_offset = chunk_offset + chunk.len() as u64;
        }
        Ok(())
    }

    /// Gives out the last line, if it has no newline. The cursor stays before it.
    pub fn read_unfinished(
        &self,
        transcript: &Transcript,
        each: impl FnOnce(Line<'_>) -> Result<()>,
    ) -> Result<()> {
        match self.read_whole(transcript, self.scanned_offset)? {
            Some(bytes) if !bytes.is_empty() => {
                let is_too_long = self.scanned_offset - self.line_offset > LONGEST_LINE;
                each(Line { offset: self.line_offset, bytes: Some(&bytes), is_too_long })
            }
            _ => Ok(()),
        }
    }

    /// A line that began in an earlier chunk is read again whole, so that nothing is held between reads.
    fn read_whole(&self, transcript: &Transcript, end: u64) -> Result<Option<Vec<u8>>> {
        if end - self.line_offset <= LONGEST_LINE {
            return transcript.read(self.line_offset..end).map(Some);
        }
        let mut shortener = Shortener::default();
        let mut chunk = Vec::new();
        for start in (self.line_offset..end).step_by(CHUNK_BYTES as usize) {
            transcript.read_into(start..end.min(start + CHUNK_BYTES), &mut chunk)?;
            shortener.add(&chunk);
            if shortener.kept.len() as u64 > LONGEST_LINE {
                return Ok(None);
            }
        }
        Ok(Some(shortener.kept))
    }
}
