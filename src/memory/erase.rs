//! Forgetting a memory, and masking a text wherever it was stored.

use std::fs::{self, OpenOptions};
use std::io::Write;

use anyhow::{Context, Result};

use super::Memory;
use super::files::document::{Document, Value};
use super::index::{self, Entry};
use crate::redact::{self, scrubbed};
use crate::store::Store;
use crate::{disk, logging, text};

pub fn forget(memory: &Memory, store: &Store, entries: &[Entry]) -> Result<()> {
    let _writer = memory.writer()?;
    for entry in entries {
        // The ledger first, so that no crash lets the turn be recorded again.
        if entry.is_turn() {
            store.forget_turn(&entry.id)?;
        }
        fs::remove_file(memory.path(&entry.path))
            .or_else(
                |error| {
                    if error.kind() == std::io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
                },
            )
            .with_context(|| format!("cannot remove {}", entry.path.display()))?;
    }
    index::note_changes(
        memory,
        &entries.iter().map(|entry| entry.relative_path().to_owned()).collect::<Vec<_>>(),
    );
    let _ = fs::remove_dir_all(memory.home.derived("spool"));
    index::with(memory, |index| index.compact())?;
    store.purge_log()
}

/// Makes the redactor mask these texts from now on, without keeping them.
pub fn remember_to_mask(memory: &Memory, texts: &[&str]) -> Result<()> {
    let lines: String = texts.iter().map(|text| scrubbed::fingerprint(text)).collect();
    Ok(disk::open_private(&memory.home.scrub_list(), OpenOptions::new().append(true))?
        .write_all(lines.as_bytes())?)
}

/// Returns how many memory files held one of `texts`.
pub fn scrub(memory: &Memory, store: &Store, texts: &[&str]) -> Result<usize> {
    let mask = |content: &str| {
        texts.iter().fold(content.to_owned(), |content, text| masked(&content, text))
    };
    let _writer = memory.writer()?;
    let (mut changed, mut failure) = (0, None);
    for (path, _) in memory.owners().iter().flat_map(|owner| index::files_of(memory, owner)) {
        let mut scrub_file = || -> Result<()> {
            let bytes = fs::read(memory.path(&path))?;
            let new = Document::unedited(&bytes).map_or_else(
                || masked_bytes(&bytes, &mask),
                |document| masked_document(document, &mask).sealed().into_bytes(),
            );
            let spelled =
                |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
            let is_in_name = texts
                .iter()
                .any(|text| spelled(disk::name_of(path.as_ref())).contains(&spelled(text)));
            if new != bytes {
                disk::write_atomically(&memory.path(&path), &new)?;
                changed += 1;
            } else if !is_in_name {
                return Ok(());
            }
            anyhow::ensure!(
                !is_in_name || path.contains("/turns/"),
                "its name holds the text; rename it, and scrub again"
            );
            // A turn's name ends in words of its request.
            if let Some(renamed) = without_slug(&path) {
                store.move_turn(&path, &renamed)?;
                fs::rename(memory.path(&path), memory.path(renamed))?;
            }
            Ok(())
        };
        failure = failure.or(scrub_file().with_context(|| format!("cannot scrub {path}")).err());
    }
    store.scrub(&mask)?;
    for log in logging::all_files(&memory.home.log_file()) {
        let old = text::decode(&fs::read(&log).unwrap_or_default());
        Some(mask(&old))
            .filter(|new| *new != old)
            .map(|new| disk::write_atomically(&log, new.as_bytes()))
            .transpose()?;
    }
    let _ = fs::remove_dir_all(memory.home.derived("spool"));
    index::discard(memory)?;
    index::with(memory, |index| index.refresh_all())?;
    failure.map_or(Ok(changed), Err)
}

/// What panewise itself needs of the file is left as it is.
fn masked_document(mut document: Document, mask: &dyn Fn(&str) -> String) -> Document {
    for (_, value) in document.fields.iter_mut().filter(|(key, _)| {
        ["title", "topics", "branch", "files", "unverified"].contains(&key.as_str())
    }) {
        match value {
            Value::One(one) => one.as_mut_slice(),
            Value::Many(many) => many.as_mut_slice(),
        }
        .iter_mut()
        .for_each(|text| *text = mask(text));
    }
    let line = |line: &str| {
        if index::searchable(line).next().is_some() { mask(line) } else { line.to_owned() }
    };
    Document { body: document.body.split_inclusive('\n').map(line).collect(), ..document }
}

/// A file that a person saved keeps its encoding and its line ends. UTF-16 becomes UTF-8.
fn masked_bytes(bytes: &[u8], mask: &dyn Fn(&str) -> String) -> Vec<u8> {
    if bytes.starts_with(&[0xFF, 0xFE]) || bytes.starts_with(&[0xFE, 0xFF]) {
        return Some(mask(&text::decode(bytes)))
            .filter(|new| *new != text::decode(bytes))
            .map_or(bytes.to_vec(), String::into_bytes);
    }
    bytes
        .utf8_chunks()
        .flat_map(|chunk| [mask(chunk.valid()).as_bytes(), chunk.invalid()].concat())
        .collect()
}

/// Also as JSON spells it, and where a title or a preview has cut it short.
fn masked(content: &str, secret: &str) -> String {
    let json = serde_json::Value::from(secret).to_string();
    let mut content =
        content.replace(secret, redact::MASK).replace(&json[1..json.len() - 1], redact::MASK);
    if content.contains('…') && content.contains(text::head(secret, scrubbed::SHORTEST)) {
        for (cut, _) in secret.char_indices().rev().filter(|(cut, _)| *cut >= scrubbed::SHORTEST) {
            content = content.replace(&format!("{}…", &secret[..cut]), redact::MASK);
        }
    }
    content
}

fn without_slug(path: &str) -> Option<String> {
    let (folder, name) = path.rsplit_once('/')?;
    let mut parts = name.splitn(3, '-');
    let (time, id) =
        (parts.next().filter(|time| time.parse::<jiff::Timestamp>().is_ok())?, parts.next()?);
    parts.next().map(|_| format!("{folder}/{time}-{id}-scrubbed.md"))
}
