//! Which memory files there are, and whether they have changed.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::memory::{Memory, Owner};
use crate::{disk, text};

pub fn stamp_of(path: &str, metadata: &fs::Metadata) -> i64 {
    let parts = [
        text::quick_hash(path).cast_signed(),
        metadata.size().cast_signed(),
        metadata.ctime(),
        metadata.ctime_nsec(),
        metadata.mtime(),
    ];
    text::quick_hash(parts.map(i64::to_le_bytes).as_flattened()).cast_signed()
}

/// Every markdown file of an owner, with a stamp that changes when the file does.
pub fn files_of(memory: &Memory, owner: &Owner) -> Vec<(String, i64)> {
    let (mut listed, mut folders) = (Vec::new(), vec![(owner.folder(), 0)]);
    while let Some((folder, depth)) = folders.pop() {
        for entry in disk::entries(&memory.path(&folder)) {
            let Some(name) =
                entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'))
            else {
                continue;
            };
            let is_folder = entry
                .file_type()
                .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
            if is_folder && depth < 3 && *owner != Owner::Global {
                folders.push(([&folder, "/", &name].concat(), depth + 1));
            } else if name.ends_with(".md") {
                listed.push(([&folder, "/", &name].concat(), entry));
            }
        }
    }
    let stamp = |(path, entry): &(String, fs::DirEntry)| {
        let own = entry.metadata().ok()?;
        let metadata = if own.is_symlink() { entry.path().metadata().ok()? } else { own };
        metadata.is_file().then(|| stamp_of(path, &metadata))
    };
    let stamps = disk::map_in_parallel(&listed, stamp);
    listed.into_iter().zip(stamps).filter_map(|((path, _), stamp)| Some((path, stamp?))).collect()
}
