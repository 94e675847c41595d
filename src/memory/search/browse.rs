//! Finding one's way in memory without a query: by conversation, by outline, and by id.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::later;
use super::resume::resume_command;
use crate::memory::files::document::{self, Document};
use crate::memory::index::{MemoryIndex, Scope, Snapshot};
use crate::memory::{Memory, Owner, knowledge, note_text};
use crate::protocol::memory::{Conversation, MemoryEntry, OutlinedTurn};
use crate::redact::{Redacted, Redactor};
use crate::text;

/// As many as fit on a conversation's line.
const MOST_TOPICS: usize = 8;
/// Fewer characters of an id would match by chance.
const SHORTEST_ID_PREFIX: usize = 4;
/// How many characters of what was asked for an error repeats.
const LONGEST_ECHO: usize = 80;

/// What was asked for does not exist. Any other error means that memory could not be read.
#[derive(Debug, thiserror::Error)]
pub enum NotFound {
    #[error("no conversation is `{}`", text::one_line(.0, LONGEST_ECHO))]
    Conversation(String),
    #[error("no memory is `{}`", text::one_line(.0, LONGEST_ECHO))]
    Memory(String),
    #[error("`{prefix}` could be {first} or {second}; give more of the id")]
    AmbiguousId { prefix: String, first: String, second: String },
    #[error("{id} has no section `{}`; it has {headings}", text::one_line(.wanted, LONGEST_ECHO))]
    Section { id: String, wanted: String, headings: String },
}

/// The entry as it is shown. The index's own paths are relative to the memory folder.
pub fn with_full_path(memory: &Memory, entry: MemoryEntry) -> MemoryEntry {
    MemoryEntry { path: memory.path(&entry.path), ..entry }
}

/// A project's turns and notes and the global notes, newest first.
pub fn list_for_project(memory: &Memory, project: &str) -> Result<Vec<MemoryEntry>> {
    list_in(memory, Scope::ProjectAndGlobal(project))
}

/// Every turn and note, newest first.
pub fn list_everything(memory: &Memory) -> Result<Vec<MemoryEntry>> {
    list_in(memory, Scope::Everything)
}

fn list_in(memory: &Memory, scope: Scope) -> Result<Vec<MemoryEntry>> {
    MemoryIndex::new(memory).read(scope, Snapshot::newest_entries)
}

/// A project's conversations, the most recent first.
pub fn conversations(memory: &Memory, project: &str) -> Result<Vec<Conversation>> {
    let mut conversations = Vec::new();
    let mut place_of_session = HashMap::new();
    for turn in list_in(memory, Scope::Project(project))?.into_iter().filter(MemoryEntry::is_turn) {
        let place = *place_of_session.entry(turn.session.clone()).or_insert(conversations.len());
        if place == conversations.len() {
            conversations.push(conversation_ending_in(&turn));
        }
        add_earlier_turn(&mut conversations[place], turn, memory.redactor());
    }
    Ok(conversations)
}

/// It has no turns yet.
fn conversation_ending_in(last_turn: &MemoryEntry) -> Conversation {
    Conversation {
        session: last_turn.session.clone(),
        title: Redacted::default(),
        turns: 0,
        last_turn_at: last_turn.created,
        branch: last_turn.branch.clone(),
        topics: Vec::new(),
        resume: resume_command(last_turn),
    }
}

fn add_earlier_turn(conversation: &mut Conversation, turn: MemoryEntry, redactor: &Redactor) {
    conversation.turns += 1;
    // A rewound turn speaks for its conversation only if no other does.
    if turn.rewound && !conversation.title.is_empty() {
        return;
    }
    conversation.title = redactor.redact(&knowledge::marked(&turn.title, &turn.unverified));
    // A plain record has no topics, and its files say the most about it.
    let topics = if turn.topics.is_empty() { turn.files } else { turn.topics };
    for topic in topics {
        if conversation.topics.len() < MOST_TOPICS && !conversation.topics.contains(&topic) {
            conversation.topics.push(topic);
        }
    }
}

/// The turns of the session whose id is or starts with `session`, oldest first.
pub fn turns(memory: &Memory, project: &str, session: &str) -> Result<Vec<MemoryEntry>> {
    let turns = MemoryIndex::new(memory)
        .read(Scope::Project(project), |index| index.turns_of_session(project, session))?;
    if turns.is_empty() {
        bail!(NotFound::Conversation(session.to_owned()));
    }
    Ok(turns)
}

pub fn outlined(memory: &Memory, turn: MemoryEntry) -> OutlinedTurn {
    let sections = document::outline(&read(memory, &turn, None).unwrap_or_default());
    // The first heading is the title.
    let headings =
        sections.iter().skip(1).map(|section| memory.redactor().redact(&section.heading));
    OutlinedTurn { outline: headings.collect(), entry: with_full_path(memory, turn) }
}

/// A turn by its id or a unique prefix of it, or a note by its id or its name.
///
/// It finds only the project's own and the global notes.
pub fn find_for_project(memory: &Memory, project: &str, id: &str) -> Result<MemoryEntry> {
    let mut found = find_in(memory, Scope::ProjectAndGlobal(project), project, id)?;
    found.retain(|entry| entry.project.as_deref().is_none_or(|owner| owner == project));
    only_match(id, found)
}

/// Like [`find_for_project`], but it also finds those of other projects by their ids.
pub fn find_anywhere(memory: &Memory, project: &str, id: &str) -> Result<MemoryEntry> {
    // Checking every project's files is slow, and most ids are in the index already.
    let mut found = find_in(memory, Scope::ProjectAndGlobal(project), project, id)?;
    if found.is_empty() {
        found = find_in(memory, Scope::Everything, project, id)?;
    }
    only_match(id, found)
}

/// What it finds may lie outside `scope`.
fn find_in(memory: &Memory, scope: Scope, project: &str, id: &str) -> Result<Vec<MemoryEntry>> {
    let mut found =
        MemoryIndex::new(memory).read(scope, |index| entries_named(index, project, id))?;
    found.retain(|entry| memory.path(&entry.path).exists());
    Ok(found)
}

fn entries_named(index: &Snapshot, project: &str, id: &str) -> Result<Vec<MemoryEntry>> {
    let own_note_id = format!("{project}/{id}");
    let global_note_id = format!("{}/{id}", Owner::Global.name());
    for whole_id in [id, &own_note_id, &global_note_id] {
        let found = index.entries_with_id(whole_id)?;
        if !found.is_empty() {
            return Ok(found);
        }
    }
    if id.len() < SHORTEST_ID_PREFIX {
        return Ok(Vec::new());
    }
    let mut found = index.entries_with_id_prefix(id)?;
    found.retain(MemoryEntry::is_turn);
    Ok(found)
}

fn only_match(id: &str, mut found: Vec<MemoryEntry>) -> Result<MemoryEntry> {
    // A copy of a turn's file has the same id.
    found.dedup_by(|later, earlier| later.id == earlier.id);
    match found.as_slice() {
        [] => bail!(NotFound::Memory(id.to_owned())),
        [only] => Ok(only.clone()),
        [first, second, ..] => bail!(NotFound::AmbiguousId {
            prefix: id.to_owned(),
            first: first.id.clone(),
            second: second.id.clone(),
        }),
    }
}

/// The text of a turn or a note, or of the section of it that has this heading.
pub fn read(memory: &Memory, entry: &MemoryEntry, heading: Option<&str>) -> Result<Redacted> {
    read_with(memory, entry, heading, note_text::settled_text_of)
}

/// The same for the user, who is shown both sides of a conflict in a note.
pub fn read_unsettled(
    memory: &Memory,
    entry: &MemoryEntry,
    heading: Option<&str>,
) -> Result<Redacted> {
    read_with(memory, entry, heading, note_text::text_of)
}

fn read_with(
    memory: &Memory,
    entry: &MemoryEntry,
    heading: Option<&str>,
    text_of_note: fn(&str) -> String,
) -> Result<Redacted> {
    let content = memory.text(entry.relative_path())?;
    let body =
        if entry.is_turn() { Document::parse(&content).body } else { text_of_note(&content) };
    // The whole is redacted first, since a private passage may span sections.
    let body = memory.redactor().redact(&body);
    let Some(heading) = heading else {
        return Ok(body);
    };
    let Some(section) = document::section(&body, heading) else {
        bail!(NotFound::Section {
            id: entry.id.clone(),
            wanted: heading.to_owned(),
            headings: list_of_headings(&body),
        });
    };
    Ok(memory.redactor().redact(section))
}

/// The ids of the turns that reversed something that this one decided.
pub fn reversers_of(memory: &Memory, entry: &MemoryEntry) -> Result<Vec<String>> {
    let project = entry.project.as_deref().unwrap_or_default();
    MemoryIndex::new(memory).read(Scope::ProjectAsIndexed(project), |index| {
        let Some(key) = index.key_of(entry.relative_path())? else { return Ok(Vec::new()) };
        Ok(later::after(index, key, entry)?.reversing)
    })
}

fn list_of_headings(body: &str) -> String {
    let quoted: Vec<String> =
        document::outline(body).iter().map(|section| format!("`{}`", section.heading)).collect();
    if quoted.is_empty() { "none".into() } else { quoted.join(", ") }
}
