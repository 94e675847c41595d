//! Private folders, atomic writes and locks between processes.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::fs::OFlags;

pub fn create_private_dir(dir: &Path) -> Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| format!("cannot create {}", dir.display()))
}

/// Opens `path` for the owner alone, creating it and its folder if need be.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> Result<File> {
    options.create(true).mode(0o600);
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
    let mut bytes = Vec::with_capacity(4096);
    stream.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {} KiB", limit / 1024)));
    }
    Ok(bytes)
}

/// Replaces `path` whole or not at all. A symlink is followed, and an existing file keeps its mode.
pub fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    let target = behind_links(path);
    let folder = folder_of(&target);
    create_private_dir(folder)?;
    let write = || -> io::Result<()> {
        let mut draft = tempfile::Builder::new().prefix(".panewise-").tempfile_in(folder)?;
        draft.write_all(content)?;
        if let Ok(existing) = fs::metadata(&target) {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.as_file().sync_data()?;
        draft.persist(&target)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces a file that can be made again, so is not worth waiting for the disk.
pub fn write_disposable(path: &Path, content: &[u8]) -> Result<()> {
    let draft = path.with_extension(format!("{}.draft", std::process::id()));
    let mut file = open_private(&draft, OpenOptions::new().write(true).truncate(true))?;
    let written = file.write_all(content).and_then(|()| fs::rename(&draft, path));
    written
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Where a chain of symlinks ends, whether or not anything is there.
pub fn behind_links(path: &Path) -> PathBuf {
    std::iter::successors(Some(path.to_owned()), |path| {
        Some(folder_of(path).join(path.read_link().ok()?))
    })
    .take(40)
    .last()
    .unwrap_or_default()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The entries of a folder; none if it cannot be read.
pub fn entries(dir: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(dir).into_iter().flatten().flatten()
}

/// `path` without symlinks, as far as it exists.
pub fn canonical(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(_), Some(name)) => canonical(folder_of(path)).join(name),
        _ => path.to_owned(),
    })
}

/// Waits for an exclusive lock, which is held until the file is dropped.
pub fn lock(path: &Path) -> Result<File> {
    let file = open_private(path, OpenOptions::new().read(true).write(true))?;
    file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
    Ok(file)
}

/// For thousands of small system calls. A short list stays on this thread, as does a share that gets none.
pub fn map_in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const LEAST_SHARE: usize = 1000;
    let do_share = |share: &[T]| share.iter().map(&work).collect::<Vec<R>>();
    if items.len() < 2 * LEAST_SHARE {
        return do_share(items);
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let mut shares = items.chunks(items.len().div_ceil(threads).max(LEAST_SHARE));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let start = |share| {
            (share, std::thread::Builder::new().spawn_scoped(scope, move || do_share(share)))
        };
        let started: Vec<_> = shares.map(start).collect();
        let mut results = do_share(own);
        for (share, thread) in started {
            results.extend(
                thread
                    .ok()
                    .and_then(|thread| thread.join().ok())
                    .unwrap_or_else(|| do_share(share)),
            );
        }
        results
    })
}
