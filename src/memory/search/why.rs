//! Why a file is as it is: the turns that changed it, with their decisions.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::later;
use super::wanted_file::WantedFile;
use crate::memory::Memory;
use crate::memory::index::{DocumentKey, Knowledge, MemoryIndex, Scope, Snapshot};
use crate::memory::knowledge::dropped::Dropped;
use crate::protocol::knowledge::{ChangingTurn, FileHistory, Why};
use crate::protocol::memory::MemoryEntry;
use crate::redact::Redactor;

const DEFAULT_TURNS: usize = 20;
pub const MOST_TURNS: usize = 2000;
const MOST_CHANGES_OF_FILE: usize = 100_000;

/// What one turn did to the files that were asked about.
struct Touch<'a> {
    created_millis: i64,
    is_certain: bool,
    files: Vec<&'a str>,
}

/// `folder` is the one that the request's file is given from, if that is known.
pub fn history(
    memory: &Memory,
    project: &str,
    folder: Option<&Path>,
    request: &Why,
) -> Result<FileHistory> {
    ensure!(!request.file.as_os_str().is_empty(), "name a file");
    let wanted = WantedFile::new(&request.file, folder);
    let dropped = Dropped::read(memory, project);
    let limit = request.limit.unwrap_or(DEFAULT_TURNS).clamp(1, MOST_TURNS);
    MemoryIndex::new(memory).read(Scope::Project(project), |index| {
        let Some(knowledge) = index.knowledge(project)? else { return Ok(FileHistory::default()) };
        let recorded = knowledge.changed_files()?;
        let mut touches = Vec::from_iter(touches_of(&knowledge, &wanted.best_among(&recorded))?);
        touches.sort_by_key(|(key, touch)| Reverse((touch.created_millis, *key)));
        let reader = TurnReader {
            index,
            knowledge: &knowledge,
            dropped: &dropped,
            redactor: memory.redactor(),
        };
        let mut history = FileHistory { turns: Vec::new(), more: touches.len() > limit };
        for (key, touch) in touches.iter().take(limit) {
            history.turns.extend(reader.read(*key, touch)?);
        }
        Ok(history)
    })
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
    dropped: &'a Dropped,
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
                None if self.dropped.holds(&fact) => format!("[dropped] {}", fact.worded()),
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
