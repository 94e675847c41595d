//! Searching, mapping and reading as agents and hosts ask for them: in steps, each of limited size.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::browse;
use super::recall::{self, Query};
use crate::memory::Memory;
use crate::protocol::memory::{Hits, Map, MapItems, MapPage, Read, Recall, Search, TextPage};
use crate::{clock, text};

// An answer goes into an agent's context, so these keep it to a few thousand tokens.
const DEFAULT_HITS: usize = 8;
const MOST_HITS: usize = 25;
const MAP_PAGE_ITEMS: usize = 40;
const TEXT_PAGE_CHARS: usize = 12_000;

pub fn search(memory: &Memory, project: &str, request: Search) -> Result<Hits> {
    let query = Query {
        text: request.query,
        project: project.to_owned(),
        file: request.file,
        since: request.days.and_then(|days| days_before(clock::now(), days)),
        limit: request.limit.unwrap_or(DEFAULT_HITS).clamp(1, MOST_HITS),
        ..Query::default()
    };
    recall::search(memory, &query)
}

pub fn search_everywhere(memory: &Memory, project: &str, request: Recall) -> Result<Hits> {
    let query = Query {
        limit: request.most_hits(),
        text: request.query,
        project: project.to_owned(),
        everywhere: true,
        file: request.file,
        folder: None,
        branch: request.branch,
        since: request.since,
        until: request.until,
    };
    recall::search(memory, &query)
}

/// `None` if that is earlier than any time that can be written.
fn days_before(now: Timestamp, days: u32) -> Option<Timestamp> {
    now.checked_sub(SignedDuration::from_hours(24 * i64::from(days))).ok()
}

pub fn map(memory: &Memory, project: &str, request: Map) -> Result<MapPage> {
    let skipped = request.offset.unwrap_or(0);
    let Some(session) = unless_empty(request.session) else {
        let page = Page::of(browse::conversations(memory, project)?, skipped);
        return Ok(MapPage { items: MapItems::Conversations(page.items), next_offset: page.next });
    };
    let page = Page::of(browse::turns(memory, project, &session)?, skipped);
    let turns = page.items.into_iter().map(|turn| browse::outlined(memory, turn)).collect();
    Ok(MapPage { items: MapItems::Turns(turns), next_offset: page.next })
}

struct Page<T> {
    items: Vec<T>,
    /// How many items to skip for the next page, if there is one.
    next: Option<usize>,
}

impl<T> Page<T> {
    fn of(all: Vec<T>, skipped: usize) -> Self {
        let end = skipped.saturating_add(MAP_PAGE_ITEMS);
        let next = if end < all.len() { Some(end) } else { None };
        Self { items: all.into_iter().take(end).skip(skipped).collect(), next }
    }
}

pub fn read(memory: &Memory, project: &str, request: Read) -> Result<TextPage> {
    let entry = browse::find_for_project(memory, project, &request.id)?;
    let whole = browse::read(memory, &entry, unless_empty(request.section).as_deref())?;
    let skipped_chars = request.offset.unwrap_or(0);
    let rest = &whole[text::head(&whole, skipped_chars).len()..];
    let page = text::head(rest, TEXT_PAGE_CHARS);
    let is_last = page.len() == rest.len();
    Ok(TextPage {
        reversed_by: browse::reversers_of(memory, &entry)?,
        entry: browse::with_full_path(memory, entry),
        text: memory.redactor().redact(page),
        next_offset: if is_last { None } else { Some(skipped_chars + TEXT_PAGE_CHARS) },
    })
}

/// Models often send an empty string for an argument that they mean to leave out.
fn unless_empty(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.is_empty())
}
