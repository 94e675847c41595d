//! Private folders, capped reads and atomic writes.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::thread::ScopedJoinHandle;
use std::time::SystemTime;

use anyhow::{Context, Result};
use rustix::fs::OFlags;
use tempfile::NamedTempFile;

const KIB: u64 = 1024;
const MIB: u64 = 1024 * KIB;
const PRIVATE_FOLDER_MODE: u32 = 0o700;
const PRIVATE_FILE_MODE: u32 = 0o600;
/// Most files are smaller, and so are read in one call.
const FIRST_READ_BYTES: usize = 4096;
/// The dot hides a draft from people and from the index.
const DRAFT_PREFIX: &str = ".panewise-draft-";
/// As in Linux. A longer chain of symlinks is taken to be a loop.
const MOST_LINKS: usize = 40;
/// Fewer items than this are not worth a thread.
const SMALLEST_SHARE: usize = 1000;

/// Whether a write waits for the disk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Durability {
    /// The file survives a power cut once the write has returned.
    Flushed,
    /// For a file that can be made again, or one of a batch that the caller flushes at its end.
    Unflushed,
}

pub fn create_private_dir(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER_MODE).create(dir);
    created.with_context(|| format!("cannot create {}", dir.display()))
}

/// Opens `path` for the owner alone, creating it and its folder if need be.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> Result<File> {
    options.create(true).mode(PRIVATE_FILE_MODE);
    let opened = match options.open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            create_private_dir(folder_of(path))?;
            options.open(path)
        }
        opened => opened,
    };
    opened.with_context(|| format!("cannot open {}", path.display()))
}

/// Opens a regular file. Anything else is refused, since reading a pipe or a device may never end.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let no_wait = OFlags::NONBLOCK.bits().cast_signed();
    let file = OpenOptions::new().read(true).custom_flags(no_wait).open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// The content of a regular file of at most `limit` bytes.
pub fn read_capped(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_stream_capped(open_regular(path)?, limit)
}

pub fn read_stream_capped(stream: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(FIRST_READ_BYTES);
    stream.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {}", size_in_words(limit))));
    }
    Ok(bytes)
}

fn size_in_words(bytes: u64) -> String {
    if bytes.is_multiple_of(MIB) {
        format!("{} MiB", bytes / MIB)
    } else {
        format!("{} KiB", bytes / KIB)
    }
}

/// Replaces `path` whole or not at all, by writing a draft beside it and renaming that.
///
/// A symlink is followed, and an existing file keeps its mode. A new file, and any folder that is
/// made for it, is for the owner alone.
pub fn replace_file(path: &Path, content: &[u8], durability: Durability) -> Result<()> {
    let replaced = replace_by_draft(&behind_links(path), content, durability);
    replaced.with_context(|| format!("cannot write {}", path.display()))
}

fn replace_by_draft(target: &Path, content: &[u8], durability: Durability) -> Result<()> {
    let folder = folder_of(target);
    let mut draft = create_draft(folder)?;
    draft.as_file_mut().write_all(content)?;
    if let Ok(existing) = fs::metadata(target) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    if durability == Durability::Flushed {
        draft.as_file().sync_data()?;
    }
    // The whole error would keep the draft on disk for as long as it lives.
    draft.persist(target).map_err(|failure| failure.error)?;
    if durability == Durability::Flushed {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}

fn create_draft(folder: &Path) -> Result<NamedTempFile> {
    let create = || tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder);
    match create() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            create_private_dir(folder)?;
            Ok(create()?)
        }
        created => Ok(created?),
    }
}

/// Removes the drafts that a crash left in `folder`. Nobody else may be writing there.
pub fn remove_drafts(folder: &Path) {
    for entry in entries(folder) {
        if entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Where a chain of symlinks ends, whether or not anything is there.
pub fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = path.read_link() else { break };
        path = folder_of(&path).join(target);
    }
    path
}

/// The parent of `path`, which for a bare name is `.`.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}

/// The last part of `path`; empty if it has none, or that is not UTF-8.
pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The entries of a folder; none if it cannot be read.
pub fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

/// `None` if there is nothing at `path`, or it cannot be reached.
pub fn modified_at(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// `path` without symlinks, as far as it exists.
pub fn canonical(path: &Path) -> PathBuf {
    if let Ok(real) = fs::canonicalize(path) {
        return real;
    }
    match path.file_name() {
        Some(name) => canonical(folder_of(path)).join(name),
        None => path.to_owned(),
    }
}

/// Maps `items` in order, on several threads if they are many. It is for thousands of small system calls.
pub fn map_in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let map_share = |share: &[T]| share.iter().map(&work).collect::<Vec<R>>();
    if items.len() < 2 * SMALLEST_SHARE {
        return map_share(items);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let share_size = items.len().div_ceil(cores).max(SMALLEST_SHARE);
    let (own_share, others) = items.split_at(share_size);
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for share in others.chunks(share_size) {
            threads.push(std::thread::Builder::new().spawn_scoped(scope, move || map_share(share)));
        }
        let mut results = map_share(own_share);
        for (share, thread) in others.chunks(share_size).zip(threads) {
            match thread.map(ScopedJoinHandle::join) {
                Ok(Ok(mapped)) => results.extend(mapped),
                // A share whose thread did not start or finish is done on this one.
                _ => results.extend(map_share(share)),
            }
        }
        results
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    use super::*;

    fn mode_of(path: &Path) -> u32 {
        path.metadata().unwrap().mode() & 0o777
    }

    #[test]
    fn new_files_are_private_and_old_ones_keep_their_modes_and_links() {
        for durability in [Durability::Flushed, Durability::Unflushed] {
            let root = tempfile::tempdir().unwrap();
            let file = root.path().join("new/file");
            replace_file(&file, b"first", durability).unwrap();
            assert_eq!(mode_of(&file), 0o600);
            assert_eq!(mode_of(folder_of(&file)), 0o700);

            let link = root.path().join("link");
            symlink("new/file", &link).unwrap();
            fs::set_permissions(&file, fs::Permissions::from_mode(0o640)).unwrap();
            replace_file(&link, b"second", durability).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read(&file).unwrap(), b"second");
            assert_eq!(mode_of(&file), 0o640);
            assert_eq!(entries(folder_of(&file)).count(), 1);
        }
    }

    #[test]
    fn a_failed_write_leaves_no_draft() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("folder");
        fs::create_dir(&folder).unwrap();
        let error = replace_file(&folder, b"text", Durability::Unflushed).unwrap_err();
        assert_eq!(entries(root.path()).count(), 1, "{error}");
    }

    #[test]
    fn mapping_in_parallel_keeps_the_order() {
        let numbers: Vec<usize> = (0..5 * SMALLEST_SHARE + 1).collect();
        assert_eq!(map_in_parallel(&numbers, |number| *number), numbers);
    }
}
