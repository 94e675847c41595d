//! The files that an agent loads by itself when it starts. A note that one holds is not delivered again.

use std::path::{Path, PathBuf};

use crate::providers::Provider;
use crate::{disk, sources, text};

const LARGEST_FILE: u64 = 4 << 20;

/// The text of each one that exists.
pub fn read(provider: Option<&dyn Provider>, folder: Option<&Path>) -> Vec<String> {
    let mut texts = Vec::new();
    for path in paths(provider, folder) {
        if let Ok(bytes) = disk::read_capped(&path, LARGEST_FILE) {
            texts.push(text::decode(&bytes));
        }
    }
    texts
}

fn paths(provider: Option<&dyn Provider>, folder: Option<&Path>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(provider) = provider
        && let Some(root) = provider.default_root()
    {
        paths.push(root.join(provider.startup_files().in_root));
    }
    let Some(folder) = folder else { return paths };
    if let Some(provider) = provider {
        paths.extend(provider.startup_files().paths_above(folder));
    }
    for source in sources::ALL {
        paths.extend(source.startup_files().iter().map(|name| folder.join(name)));
    }
    paths
}

/// Word for word, and not as a part of another sentence: "never use tabs" does not hold "use tabs".
pub fn holds(file: &str, note: &str) -> bool {
    for (offset, _) in file.match_indices(note) {
        let before = file[..offset].trim_end_matches([' ', '\t']);
        let after = file[offset + note.len()..].trim_start_matches([' ', '\t']);
        let begins_sentence = !before.ends_with(char::is_alphanumeric) && !before.ends_with(',');
        let ends_sentence =
            note.ends_with(['.', '!']) || after.is_empty() || after.starts_with(['\n', '.']);
        if begins_sentence && ends_sentence {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_holds_a_note_only_as_a_sentence_of_its_own() {
        for (file, expected) in [
            ("use tabs", true),
            ("- use tabs\n- be brief", true),
            ("Be brief. use tabs. Test.", true),
            ("never use tabs\nuse tabs", true),
            ("never use tabs", false),
            ("in Go, use tabs", false),
            ("use tabs in Go", false),
        ] {
            assert_eq!(holds(file, "use tabs"), expected, "{file}");
        }
    }
}
