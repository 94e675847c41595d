//! Presents a session's rows as lines that are only added to.
//!
//! The lines are made when they are read. Only their lengths are remembered, so that opening a
//! session again costs a look at its newest messages and not at all of them.

use std::io;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, bail};
use jiff::Timestamp;
use lru::LruCache;
use serde::Serialize;

use super::database::{Database, MessageKey, SessionRow, Version};
use super::rows::{self, Stage};
use crate::providers::opencode::records::{Header, Item, Record};
use crate::text;
use crate::transcript::json::{self, Field, Fields};
use crate::transcript::{AppendOnlyLog, Location, Stat, Transcript};

const REMEMBERED_SESSIONS: NonZeroUsize = NonZeroUsize::new(128).unwrap();
/// A fork begins with copies of messages, which are older than it is by more than this.
const CLOCK_SLACK_MILLIS: i64 = 1000;

/// What is known of a message's lines.
#[derive(Clone, Copy)]
struct Measure {
    /// A hash of its id and of when it was last written.
    stamp: u64,
    length: u64,
    stage: Stage,
    latest_at: i64,
}

/// A run of lines, and the offset at which it ends.
struct Stretch {
    source: Source,
    end: u64,
}

enum Source {
    Lines(String),
    Message(MessageKey),
}

struct SessionLog {
    database: Database,
    version: Version,
    key: u64,
    stretches: Vec<Stretch>,
}

pub fn open(path: &Path, id: &str) -> Result<Transcript> {
    let database = Database::open(path)?;
    let session = database.session(id)?.ok_or(io::Error::from(io::ErrorKind::NotFound))?;
    let location = Location::Database { path: path.to_owned(), conversation: id.to_owned() };
    let key = text::quick_hash(location.key());
    let mut messages = database.messages(session.version, id)?;
    // The copies stay the turns of the session that they were made from.
    let is_copy = |key: &&MessageKey| key.created_at < session.created_at - CLOCK_SLACK_MILLIS;
    messages.drain(..messages.iter().take_while(is_copy).count());

    let mut log = SessionLog { database, version: session.version, key, stretches: Vec::new() };
    let mut measures = log.measure(&messages)?;
    // A prompt that is typed during a reply is stored at once, but its place is after that reply.
    if let Some(last) = measures.iter().rposition(|measure| measure.stage != Stage::NoReply)
        && measures[last].stage == Stage::Unfinished
    {
        measures.truncate(last + 1);
    }

    let times = measures.iter().map(|measure| measure.latest_at);
    let updated_at = times.fold(session.updated_at, i64::max);
    log.add_lines(line_of(&header_of(id, &session)));
    for (message, measure) in messages.into_iter().zip(measures) {
        log.add(Source::Message(message), measure.length);
    }
    if let Some(id) = reverted_message(&session) {
        log.add_lines(line_of(&Record { id, at: session.updated_at, item: Item::Revert }));
    }
    let modified = Timestamp::from_millisecond(updated_at).unwrap_or_default();
    let stat = Stat { size: log.size(), modified, ..Stat::default() };
    Ok(Transcript::new(location, stat, log))
}

impl SessionLog {
    fn measure(&self, messages: &[MessageKey]) -> Result<Vec<Measure>> {
        let known = remembered().get(&self.key).cloned().unwrap_or_default();
        let mut measures = Vec::new();
        for (position, message) in messages.iter().enumerate() {
            let stamp = text::quick_hash(format!("{} {}", message.id, message.updated_at));
            // In version 1 a message's parts are written after it, and do not change its time.
            let is_settled =
                |known: &&Measure| known.stamp == stamp && known.stage != Stage::Unfinished;
            let unchanged = known[..known.len().saturating_sub(1)].get(position);
            measures.push(match unchanged.filter(is_settled) {
                Some(known) => *known,
                None => {
                    let rendered = self.render(message)?;
                    let times = rendered.records.iter().map(|record| record.at);
                    Measure {
                        stamp,
                        length: lines_of(&rendered.records).len() as u64,
                        stage: rendered.stage,
                        latest_at: times.max().unwrap_or_default(),
                    }
                }
            });
        }
        remembered().put(self.key, measures.clone());
        Ok(measures)
    }

    fn render(&self, message: &MessageKey) -> Result<rows::Rendered> {
        Ok(rows::render(message, &self.database.message(self.version, &message.id)?))
    }

    fn size(&self) -> u64 {
        self.stretches.last().map_or(0, |last| last.end)
    }

    fn add(&mut self, source: Source, length: u64) {
        if length > 0 {
            self.stretches.push(Stretch { source, end: self.size() + length });
        }
    }

    fn add_lines(&mut self, lines: String) {
        let length = lines.len() as u64;
        self.add(Source::Lines(lines), length);
    }
}

impl AppendOnlyLog for SessionLog {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let first = self.stretches.partition_point(|stretch| stretch.end <= offset);
        let start = self.stretches[..first].last().map_or(0, |before| before.end);
        let skipped = (offset - start) as usize;
        let mut lines = String::new();
        for stretch in &self.stretches[first..] {
            if lines.len() >= skipped + buffer.len() {
                break;
            }
            match &stretch.source {
                Source::Lines(own) => lines.push_str(own),
                Source::Message(key) => lines.push_str(&lines_of(&self.render(key)?.records)),
            }
            if start + lines.len() as u64 != stretch.end {
                remembered().pop(&self.key);
                bail!("an earlier message has changed, so the session is read again");
            }
        }
        let mut wanted = lines.as_bytes().get(skipped..).unwrap_or_default();
        Ok(io::Read::read_exact(&mut wanted, buffer)?)
    }
}

/// `opencode run` forbids questions, since nobody could answer them. Version 2 leaves no such sign.
fn header_of(id: &str, session: &SessionRow) -> Header {
    let rules: Field =
        serde_json::from_str(session.permission.as_deref().unwrap_or("[]")).unwrap_or_default();
    let is_scripted = rules.items().iter().any(|rule| {
        rule.get("permission").word() == "question" && rule.get("action").word() == "deny"
    });
    Header { session: id.to_owned(), folder: session.folder.clone(), is_scripted }
}

fn reverted_message(session: &SessionRow) -> Option<String> {
    json::object::<Fields>(session.revert.as_deref()?)?.get("messageID").string()
}

fn lines_of(records: &[Record]) -> String {
    records.iter().map(line_of).collect()
}

/// A call's arguments are copied as they were written, where a line break can only be spacing.
fn line_of(record: &impl Serialize) -> String {
    serde_json::to_string(record).unwrap_or_default().replace('\n', " ") + "\n"
}

/// By a hash of the session's location.
fn remembered() -> MutexGuard<'static, LruCache<u64, Vec<Measure>>> {
    static MEASURES: LazyLock<Mutex<LruCache<u64, Vec<Measure>>>> =
        LazyLock::new(|| Mutex::new(LruCache::sparse(REMEMBERED_SESSIONS)));
    MEASURES.lock().unwrap_or_else(PoisonError::into_inner)
}
