//! The list of a project's recent turns that ends a delivery.

use std::fs;

use serde::Deserialize;

use super::compose::INDEX_CHARS;
use crate::memory::files::document::Document;
use crate::memory::files::record;
use crate::memory::{Memory, Owner, index};
use crate::redact::{Redacted, Redactor};
use crate::{disk, text};

/// One long session must not push out everything else.
const MOST_OF_LAST_SESSION: usize = 10;
/// Each of these is a file to read, and a hook has little time.
const MOST_UNINDEXED_TURNS: usize = 30;
const FIELD_CHARS: usize = 200;
const BRANCH_CHARS: usize = 30;
const TITLE_CHARS: usize = 100;
const DATE_CHARS: usize = "2026-01-31".len();

/// A line of the index's file of recent turns.
#[derive(Deserialize)]
struct RecentTurn {
    id: String,
    path: String,
    title: Redacted,
    session: Option<String>,
    branch: Option<Redacted>,
    created: String,
}

/// A line for each turn that there is room for: those of `last_session` first, then those of
/// `branch`, then the rest. Within each group the newest is first.
pub fn lines(
    memory: &Memory,
    project: &str,
    branch: Option<&str>,
    last_session: Option<&str>,
) -> Vec<String> {
    let mut lines = Vec::new();
    let mut chars = 0;
    for turn in by_relevance(read(memory, project), branch, last_session) {
        if !memory.path(&turn.path).exists() {
            continue;
        }
        // The list may be from before a pattern was added to `privacy.redact`.
        let line = line_of(&turn, branch, memory.redactor());
        chars += line.chars().count();
        if chars >= INDEX_CHARS {
            break;
        }
        lines.push(line);
    }
    lines
}

fn by_relevance(
    newest_first: Vec<RecentTurn>,
    branch: Option<&str>,
    last_session: Option<&str>,
) -> Vec<RecentTurn> {
    let mut of_last_session = Vec::new();
    let mut others = Vec::new();
    for turn in newest_first {
        let is_of_last_session = last_session.is_some() && turn.session.as_deref() == last_session;
        if is_of_last_session && of_last_session.len() < MOST_OF_LAST_SESSION {
            of_last_session.push(turn);
        } else {
            others.push(turn);
        }
    }
    let is_of_other_branch = |turn: &RecentTurn| turn.branch.as_deref() != branch;
    of_last_session.sort_by_key(is_of_other_branch);
    others.sort_by_key(is_of_other_branch);
    of_last_session.into_iter().chain(others).collect()
}

fn line_of(turn: &RecentTurn, current_branch: Option<&str>, redactor: &Redactor) -> String {
    let mut line = format!("- {} {}", turn.id, text::head(&turn.created, DATE_CHARS));
    if let Some(branch) = &turn.branch
        && Some(branch.as_str()) != current_branch
    {
        line += &format!(" [{}]", redactor.preview(branch, BRANCH_CHARS));
    }
    format!("{line} {}", redactor.preview(&turn.title, TITLE_CHARS))
}

/// Newest first.
fn read(memory: &Memory, project: &str) -> Vec<RecentTurn> {
    match fs::read_to_string(index::recent_file(memory, project)) {
        Ok(lines) => lines.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        Err(_) => read_unindexed(memory, project),
    }
}

/// The slow way, for memory that was copied here and has not been indexed yet.
fn read_unindexed(memory: &Memory, project: &str) -> Vec<RecentTurn> {
    let turns_folder = format!("{}/turns", Owner::Project(project.to_owned()).folder());
    let months = list_newest_first(memory, &turns_folder);
    let paths = months.iter().flat_map(|month| list_newest_first(memory, month));
    paths.take(MOST_UNINDEXED_TURNS).filter_map(|path| read_turn_file(memory, path)).collect()
}

/// The names of months' folders and of turns' files begin with their time.
fn list_newest_first(memory: &Memory, folder: &str) -> Vec<String> {
    let mut paths = Vec::new();
    for entry in disk::entries(&memory.path(folder)) {
        if let Some(name) = entry.file_name().to_str() {
            paths.push(format!("{folder}/{name}"));
        }
    }
    paths.sort_unstable();
    paths.reverse();
    paths
}

fn read_turn_file(memory: &Memory, path: String) -> Option<RecentTurn> {
    let document = Document::parse(&memory.text(&path).ok()?);
    if record::is_rewound(&document) {
        return None;
    }
    let field = |key| document.get(key).map(|value| memory.redactor().preview(value, FIELD_CHARS));
    Some(RecentTurn {
        id: field("id")?.into(),
        path,
        title: field("title")?,
        session: field("session").map(String::from),
        branch: field("branch"),
        created: field("created")?.into(),
    })
}
