//! Which memory files there are, and whether they have changed.

use std::collections::BTreeSet;
use std::fs::{DirEntry, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::memory::owner::PROJECTS_FOLDER;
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

#[derive(Default)]
struct Found {
    files: Vec<FoundFile>,
    folders: Vec<String>,
}

/// Where memory files are, for somebody who would watch them. Its paths are relative to the memory folder.
#[derive(Default)]
pub struct Layout {
    /// Those whose markdown files count.
    folders: BTreeSet<String>,
    /// The files that are symbolic links, so that they can change with no event in those folders.
    pub links: Vec<String>,
}

/// What a change at some path may mean for the index.
#[derive(Debug, PartialEq)]
pub enum Touched {
    Nothing,
    File(String),
    /// Any number of files may have come or gone, and the layout may be out of date.
    Layout,
}

impl Layout {
    pub fn of(memory: &Memory) -> Self {
        let mut layout = Self::default();
        for owner in memory.owners() {
            let Found { files, folders } = find_all(memory, &owner);
            layout.folders.extend(folders);
            let is_link =
                |file: &FoundFile| file.entry.file_type().is_ok_and(|kind| kind.is_symlink());
            layout.links.extend(files.into_iter().filter(is_link).map(|file| file.path));
        }
        layout
    }

    /// Each in which a memory file or another such folder could appear. Some may not exist.
    pub fn folders_to_watch(&self, memory: &Memory) -> Vec<PathBuf> {
        let folders = self.folders.iter().map(String::as_str).chain(["", PROJECTS_FOLDER]);
        folders.map(|folder| memory.path(folder).components().collect()).collect()
    }

    pub fn touched_by(&self, memory: &Memory, changed: &Path) -> Touched {
        let below = changed.strip_prefix(memory.path("")).ok().and_then(Path::to_str);
        let Some(path) = below else { return Touched::Nothing };
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if is_hidden(name) {
            return Touched::Nothing;
        }
        let was_folder = path.is_empty() || path == PROJECTS_FOLDER || self.folders.contains(path);
        if was_folder || changed.is_dir() || changed.is_symlink() {
            Touched::Layout
        } else if is_markdown(name) && self.folders.contains(folder) {
            Touched::File(path.to_owned())
        } else {
            Touched::Nothing
        }
    }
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
    let found = find_all(memory, owner).files;
    let stamps = disk::map_in_parallel(&found, |file| stamp_if_regular(memory, file));
    let mut files = Vec::with_capacity(found.len());
    for (file, stamp) in found.into_iter().zip(stamps) {
        if let Some(stamp) = stamp {
            files.push(ListedFile { path: file.path, stamp });
        }
    }
    files
}

fn find_all(memory: &Memory, owner: &Owner) -> Found {
    let levels_below = if *owner == Owner::Global { 0 } else { DEEPEST_FOLDER };
    let mut found = Found::default();
    find_markdown(memory, &owner.folder(), levels_below, &mut found);
    found
}

fn is_hidden(name: &str) -> bool {
    name.starts_with('.')
}

fn is_markdown(name: &str) -> bool {
    name.ends_with(".md")
}

fn find_markdown(memory: &Memory, folder: &str, levels_below: usize, found: &mut Found) {
    found.folders.push(folder.to_owned());
    for entry in disk::entries(&memory.path(folder)) {
        let Ok(name) = entry.file_name().into_string() else {
            continue;
        };
        if is_hidden(&name) {
            continue;
        }
        let path = [folder, "/", &name].concat();
        if levels_below > 0 && is_folder(&entry) {
            find_markdown(memory, &path, levels_below - 1, found);
        } else if is_markdown(&name) {
            found.files.push(FoundFile { path, entry });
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
