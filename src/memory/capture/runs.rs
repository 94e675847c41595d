//! Chooses the id of a turn that is known only by its position, where another run may have been.

use anyhow::Result;

use crate::conversation::turn::Turn;
use crate::memory::Memory;
use crate::memory::files::document::Document;
use crate::memory::files::plain::PlainRecord;
use crate::policy::Policy;
use crate::redact::MASK;
use crate::store::{RecordedAliases, Store};
use crate::text;

/// How much of a request and a response is compared with a file's.
const COMPARED_CHARS: usize = 500;

pub struct Runs<'a> {
    pub memory: &'a Memory,
    pub store: &'a Store,
    pub policy: &'a Policy,
}

impl Runs<'_> {
    /// The first of the turn's ids that no other turn has.
    pub fn id_for<'t>(&self, turn: &'t Turn) -> Result<&'t str> {
        let mut id = &turn.id;
        for alias in turn.aliases.all() {
            if !self.is_taken_by_another(id, turn)? {
                break;
            }
            id = alias;
        }
        Ok(id)
    }

    /// In doubt it is the same turn, so that nothing is recorded twice or comes back.
    fn is_taken_by_another(&self, id: &str, turn: &Turn) -> Result<bool> {
        let aliases = turn.aliases.all();
        if let Some(recorded) = self.store.recorded_aliases(id)? {
            return Ok(!aliases.contains(&recorded.last));
        }
        if self.policy.forgotten.began_otherwise(id, aliases.first().map(String::as_str)) {
            return Ok(true);
        }
        let path = self.store.ledger_entry(id)?.and_then(|entry| entry.path);
        let bytes = path.and_then(|path| self.memory.bytes(&path).ok());
        let file = bytes.and_then(|bytes| Document::unedited(&bytes));
        Ok(file.is_some_and(|file| is_of_another_run(&file, turn)))
    }
}

pub fn aliases_to_record(turn: &Turn) -> Option<RecordedAliases> {
    let aliases = turn.aliases.all();
    Some(RecordedAliases { first: aliases.first()?.clone(), last: aliases.last()?.clone() })
}

/// For a file of which the ledger has no aliases. A turn may have grown since it was written.
fn is_of_another_run(file: &Document, turn: &Turn) -> bool {
    let recorded = PlainRecord::of(file);
    let was_finished = matches!(file.get("ending"), Some("statement" | "assistant_asked"));
    begins_otherwise(&recorded.request, &turn.request)
        || (was_finished && begins_otherwise(&recorded.response, &turn.response()))
}

/// Either may have more masked than the other, so each is compared only up to its first mask.
fn begins_otherwise(recorded: &str, read: &str) -> bool {
    let start = |whole: &str| -> String {
        let before_mask = whole.split(MASK).next().unwrap_or_default();
        text::head(before_mask, COMPARED_CHARS).split_whitespace().collect()
    };
    let recorded = start(recorded);
    let read = start(read);
    !read.starts_with(&recorded) && !recorded.starts_with(&read)
}
