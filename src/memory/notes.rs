//! Global and Personal Memory: standing notes, one file each.

use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};

use super::files::document::Document;
use super::files::redacted::RedactedDocument;
use super::index::MemoryIndex;
use crate::disk::Durability;

use super::note_text;
use super::{LARGEST_FILE, Memory, Owner};
use crate::{disk, text};

/// The most that agents may keep for a project through `remember`, in characters. Every session is
/// given all of it.
const MOST_REMEMBERED_CHARS: usize = 6000;

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Author {
    User,
    Agent,
}

pub struct Note {
    pub name: String,
    pub path: String,
}

/// An owner's notes, by name. They need not be readable.
pub fn list(memory: &Memory, owner: &Owner) -> Vec<Note> {
    let mut notes = Vec::new();
    for entry in disk::entries(&memory.path(owner.notes_folder())) {
        if let Some(file_name) = entry.file_name().to_str()
            && !file_name.starts_with('.')
            && let Some(name) = file_name.strip_suffix(".md")
        {
            notes.push(Note { name: name.to_owned(), path: path_of(owner, name) });
        }
    }
    notes.sort_by(|left, right| left.name.cmp(&right.name));
    notes
}

/// Why each note that cannot be delivered whole cannot.
pub fn problems(memory: &Memory) -> Vec<String> {
    let unreadable = all(memory).into_iter().filter_map(|note| memory.text(&note.path).err());
    let mut problems: Vec<String> = unreadable.map(|error| format!("{error:#}")).collect();
    for path in with_conflicts(memory) {
        problems.push(format!(
            "{} has a git conflict, and that passage is not delivered until you resolve it",
            memory.path(path).display()
        ));
    }
    problems
}

/// The paths of the notes that have both sides of a conflict.
pub fn with_conflicts(memory: &Memory) -> Vec<String> {
    let has_conflict = |path: &String| {
        memory.text(path).is_ok_and(|content| note_text::without_conflicts(&content).is_some())
    };
    all(memory).into_iter().map(|note| note.path).filter(has_conflict).collect()
}

fn all(memory: &Memory) -> Vec<Note> {
    memory.owners().iter().flat_map(|owner| list(memory, owner)).collect()
}

/// Saves or replaces a note, and returns its path. An agent's empty text removes it.
pub fn save(
    memory: &Memory,
    owner: &Owner,
    name: &str,
    given_text: &str,
    author: Author,
) -> Result<String> {
    let name = name.strip_suffix(".md").unwrap_or(name);
    text::check_name("note name", name)?;
    ensure!(
        memory.redactor().redact(name).as_str() == name,
        "the note's name looks like a secret; choose another"
    );
    let path = path_of(owner, name);
    let redacted = memory.redactor().redact(given_text);
    let body = redacted.trim_start_matches('\n').trim_end();

    let writer = memory.writer()?;
    let exists = match memory.bytes(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => false,
        Ok(bytes) if may_replace(&bytes, author) => true,
        _ => bail!(
            "the note `{name}` is the developer's own or was edited by hand, so it is not \
             replaced; use another name, or `panewise memory edit {name}`"
        ),
    };
    if body.is_empty() {
        // A text that only redaction has emptied is no request to remove the note.
        let asks_for_removal = author == Author::Agent && given_text.trim().is_empty();
        ensure!(asks_for_removal && exists, "the note is empty");
        fs::remove_file(memory.path(&path)).with_context(|| format!("cannot remove {path}"))?;
    } else {
        if author == Author::Agent {
            check_room(memory, owner, name, body.chars().count())?;
        }
        let note = RedactedDocument::note(&redacted, author.into());
        ensure!(note.sealed().len() as u64 <= LARGEST_FILE, "the note is larger than 1 MiB");
        writer.save(&path, &note, Durability::Flushed)?;
    }
    MemoryIndex::new(memory).note_changes(std::slice::from_ref(&path));
    Ok(path)
}

fn path_of(owner: &Owner, name: &str) -> String {
    format!("{}/{name}.md", owner.notes_folder())
}

fn is_by_an_agent(note: &Document) -> bool {
    note.get("author") == Some(Author::Agent.into())
}

/// Nobody replaces a note that was edited by hand, and an agent does not replace the user's.
fn may_replace(stored: &[u8], author: Author) -> bool {
    Document::unedited(stored).is_some_and(|note| author == Author::User || is_by_an_agent(&note))
}

/// Checks that agents' notes stay within their limit if the note `name` gets `needed_chars`.
fn check_room(memory: &Memory, owner: &Owner, name: &str, needed_chars: usize) -> Result<()> {
    let mut total = needed_chars;
    let mut others = Vec::new();
    for note in list(memory, owner) {
        let Ok(content) = memory.text(&note.path) else {
            continue;
        };
        let document = Document::parse(&content);
        if note.name != name && is_by_an_agent(&document) {
            let chars = document.body.trim_end().chars().count();
            total += chars;
            others.push(format!("{} ({chars})", note.name));
        }
    }
    let others = if others.is_empty() { "there are no others".into() } else { others.join(", ") };
    ensure!(
        total <= MOST_REMEMBERED_CHARS,
        "remembered notes would total {total} characters, and the limit is \
         {MOST_REMEMBERED_CHARS}. Shorten this one, or merge some of these: {others}. \
         An empty text removes a note."
    );
    Ok(())
}
