//! Takes a forgotten turn's words out of the summaries whose model was shown some of it.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::memory::files::document::Document;
use crate::memory::files::plain::PlainRecord;
use crate::memory::files::record;
use crate::memory::files::sections::{self, SAW_FIELD};
use crate::memory::index::terms::Tokenizer;
use crate::memory::knowledge::Words;
use crate::memory::{Memory, Owner, Writer, index};
use crate::store::Store;
use crate::text;

const TITLE_CHARS: usize = 80;

struct TurnFile {
    path: String,
    content: String,
    document: Document,
}

impl TurnFile {
    fn is_one_of(&self, ids: &BTreeSet<String>) -> bool {
        self.document.get("id").is_some_and(|id| ids.contains(id))
    }
}

/// A line goes if it has a word that only the forgotten turns hold. Their files must still be there.
pub fn remove(
    memory: &Memory,
    writer: &Writer,
    store: &Store,
    owner: &Owner,
    forgotten: &BTreeSet<String>,
) -> Result<()> {
    let files = read_oldest_first(memory, owner);
    let exposed = exposed_to_what_is_gone(&files, forgotten);
    if exposed.is_empty() {
        return Ok(());
    }
    let mut tokenizer = Tokenizer::new();
    let own_words = words_only_of(forgotten, &files, &mut tokenizer);
    for file in exposed {
        let title = text::one_line(&PlainRecord::of(&file.document).request, TITLE_CHARS);
        let is_echo = |line: &str| Words::of(line, &mut tokenizer).overlaps(&own_words);
        let cleaned = sections::without_lines(file.document.clone(), &title, is_echo);
        if cleaned == file.document {
            continue;
        }
        // A file that the user has edited must go on counting as edited.
        let is_edited = Document::unedited(file.content.as_bytes()).is_none();
        let content = if is_edited { cleaned.unsealed() } else { cleaned.sealed() };
        writer.save_amended(&file.path, content.as_bytes())?;
        if let Some(session) = cleaned.get("session") {
            store.drop_words_of_session(session)?;
        }
    }
    Ok(())
}

/// The turns whose model was shown a turn that is gone, or the summary of one whose model was.
/// One that was forgotten before counts too, since it may have had the same words as these.
fn exposed_to_what_is_gone<'a>(
    files: &'a [TurnFile],
    forgotten: &BTreeSet<String>,
) -> Vec<&'a TurnFile> {
    let mut clean_ids = BTreeSet::new();
    let mut exposed = Vec::new();
    for file in files.iter().filter(|file| !file.is_one_of(forgotten)) {
        if file.document.list(SAW_FIELD).iter().all(|id| clean_ids.contains(id.as_str())) {
            clean_ids.extend(file.document.get("id"));
        } else {
            exposed.push(file);
        }
    }
    exposed
}

fn read_oldest_first(memory: &Memory, owner: &Owner) -> Vec<TurnFile> {
    let mut files = Vec::new();
    for file in index::files_of(memory, owner) {
        if let Ok(content) = memory.text(&file.path) {
            files.push(TurnFile { path: file.path, document: Document::parse(&content), content });
        }
    }
    files.sort_by(|left, right| left.path.cmp(&right.path));
    files
}

/// The words of the forgotten turns that no other turn's plain record has.
fn words_only_of(
    forgotten: &BTreeSet<String>,
    files: &[TurnFile],
    tokenizer: &mut Tokenizer,
) -> Words {
    let plain_text = |file: &TurnFile| {
        let plain = record::plain_part(&file.document).unwrap_or_default();
        index::searchable_lines(plain).collect::<Vec<_>>().join("\n")
    };
    let (gone, staying): (Vec<&TurnFile>, Vec<&TurnFile>) =
        files.iter().partition(|file| file.is_one_of(forgotten));
    let mut words =
        Words::of(&gone.into_iter().map(plain_text).collect::<Vec<_>>().join("\n"), tokenizer);
    for file in staying {
        words.remove(&Words::of(&plain_text(file), tokenizer));
    }
    words
}
