//! Ways to tell which session a transcript file holds.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use lru::LruCache;

use crate::text;
use crate::transcript::{DocumentReader, Format, Head, Transcript};

const REMEMBERED_FILES: NonZeroUsize = NonZeroUsize::new(20_000).unwrap();

/// For a file that is named for its session.
pub fn from_file_name(path: &Path) -> Option<String> {
    Some(path.file_stem()?.to_str()?.to_owned())
}

/// How to read a session's id from the first record of its file.
pub struct FirstRecord {
    pub formats: &'static [Format],
    pub read_document: DocumentReader,
    /// Stands in for a file that cannot be read, so that it is still listed.
    pub id_in_name: fn(&Path) -> Option<String>,
}

impl FirstRecord {
    /// `None` for a subagent's file, and for one that has no record yet.
    pub fn session_of(&self, path: &Path) -> Option<String> {
        let key = text::quick_hash(path.as_os_str().as_encoded_bytes());
        if let Some(known) = remembered().get(&key) {
            return known.clone();
        }
        let Ok(head) = self.read_head(path) else { return (self.id_in_name)(path) };
        let context = head?.context;
        let session = match context.subagent {
            Some(true) => None,
            _ => context.session.or_else(|| (self.id_in_name)(path)),
        };
        remembered().put(key, session.clone());
        session
    }

    fn read_head(&self, path: &Path) -> anyhow::Result<Option<Head>> {
        let transcript = Transcript::open_file_or_document(path, self.read_document)?;
        let formats: Vec<&Format> = self.formats.iter().collect();
        Head::read(&transcript, &formats, None)
    }
}

/// By a hash of the path. A first record never changes, and every scan would read it again.
fn remembered() -> MutexGuard<'static, LruCache<u64, Option<String>>> {
    static SESSIONS: LazyLock<Mutex<LruCache<u64, Option<String>>>> =
        LazyLock::new(|| Mutex::new(LruCache::sparse(REMEMBERED_FILES)));
    SESSIONS.lock().unwrap_or_else(PoisonError::into_inner)
}
