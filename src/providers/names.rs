//! Sessions' names, for a CLI that keeps them outside its transcripts.

use std::path::{Path, PathBuf};

pub trait SessionNames: Sync {
    /// The file that changes when the session with this transcript is named.
    fn file(&self, root: &Path, transcript: &Path) -> PathBuf;

    /// The name that the session has now.
    fn name_of(&self, root: &Path, session: &str) -> Option<SessionName>;
}

#[derive(Debug, PartialEq)]
pub struct SessionName {
    /// It is not redacted.
    pub text: String,
    /// The user chose it, and the CLI did not make it up.
    pub is_custom: bool,
}
