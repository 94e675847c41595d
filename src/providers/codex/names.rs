//! Threads' names. Codex adds a line to `<root>/session_index.jsonl` each time that one is named.

use std::path::{Path, PathBuf};

use memchr::memmem::Finder;

use crate::providers::names::{SessionName, SessionNames};
use crate::transcript::Transcript;
use crate::transcript::json::{self, Fields};
use crate::transcript::lines::Lines;

/// How much of the end of the index is read. It holds some 50,000 names.
const SEARCHED_BYTES: u64 = 8 << 20;

const INDEX_FILE: &str = "session_index.jsonl";

pub struct SessionIndex;

impl SessionNames for SessionIndex {
    fn file(&self, root: &Path, _: &Path) -> PathBuf {
        root.join(INDEX_FILE)
    }

    fn name_of(&self, root: &Path, session: &str) -> Option<SessionName> {
        thread_name(root, session)
    }
}

/// The name that a thread has now, which is also in its pane's title.
///
/// The index does not say who chose a name. Codex gives the first, so any other is the user's.
pub fn thread_name(root: &Path, thread: &str) -> Option<SessionName> {
    let index = Transcript::open_file(&root.join(INDEX_FILE)).ok()?;
    let finder = Finder::new(thread);
    let mut current: Option<SessionName> = None;
    let size = index.stat.size;
    let read = Lines::at(size.saturating_sub(SEARCHED_BYTES)).read(&index, size, |line| {
        let mentioning = line.bytes.filter(|bytes| finder.find(bytes).is_some());
        if let Some(text) = mentioning.and_then(|bytes| name_in(bytes, thread)) {
            let is_custom = current.take().is_some_and(|old| old.is_custom || old.text != text);
            current = Some(SessionName { text, is_custom });
        }
        Ok(())
    });
    read.ok().and(current)
}

fn name_in(line: &[u8], thread: &str) -> Option<String> {
    let line = String::from_utf8_lossy(line);
    let entry: Fields = json::object(&line)?;
    if entry.get("id").word() == thread { entry.get("thread_name").string() } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_whole_line_of_a_thread_names_it() {
        let root = tempfile::tempdir().unwrap();
        assert_eq!(thread_name(root.path(), "t1"), None);
        let lines = [
            r#"{"id":"t1","thread_name":"Tidy invoices"}"#,
            r#"{"id":"t2","thread_name":"About t1"}"#,
            r#"{"id":"t1","thread_name":"invoice \"cleanup\""}"#,
            r#"{"id":"t2","thread_name":"About t1"}"#,
            r#"{"id":"t1","thread_na"#,
        ];
        std::fs::write(root.path().join(INDEX_FILE), lines.join("\n")).unwrap();
        let name = |thread| thread_name(root.path(), thread).map(|it| (it.text, it.is_custom));
        assert_eq!(name("t1"), Some(("invoice \"cleanup\"".to_owned(), true)));
        assert_eq!(name("t2"), Some(("About t1".to_owned(), false)));
        assert_eq!(name("t"), None);
    }
}
