//! Reads a file that is compressed with zstd, without ever writing down what it holds.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::num::NonZeroUsize;
use std::sync::{LazyLock, Mutex, PoisonError};

use jiff::Timestamp;
use lru::LruCache;

use super::location::Stat;

const LARGEST_UNPACKED: u64 = 2 << 30;
const STEP_BYTES: u64 = 128 << 10;
/// Readers step back to the start of a line. A step further back than this unpacks from the start again.
const KEPT_BYTES: usize = 4 << 20;
const SIZES_KEPT: NonZeroUsize = NonZeroUsize::new(4096).unwrap();

/// The size of what a file holds, or why it cannot be read.
pub type UnpackedSize = Result<u64, String>;

#[derive(PartialEq, Eq, Hash)]
struct FileVersion {
    identity: u64,
    size: u64,
    modified: Timestamp,
}

/// Only unpacking tells the size, so it is remembered: opening an unchanged file then costs nothing.
static SIZES: LazyLock<Mutex<LruCache<FileVersion, UnpackedSize>>> =
    LazyLock::new(|| Mutex::new(LruCache::sparse(SIZES_KEPT)));

/// `stat` is the compressed file's.
pub fn unpacked_size(file: &File, stat: Stat) -> io::Result<UnpackedSize> {
    let sizes = || SIZES.lock().unwrap_or_else(PoisonError::into_inner);
    let version = FileVersion { identity: stat.identity, size: stat.size, modified: stat.modified };
    if let Some(known) = sizes().get(&version) {
        return Ok(known.clone());
    }
    let size = match io::copy(&mut decoder(file)?.take(LARGEST_UNPACKED), &mut io::sink()) {
        Ok(LARGEST_UNPACKED) => Err("it unpacks to more than 2 GiB".to_owned()),
        Ok(size) => Ok(size),
        Err(error) if error.raw_os_error().is_some() => return Err(error),
        Err(error) => Err(format!("its compression is damaged: {error}")),
    };
    sizes().put(version, size.clone());
    Ok(size)
}

type Decoder = zstd::Decoder<'static, BufReader<File>>;

fn decoder(file: &File) -> io::Result<Decoder> {
    let mut file = file.try_clone()?;
    file.rewind()?;
    zstd::Decoder::new(file)
}

pub struct PackedFile {
    file: File,
    /// `None` until the first read, and after one that failed.
    unpacking: RefCell<Option<Unpacking>>,
}

impl PackedFile {
    pub fn new(file: File) -> Self {
        Self { file, unpacking: RefCell::new(None) }
    }

    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut unpacking = match self.unpacking.take() {
            Some(unpacking) if unpacking.kept_offset <= offset => unpacking,
            _ => Unpacking { decoder: decoder(&self.file)?, kept: Vec::new(), kept_offset: 0 },
        };
        let mut filled = 0;
        while filled < buffer.len() {
            let available = unpacking.bytes_from(offset + filled as u64)?;
            let count = available.len().min(buffer.len() - filled);
            buffer[filled..filled + count].copy_from_slice(&available[..count]);
            filled += count;
        }
        self.unpacking.replace(Some(unpacking));
        Ok(())
    }
}

struct Unpacking {
    decoder: Decoder,
    /// The bytes that the decoder gave last.
    kept: Vec<u8>,
    kept_offset: u64,
}

impl Unpacking {
    /// At least one byte. `offset` is not before what is kept.
    fn bytes_from(&mut self, offset: u64) -> io::Result<&[u8]> {
        while self.kept_offset + self.kept.len() as u64 <= offset {
            if self.kept.len() >= 2 * KEPT_BYTES {
                self.kept.drain(..KEPT_BYTES);
                self.kept_offset += KEPT_BYTES as u64;
            }
            if (&mut self.decoder).take(STEP_BYTES).read_to_end(&mut self.kept)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(&self.kept[(offset - self.kept_offset) as usize..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_is_read_in_any_order_and_little_is_kept() {
        let content: Vec<u8> = (0..5_000_000_u32).flat_map(u32::to_le_bytes).collect();
        let mut file = tempfile::tempfile().unwrap();
        zstd::stream::copy_encode(content.as_slice(), &mut file, 1).unwrap();
        let stat = Stat::of_file(&file.metadata().unwrap());
        assert_eq!(unpacked_size(&file, stat).unwrap(), Ok(20_000_000));
        let packed = PackedFile::new(file);
        for range in [19_999_000..20_000_000, 19_000_000..19_000_010, 3..9, 100..12_000_000, 0..1] {
            let mut buffer = vec![0; range.len()];
            packed.read_exact_at(&mut buffer, range.start as u64).unwrap();
            assert!(buffer == content[range.clone()], "{range:?}");
            assert!(packed.unpacking.borrow().as_ref().unwrap().kept.len() <= 2 * KEPT_BYTES);
        }
        assert!(packed.read_exact_at(&mut [0; 2], 19_999_999).is_err());
    }
}
