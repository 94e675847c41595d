//! Lists a project's facts, and drops one.

use anyhow::{Result, bail};

use crate::memory::Memory;
use crate::memory::index::{MemoryIndex, Scope};
use crate::memory::knowledge::dropped::{self, Dropped};
use crate::memory::knowledge::{Fact, FactState, facts};
use crate::text;

/// Fewer characters of an id would match by chance.
const SHORTEST_ID_PREFIX: usize = 4;
const LONGEST_ECHO: usize = 80;

/// Newest first, with those that no longer stand.
pub fn all_facts(memory: &Memory, project: &str) -> Result<Vec<(Fact, FactState)>> {
    let stated = MemoryIndex::new(memory).read(Scope::Project(project), |index| {
        index.knowledge(project)?.map_or(Ok(Vec::new()), |knowledge| knowledge.all_facts())
    })?;
    let dropped = Dropped::read(memory, project);
    Ok(facts::reckon(stated, |fact| dropped.holds(fact)))
}

/// Each of `ids` may be a unique prefix. If one is wrong, nothing is dropped.
pub fn drop_facts(memory: &Memory, project: &str, ids: &[String]) -> Result<Vec<Fact>> {
    let all = all_facts(memory, project)?;
    let mut chosen = Vec::new();
    for id in ids {
        let is_named = |fact: &&Fact| id.len() >= SHORTEST_ID_PREFIX && fact.id.starts_with(id);
        let named: Vec<&Fact> = all.iter().map(|(fact, _)| fact).filter(is_named).collect();
        let id = text::one_line(id, LONGEST_ECHO);
        match named.as_slice() {
            [] => bail!("no fact of {project} is `{id}`; `panewise memory facts` lists their ids"),
            [only] => chosen.push((*only).clone()),
            _ => bail!("`{id}` could be several facts; give more of the id"),
        }
    }
    for fact in &chosen {
        dropped::add(memory, project, fact)?;
    }
    MemoryIndex::new(memory).renew_overview(project)?;
    Ok(chosen)
}
