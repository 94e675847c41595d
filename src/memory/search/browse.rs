//! Finding one's way in memory without a query: by conversation, by outline, and by id.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Serialize;

use super::recall;
use crate::memory::files::document::{self, Document};
use crate::memory::index::{self, Entry, Index, POSITION_BITS};
use crate::memory::{Memory, Owner, notes};
use crate::{redact, text};

const TOPICS_SHOWN: usize = 8;

/// What was asked for does not exist. Any other error means that memory could not be read.
#[derive(Debug)]
pub struct NotFound(String);

impl std::fmt::Display for NotFound {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for NotFound {}

#[derive(Serialize)]
pub struct Conversation {
    pub session: Option<String>,
    /// That of its first turn.
    pub title: String,
    pub turns: usize,
    pub last: Timestamp,
    pub branch: Option<String>,
    pub topics: Vec<String>,
    pub resume: Option<String>,
}

#[derive(Serialize)]
pub struct Outlined {
    #[serde(flatten)]
    pub entry: Entry,
    pub outline: Vec<String>,
}

/// These owners' turns and notes, newest first. With none, everybody's.
pub fn list(memory: &Memory, owners: Option<&[Owner]>) -> Result<Vec<Entry>> {
    index::with(memory, |index| {
        let mut entries = Vec::new();
        for owner in owners
            .map_or_else(|| index.all_owners().map(Vec::from_iter), |owners| Ok(owners.to_vec()))?
        {
            index.refresh(&owner)?;
            entries.extend(index.newest(&owner, u32::MAX)?);
        }
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.created));
        Ok(entries)
    })
}

/// An agent's conversations, the most recent first.
pub fn conversations(memory: &Memory, agent: &str) -> Result<Vec<Conversation>> {
    let (mut conversations, mut places) = (Vec::<Conversation>::new(), HashMap::new());
    for entry in
        list(memory, Some(&[Owner::Agent(agent.to_owned())]))?.into_iter().filter(Entry::is_turn)
    {
        let place = *places.entry(entry.session.clone()).or_insert(conversations.len());
        if place == conversations.len() {
            let (resume, session, branch) =
                (recall::resume_command(&entry), entry.session, entry.branch);
            conversations.push(Conversation {
                session,
                title: String::new(),
                turns: 0,
                last: entry.created,
                branch,
                topics: Vec::new(),
                resume,
            });
        }
        let conversation = &mut conversations[place];
        (conversation.title, conversation.turns) = (entry.title, conversation.turns + 1);
        // A plain record has no topics, and its files say the most about it.
        for topic in if entry.topics.is_empty() { entry.files } else { entry.topics } {
            if conversation.topics.len() < TOPICS_SHOWN && !conversation.topics.contains(&topic) {
                conversation.topics.push(topic);
            }
        }
    }
    Ok(conversations)
}

/// The turns of the session whose id is or starts with `session`, oldest first.
pub fn turns_in(index: &Index, agent: &str, session: &str) -> Result<Vec<Entry>> {
    let name = format!("{}/{session}", Owner::Agent(agent.to_owned()).folder());
    let select = "SELECT key FROM conversations WHERE name >= ?1 AND name < ?1 || x'F4908080' AND turns > 0 ORDER BY name LIMIT 1";
    let Some(key) = index.rows(select, [name], |row| row.get::<_, i64>(0))?.pop() else {
        return Ok(Vec::new());
    };
    index.rows(
        "SELECT entry FROM documents WHERE key >= ?1 AND key < ?2 ORDER BY created, key",
        [key << POSITION_BITS, (key + 1) << POSITION_BITS],
        Entry::from_row,
    )
}

pub fn outlined_turns(memory: &Memory, agent: &str, session: &str) -> Result<Vec<Outlined>> {
    let turns = index::with(memory, |index| {
        index
            .refresh(&Owner::Agent(agent.to_owned()))
            .and_then(|()| turns_in(index, agent, session))
    })?;
    if turns.is_empty() {
        bail!(NotFound(format!("no conversation is `{}`", text::one_line(session, 80))));
    }
    let outlined = |entry: Entry| {
        let outline = document::outline(&read(memory, &entry, None).unwrap_or_default())
            .into_iter()
            .skip(1)
            .map(|section| section.heading)
            .collect();
        Outlined { entry: Entry { path: memory.path(&entry.path), ..entry }, outline }
    };
    Ok(turns.into_iter().map(outlined).collect())
}

/// A turn by its id or a unique prefix, or a note by its id or name. Other agents' are found only if `anywhere`.
pub fn find(memory: &Memory, agent: &str, id: &str, anywhere: bool) -> Result<Entry> {
    let lookup = |index: &Index| -> Result<Vec<Entry>> {
        let with_id = |id: &str| {
            index.rows("SELECT entry FROM documents WHERE id = ?1", [id], Entry::from_row)
        };
        let mut found = Vec::new();
        for id in [id.to_owned(), format!("{agent}/{id}"), format!("global/{id}")] {
            found = if found.is_empty() { with_id(&id)? } else { found };
        }
        if found.is_empty() && id.len() >= 4 {
            found = index.rows(
                "SELECT entry FROM documents WHERE id >= ?1 AND id < ?1 || x'F4908080' LIMIT 20",
                [id],
                Entry::from_row,
            )?;
            found.retain(Entry::is_turn);
        }
        found.retain(|entry| {
            memory.path(&entry.path).exists()
                && (anywhere || entry.agent.as_deref().is_none_or(|owner| owner == agent))
        });
        Ok(found)
    };
    let mut found = index::with(memory, |index| {
        [Owner::Agent(agent.to_owned()), Owner::Global]
            .iter()
            .try_for_each(|owner| index.refresh(owner))?;
        if anywhere && lookup(index)?.is_empty() {
            index.refresh_all()?;
        }
        lookup(index)
    })?;
    found.dedup_by(|a, b| a.id == b.id);
    match &found[..] {
        [] => bail!(NotFound(format!("no memory is `{}`", text::one_line(id, 80)))),
        [one] => Ok(one.clone()),
        [first, second, ..] => bail!(NotFound(format!(
            "`{id}` could be {} or {}; give more of the id",
            first.id, second.id
        ))),
    }
}

/// Its text, or one section of it, redacted.
pub fn read(memory: &Memory, entry: &Entry, section: Option<&str>) -> Result<String> {
    let content = memory.text(entry.relative_path())?;
    let body =
        if entry.is_turn() { Document::parse(&content).body } else { notes::text_of(&content) };
    let body = redact::redact(&body);
    let Some(heading) = section else { return Ok(body.into_owned()) };
    document::section(&body, heading).map(str::to_owned).with_context(|| {
        let headings: Vec<String> = document::outline(&body)
            .into_iter()
            .map(|section| format!("`{}`", section.heading))
            .collect();
        NotFound(format!(
            "{} has no section `{}`; it has {}",
            entry.id,
            text::one_line(heading, 80),
            if headings.is_empty() { "none".into() } else { headings.join(", ") }
        ))
    })
}
