//! Why a file is as it is: the turns that changed it, with their decisions.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};

use super::later;
use crate::memory::Memory;
use crate::memory::index::{DocumentKey, Knowledge, MemoryIndex, Scope, Snapshot};
use crate::protocol::knowledge::{ChangingTurn, FileHistory, Why};
use crate::protocol::memory::MemoryEntry;
use crate::redact::Redactor;
use crate::{disk, policy};

const DEFAULT_TURNS: usize = 20;
pub const MOST_TURNS: usize = 2000;
const MOST_CHANGES_OF_FILE: usize = 100_000;

/// What one turn did to the files that were asked about.
struct Touch<'a> {
    created_millis: i64,
    is_certain: bool,
    files: Vec<&'a str>,
}

/// The names under which turns may have recorded a file that is given from `folder`, the best first.
fn names_of(file: &Path, folder: Option<&Path>) -> Vec<PathBuf> {
    let Some(folder) = folder else { return vec![without_dots(file)] };
    let full = without_dots(&folder.join(file));
    let top = policy::checkout_of(folder).unwrap_or_else(|| folder.to_owned());
    let mut names = Vec::new();
    for (path, top) in [(&full, &top), (&disk::canonical(&full), &disk::canonical(&top))] {
        names.extend(path.strip_prefix(top).ok().map(Path::to_owned));
    }
    names.push(full);
    names.push(without_dots(file));
    names
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => plain.push(part),
        }
    }
    plain
}

/// `folder` is the one that the request's file is given from, if that is known.
pub fn history(
    memory: &Memory,
    project: &str,
    folder: Option<&Path>,
    request: &Why,
) -> Result<FileHistory> {
    ensure!(!request.file.as_os_str().is_empty(), "name a file");
    let names = names_of(&request.file, folder);
    let limit = request.limit.unwrap_or(DEFAULT_TURNS).clamp(1, MOST_TURNS);
    MemoryIndex::new(memory).read(Scope::Project(project), |index| {
        let Some(knowledge) = index.knowledge(project)? else { return Ok(FileHistory::default()) };
        let recorded = knowledge.changed_files()?;
        let mut touches = Vec::from_iter(touches_of(&knowledge, &matching(&recorded, &names))?);
        touches.sort_by_key(|(key, touch)| Reverse((touch.created_millis, *key)));
        let reader = TurnReader { index, knowledge: &knowledge, redactor: memory.redactor() };
        let mut history = FileHistory { turns: Vec::new(), more: touches.len() > limit };
        for (key, touch) in touches.iter().take(limit) {
            history.turns.extend(reader.read(*key, touch)?);
        }
        Ok(history)
    })
}

/// The file itself or what is in that folder. Only if there is none, files whose paths end alike.
fn matching<'a>(recorded: &'a [String], names: &[PathBuf]) -> Vec<&'a str> {
    let those = |fits: &dyn Fn(&Path) -> bool| -> Vec<&str> {
        recorded.iter().map(String::as_str).filter(|file| fits(Path::new(file))).collect()
    };
    for name in names {
        let found = those(&|file| file.starts_with(name));
        if !found.is_empty() {
            return found;
        }
    }
    // A file that is there and was never changed must not get the history of its namesakes.
    if names.iter().any(|name| name.is_absolute() && name.exists()) {
        return Vec::new();
    }
    let Some(given) = names.last() else { return Vec::new() };
    those(&|file| file.ends_with(given) || (given.is_absolute() && given.ends_with(file)))
}

fn touches_of<'a>(
    knowledge: &Knowledge,
    files: &[&'a str],
) -> Result<BTreeMap<DocumentKey, Touch<'a>>> {
    let mut touches = BTreeMap::new();
    for file in files {
        for change in knowledge.changes_of(file, None, MOST_CHANGES_OF_FILE)? {
            let touch = Touch {
                created_millis: change.created_millis,
                is_certain: change.is_certain,
                files: Vec::new(),
            };
            touches.entry(change.key).or_insert(touch).files.push(*file);
        }
    }
    Ok(touches)
}

struct TurnReader<'a> {
    index: &'a Snapshot,
    knowledge: &'a Knowledge<'a>,
    redactor: &'a Redactor,
}

impl TurnReader<'_> {
    fn read(&self, key: DocumentKey, touch: &Touch) -> Result<Option<ChangingTurn>> {
        let Some(MemoryEntry { id, title, created, commits, session, branch, rewound, .. }) =
            self.index.entry(key)?
        else {
            return Ok(None);
        };
        let gist = self.knowledge.gist_of(key)?.unwrap_or_default();
        let mut decisions = Vec::new();
        for fact in self.knowledge.facts_of(key)?.map(|turn| turn.facts).unwrap_or_default() {
            let decision = match later::reverser_of(self.knowledge, &fact)? {
                Some(reverser) => format!("[reversed by {}] {}", reverser.id, fact.worded()),
                None => fact.worded(),
            };
            decisions.push(self.redactor.redact(&decision));
        }
        Ok(Some(ChangingTurn {
            id,
            title: if gist.headline.is_empty() {
                title
            } else {
                self.redactor.redact(&gist.headline)
            },
            created,
            commits,
            session,
            branch,
            files: touch.files.iter().map(|file| self.redactor.redact(file)).collect(),
            request: self.redactor.redact(&gist.request),
            outcome: self.redactor.redact(&gist.outcome),
            decisions,
            certain: touch.is_certain,
            rewound,
        }))
    }
}
