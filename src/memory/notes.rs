//! Global and Personal Memory: standing notes, one file each.

use std::io;

use anyhow::{Context, Result, bail, ensure};

use super::files::document::Document;
use super::{LARGEST_FILE, Memory, Owner, index};
use crate::{disk, redact, text};

/// The most that an agent may keep through `remember`, in characters.
const REMEMBERED_CHARS: usize = 6000;

#[derive(Clone, Copy, PartialEq)]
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
    let folder = owner.notes_folder();
    let note = |file: String| {
        Some(Note {
            name: file.strip_suffix(".md").filter(|_| !file.starts_with('.'))?.to_owned(),
            path: format!("{folder}/{file}"),
        })
    };
    let mut notes: Vec<Note> = disk::entries(&memory.path(&folder))
        .filter_map(|entry| note(entry.file_name().into_string().ok()?))
        .collect();
    notes.sort_by(|a, b| a.name.cmp(&b.name));
    notes
}

/// A note's text. Frontmatter that panewise wrote is left out; the user's own is part of the note.
pub fn text_of(content: &str) -> String {
    let document = Document::parse(content);
    if document.get("checksum").is_some() { document.body } else { content.to_owned() }
}

/// Saves or replaces a note, and returns its path. An agent's empty text removes it.
pub fn save(
    memory: &Memory,
    owner: &Owner,
    name: &str,
    note: &str,
    author: Author,
) -> Result<String> {
    let name = name.strip_suffix(".md").unwrap_or(name);
    text::check_name("note name", name)?;
    ensure!(redact::redact(name) == name, "the note's name looks like a secret; choose another");
    let removes = author == Author::Agent && note.trim().is_empty();
    let (path, note) = (format!("{}/{name}.md", owner.notes_folder()), redact::redact(note));
    let note = note.trim_start_matches('\n').trim_end();
    let writer = memory.writer()?;
    let exists = match memory.bytes(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => false,
        Ok(bytes)
            if Document::unedited(&bytes).is_some_and(|old| {
                author == Author::User || old.get("author") == Some("agent")
            }) =>
        {
            true
        }
        _ => bail!(
            "the note `{name}` is the developer's own or was edited by hand, so it is not replaced; use another name, or `panewise memory edit {name}`"
        ),
    };
    if note.is_empty() {
        ensure!(removes && exists, "the note is empty");
        std::fs::remove_file(memory.path(&path))
            .with_context(|| format!("cannot remove {path}"))?;
    } else {
        if author == Author::Agent {
            check_room(memory, owner, name, note.chars().count())?;
        }
        let mut document = Document { body: format!("{note}\n"), ..Document::default() };
        document.set_text("format", Some("1"));
        document.set_text("author", Some(if author == Author::Agent { "agent" } else { "user" }));
        let content = document.sealed();
        ensure!(content.len() as u64 <= LARGEST_FILE, "the note is larger than 1 MiB");
        writer.write(&path, &content)?;
    }
    index::note_changes(memory, std::slice::from_ref(&path));
    Ok(path)
}

fn check_room(memory: &Memory, owner: &Owner, name: &str, needed: usize) -> Result<()> {
    let size_if_remembered = |note: Note| {
        let document = Document::parse(&memory.text(&note.path).ok()?);
        (document.get("author") == Some("agent") && note.name != name)
            .then(|| (note.name, document.body.trim_end().chars().count()))
    };
    let others: Vec<(String, usize)> =
        list(memory, owner).into_iter().filter_map(size_if_remembered).collect();
    let total = needed + others.iter().map(|(_, size)| size).sum::<usize>();
    let sizes: Vec<String> = others.iter().map(|(name, size)| format!("{name} ({size})")).collect();
    ensure!(
        total <= REMEMBERED_CHARS,
        "remembered notes would total {total} characters, and the limit is {REMEMBERED_CHARS}. Shorten this one, or merge some of these: {}. \
         An empty text removes a note.",
        if sizes.is_empty() { "there are no others".into() } else { sizes.join(", ") }
    );
    Ok(())
}
