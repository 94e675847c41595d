//! The first prompt of a session that takes over from another.

use std::path::Path;

use crate::disk;

/// `file` is the handoff's path, or a mention of it.
pub fn prompt(file: &str) -> String {
    format!(
        "You are taking over from another session. Read its handoff in {file} and say briefly where the work stands and what you would do next."
    )
}

/// For a CLI that puts a mentioned file into the prompt, if that is in one of its folders.
pub fn included_and_mentioned(file: &Path) -> Vec<String> {
    let mention = format!("@{}", file.to_string_lossy().replace(' ', "\\ "));
    vec![
        format!("--include-directories={}", disk::folder_of(file).display()),
        format!("--prompt-interactive={}", prompt(&mention)),
    ]
}
