//! SHIM: the untyped forms, until every caller uses the named methods.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::{
    Cursor, JobChange, LedgerUpdate, MovedCursor, OpenedBy, Reservation, Store, WrittenTurn,
};

#[derive(Clone, Copy, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    TmuxSocket,
    Root,
    Name,
    AgentSummary,
}

#[derive(Default)]
pub struct Progress {
    pub written: Vec<(String, u32)>,
    pub jobs: Vec<(String, Option<String>)>,
    pub cursor: Option<(String, Cursor)>,
}

impl Store {
    pub fn fact(&self, topic: Topic, key: &str) -> Result<Option<String>> {
        self.read_fact(topic.into(), key)
    }

    pub fn facts(&self, topic: Topic, prefix: &str) -> Result<Vec<(String, String)>> {
        let facts = self.read_facts(topic.into(), prefix)?;
        Ok(facts.into_iter().map(|fact| (fact.key, fact.value)).collect())
    }

    pub fn set_fact(&self, topic: Topic, key: &str, value: Option<&str>) -> Result<()> {
        let topic = topic.into();
        match value {
            Some(value) => self.write_fact(topic, key, value),
            None => self.execute("DELETE FROM facts WHERE topic = ?1 AND key = ?2", [topic, key]),
        }
    }

    pub fn learned_roots(&self) -> Result<Vec<(String, PathBuf)>> {
        Ok(self.list_learned_roots()?.into_iter().map(|root| (root.provider, root.path)).collect())
    }

    pub fn save_block(&self, id: &str, hosted: bool, saved: &impl Serialize) -> Result<()> {
        self.save_block_with(id, if hosted { OpenedBy::Host } else { OpenedBy::Discovery }, saved)
    }

    pub fn reserve(&self, turns: &[(&str, &str)]) -> Result<()> {
        let reservations: Vec<_> =
            turns.iter().map(|(turn, path)| Reservation { turn, path }).collect();
        self.reserve_paths(&reservations)
    }

    pub fn commit(&self, progress: &Progress, now: Timestamp) -> Result<()> {
        let mut update = LedgerUpdate::default();
        for (id, extent) in progress.written.iter().cloned() {
            update.written.push(WrittenTurn { id, extent });
        }
        for (turn, job) in progress.jobs.iter().cloned() {
            update.jobs.push(match job {
                Some(job) => JobChange::Queue { turn, job },
                None => JobChange::Remove { turn },
            });
        }
        if let Some((transcript, cursor)) = progress.cursor.clone() {
            update.cursor = Some(MovedCursor { transcript, cursor });
        }
        self.update_ledger(&update, now)
    }
}
