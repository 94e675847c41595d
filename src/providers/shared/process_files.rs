//! A registry that is a folder with a `<pid>.json` for each running process.

use std::path::Path;

use crate::{disk, text};

/// A real file is under a kilobyte.
const LARGEST_FILE_BYTES: u64 = 256 << 10;

pub struct ProcessFile {
    pub pid: u32,
    /// Empty if it cannot be read.
    pub content: String,
}

/// No other file is opened, since secrets are kept beside these.
pub fn read_all(folder: &Path) -> Vec<ProcessFile> {
    let mut files = Vec::new();
    for path in disk::entries(folder).map(|entry| entry.path()) {
        let stem = disk::name_of(&path).strip_suffix(".json");
        let Some(pid) = stem.and_then(|stem| stem.parse().ok()) else { continue };
        let bytes = disk::read_capped(&path, LARGEST_FILE_BYTES).unwrap_or_default();
        files.push(ProcessFile { pid, content: text::decode(&bytes) });
    }
    files
}

/// The name of a project's folder of sessions. It has
/// a dash for each UTF-16 unit that is not an ASCII letter or digit, so two for an emoji.
pub fn encoded_folder_name(cwd: &Path) -> String {
    let mut name = String::new();
    for unit in cwd.to_string_lossy().encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() => name.push(char::from(byte)),
            _ => name.push('-'),
        }
    }
    name
}
