//! Searching, mapping and reading, as agents and hosts ask for them: in steps, and each with a size cap.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::browse;
use super::recall::{self, Query};
use crate::memory::Memory;
use crate::{clock, text};

const MOST_HITS: usize = 25;
const MOST_LINES: usize = 40;
const MOST_CHARS: usize = 12_000;

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    query: String,
    file: Option<String>,
    days: Option<u32>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub struct Map {
    session: Option<String>,
    offset: Option<usize>,
}

#[derive(Deserialize)]
pub struct Read {
    id: String,
    section: Option<String>,
    offset: Option<usize>,
}

pub fn search(memory: &Memory, agent: &str, asked: Search) -> Result<Value> {
    let since = asked.days.and_then(|days| {
        clock::now().checked_sub(jiff::SignedDuration::from_hours(24 * i64::from(days))).ok()
    });
    let limit = asked.limit.unwrap_or(8).clamp(1, MOST_HITS);
    Ok(
        json!({"hits": recall::search(memory, &Query { text: asked.query, agent: agent.to_owned(), file: asked.file, since, limit, ..Query::default() })?}),
    )
}

/// `next_offset` is where the next page starts, if there is one.
pub fn map(memory: &Memory, agent: &str, asked: Map) -> Result<Value> {
    let (name, all) = match asked.session.filter(|session| !session.is_empty()) {
        Some(session) => ("turns", json!(browse::outlined_turns(memory, agent, &session)?)),
        None => ("conversations", json!(browse::conversations(memory, agent)?)),
    };
    let (all, offset) =
        (all.as_array().map(Vec::as_slice).unwrap_or_default(), asked.offset.unwrap_or(0));
    let page: Vec<&Value> = all.iter().skip(offset).take(MOST_LINES).collect();
    Ok(
        json!({name: page, "next_offset": offset.checked_add(MOST_LINES).filter(|next| *next < all.len())}),
    )
}

pub fn read(memory: &Memory, agent: &str, asked: Read) -> Result<Value> {
    let entry = browse::find(memory, agent, &asked.id, false)?;
    let (whole, offset) = (
        browse::read(
            memory,
            &entry,
            asked.section.as_deref().filter(|section| !section.is_empty()),
        )?,
        asked.offset.unwrap_or(0),
    );
    let rest = &whole[text::head(&whole, offset).len()..];
    let page = text::head(rest, MOST_CHARS);
    let mut answer = json!(crate::memory::index::Entry { path: memory.path(&entry.path), ..entry });
    (answer["text"], answer["next_offset"]) =
        (page.into(), json!((page.len() < rest.len()).then(|| offset + MOST_CHARS)));
    Ok(answer)
}
