//! What was done and what is open, by project and branch.

use std::cmp::Reverse;

use anyhow::Result;
use jiff::Timestamp;

use crate::memory::index::{MemoryIndex, Scope, Snapshot};
use crate::memory::knowledge::{Gist, Strand, strand};
use crate::memory::{Memory, Owner};
use crate::protocol::knowledge::{BranchLog, Log, LoggedPoint, LoggedTurn, ProjectLog};
use crate::redact::{Redacted, Redactor};

/// Of each project, where no time is given.
const LATEST_TURNS: usize = 100;
const MOST_TURNS: usize = 2000;

pub fn of_project(memory: &Memory, project: &str, since: Option<Timestamp>) -> Result<Log> {
    let read = |index: &Snapshot| of_projects(index, &[project], since, memory.redactor());
    MemoryIndex::new(memory).read(Scope::Project(project), read)
}

pub fn of_everything(memory: &Memory, since: Option<Timestamp>) -> Result<Log> {
    let mut owners = memory.owners();
    owners.retain(|owner| *owner != Owner::Global);
    let projects: Vec<&str> = owners.iter().map(Owner::name).collect();
    MemoryIndex::new(memory)
        .read(Scope::Everything, |index| of_projects(index, &projects, since, memory.redactor()))
}

fn of_projects(
    index: &Snapshot,
    projects: &[&str],
    since: Option<Timestamp>,
    redactor: &Redactor,
) -> Result<Log> {
    let limit = if since.is_some() { MOST_TURNS } else { LATEST_TURNS };
    let mut log = Log::default();
    for project in projects {
        let Some(knowledge) = index.knowledge(project)? else { continue };
        let mut turns = knowledge.gists_since(since, limit + 1)?;
        if turns.len() > limit {
            turns.remove(0);
            log.more = true;
        }
        // What a branch has open may be from before the time that was asked for.
        let strands = if since.is_some() && turns.len() < LATEST_TURNS {
            strand::strands(&knowledge.gists_since(None, LATEST_TURNS)?)
        } else {
            strand::strands(&turns)
        };
        let branches = by_branch(&turns, &strands, redactor);
        if !branches.is_empty() {
            log.projects.push(ProjectLog { project: (*project).to_owned(), branches });
        }
    }
    log.projects.sort_by_key(|project| Reverse(project.branches[0].done[0].created));
    Ok(log)
}

/// `turns` are oldest first. Each branch that is given has at least one.
fn by_branch(turns: &[Gist], strands: &[Strand], redactor: &Redactor) -> Vec<BranchLog> {
    let mut names: Vec<&Option<String>> = Vec::new();
    for turn in turns.iter().rev().filter(|turn| !turn.is_trivial) {
        if !names.contains(&&turn.branch) {
            names.push(&turn.branch);
        }
    }
    let mut branches = Vec::new();
    for name in names {
        let done = turns.iter().rev().filter(|turn| !turn.is_trivial && turn.branch == *name);
        let mut open: Vec<LoggedPoint> = Vec::new();
        for point in
            strands.iter().filter(|strand| strand.branch == *name).flat_map(|strand| &strand.open)
        {
            let text = redactor.redact(&point.text);
            if open.iter().all(|known| known.text != text) {
                open.push(LoggedPoint { turn: point.turn.clone(), text });
            }
        }
        branches.push(BranchLog {
            branch: name.as_ref().map(|name| redactor.redact(name)),
            done: done.map(|turn| logged(turn, redactor)).collect(),
            open,
        });
    }
    branches
}

fn logged(turn: &Gist, redactor: &Redactor) -> LoggedTurn {
    let list = |items: &[String]| -> Vec<Redacted> {
        items.iter().map(|item| redactor.redact(item)).collect()
    };
    LoggedTurn {
        id: turn.source.id.clone(),
        title: redactor.redact(&turn.headline),
        created: turn.source.created,
        session: turn.session.clone(),
        outcome: redactor.redact(&turn.outcome),
        changed: list(&turn.changed),
        commits: list(&turn.commits),
    }
}
