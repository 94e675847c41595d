//! Which memory files there are, and whether they have changed.

use std::fs::{DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;

use crate::memory::{Memory, Owner};
use crate::{disk, text};

/// How many folders deep a project's files are looked for. It also ends a loop of symlinks.
const DEEPEST_FOLDER: usize = 3;

pub struct ListedFile {
    /// Relative to the memory folder.
    pub path: String,
    /// It changes whenever the file does, or what is masked in it.
    pub stamp: i64,
}

struct FoundFile {
    path: String,
    entry: DirEntry,
}

/// It takes in the user's patterns, so that a new one has every file indexed again.
pub fn stamp_of(memory: &Memory, path: &str, metadata: &Metadata) -> i64 {
    let parts = [
        memory.patterns_hash.cast_signed(),
        text::quick_hash(path).cast_signed(),
        metadata.size().cast_signed(),
        metadata.ctime(),
        metadata.ctime_nsec(),
        metadata.mtime(),
    ];
    text::quick_hash(parts.map(i64::to_le_bytes).as_flattened()).cast_signed()
}

/// Every markdown file of an owner, in no order.
pub fn files_of(memory: &Memory, owner: &Owner) -> Vec<ListedFile> {
    let levels_below = if *owner == Owner::Global { 0 } else { DEEPEST_FOLDER };
    let mut found = Vec::new();
    find_markdown(memory, &owner.folder(), levels_below, &mut found);
    let stamps = disk::map_in_parallel(&found, |file| stamp_if_regular(memory, file));
    let mut files = Vec::with_capacity(found.len());
    for (file, stamp) in found.into_iter().zip(stamps) {
        if let Some(stamp) = stamp {
            files.push(ListedFile { path: file.path, stamp });
        }
    }
    files
}

fn find_markdown(memory: &Memory, folder: &str, levels_below: usize, found: &mut Vec<FoundFile>) {
    for entry in disk::entries(&memory.path(folder)) {
        let Ok(name) = entry.file_name().into_string() else {
            continue;
        };
        if name.starts_with('.') {
            continue;
        }
        let path = [folder, "/", &name].concat();
        if levels_below > 0 && is_folder(&entry) {
            find_markdown(memory, &path, levels_below - 1, found);
        } else if name.ends_with(".md") {
            found.push(FoundFile { path, entry });
        }
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry
        .file_type()
        .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()))
}

fn stamp_if_regular(memory: &Memory, file: &FoundFile) -> Option<i64> {
    let mut metadata = file.entry.metadata().ok()?;
    if metadata.is_symlink() {
        metadata = file.entry.path().metadata().ok()?;
    }
    if metadata.is_file() { Some(stamp_of(memory, &file.path, &metadata)) } else { None }
}
