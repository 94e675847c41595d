//! Small things that panewise has learned. They share one table, by topic and key.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::database::Store;
use crate::redact::Redacted;

/// The key is [`FIRST_RUN_KEY`], and the value a time.
const TIME_TOPIC: &str = "time";
const FIRST_RUN_KEY: &str = "first_run";
/// The key is a folder, and the value its provider.
const ROOT_TOPIC: &str = "root";
/// The key is `block/subagent`, and the value the name that a model gave it.
pub(super) const SUBAGENT_NAME_TOPIC: &str = "name";
/// The key is a project, and the value JSON.
const PROJECT_SUMMARY_TOPIC: &str = "agent_summary";

/// A CLI's folder that a hook has reported.
#[derive(Clone, Debug, PartialEq)]
pub struct LearnedRoot {
    pub provider: String,
    pub path: PathBuf,
}

pub(super) struct Fact {
    pub key: String,
    pub value: String,
}

impl Store {
    /// When panewise first ran. Turns that ended before then are recorded only by an import.
    pub fn first_run(&self, now: Timestamp) -> Result<Timestamp> {
        if let Some(stored) = self.read_fact(TIME_TOPIC, FIRST_RUN_KEY)?
            && let Ok(time) = stored.parse()
        {
            return Ok(time);
        }
        self.write_fact(TIME_TOPIC, FIRST_RUN_KEY, &now.to_string())?;
        Ok(now)
    }

    pub fn learn_root(&self, provider: &str, path: &Path) -> Result<()> {
        self.write_fact(ROOT_TOPIC, &path.to_string_lossy(), provider)
    }

    pub fn learned_roots(&self) -> Result<Vec<LearnedRoot>> {
        let root_of = |fact: Fact| LearnedRoot { provider: fact.value, path: fact.key.into() };
        Ok(self.read_facts(ROOT_TOPIC, "")?.into_iter().map(root_of).collect())
    }

    /// Notes the socket of a server that a hook has reported. Each host has a `topic` of its own,
    /// which is stored, and so must never change.
    pub fn learn_host_server(&self, topic: &str, socket: impl AsRef<Path>) -> Result<()> {
        let socket = socket.as_ref().to_string_lossy();
        // Every hook reports it, and a read does not have to wait for other writers.
        if self.read_fact(topic, &socket)?.is_none() {
            self.write_fact(topic, &socket, "")?;
        }
        Ok(())
    }

    /// The sockets that were learned under `topic`.
    pub fn host_servers(&self, topic: &str) -> Result<Vec<PathBuf>> {
        Ok(self.read_facts(topic, "")?.into_iter().map(|fact| fact.key.into()).collect())
    }

    pub fn save_subagent_name(&self, block: &str, subagent: &str, name: &Redacted) -> Result<()> {
        self.write_fact(SUBAGENT_NAME_TOPIC, &format!("{block}/{subagent}"), name)
    }

    /// The names of a block's subagents, by their ids.
    pub fn subagent_names(&self, block: &str) -> Result<HashMap<String, Redacted>> {
        let prefix = format!("{block}/");
        let mut names = HashMap::new();
        for fact in self.read_facts(SUBAGENT_NAME_TOPIC, &prefix)? {
            // It was redacted when it was saved.
            let name = serde_json::from_value(fact.value.into())?;
            names.insert(fact.key[prefix.len()..].to_owned(), name);
        }
        Ok(names)
    }

    pub fn save_project_summary(&self, project: &str, summary: &impl Serialize) -> Result<()> {
        self.write_fact(PROJECT_SUMMARY_TOPIC, project, &serde_json::to_string(summary)?)
    }

    pub fn drop_project_summary(&self, project: &str) -> Result<()> {
        self.execute(
            "DELETE FROM facts WHERE topic = ?1 AND key = ?2",
            [PROJECT_SUMMARY_TOPIC, project],
        )
    }

    /// A summary that does not parse counts as none.
    pub fn project_summary<T: DeserializeOwned>(&self, project: &str) -> Result<Option<T>> {
        let json = self.read_fact(PROJECT_SUMMARY_TOPIC, project)?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub(super) fn read_fact(&self, topic: &str, key: &str) -> Result<Option<String>> {
        self.value("SELECT value FROM facts WHERE topic = ?1 AND key = ?2", [topic, key])
    }

    pub(super) fn read_facts(&self, topic: &str, key_prefix: &str) -> Result<Vec<Fact>> {
        // A range can use the table's index, and those bytes sort after every character.
        let query = "SELECT key, value FROM facts
            WHERE topic = ?1 AND key >= ?2 AND key < ?2 || x'F4908080'";
        self.rows(query, [topic, key_prefix], |row| {
            Ok(Fact { key: row.get(0)?, value: row.get(1)? })
        })
    }

    pub(super) fn write_fact(&self, topic: &str, key: &str, value: &str) -> Result<()> {
        self.execute("REPLACE INTO facts VALUES (?1, ?2, ?3)", [topic, key, value])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn empty_store() -> Store {
        let folder = tempfile::tempdir().unwrap();
        Store::open_or_empty(&folder.path().join("state.db")).unwrap()
    }

    #[test]
    fn facts_keep_their_released_forms() {
        let store = empty_store();
        store.learn_root("cli", Path::new("/root")).unwrap();
        store.learn_host_server("host_socket", "/socket").unwrap();
        store.save_subagent_name("block", "one", &Redacted::literal("Reviewer")).unwrap();
        store.save_project_summary("shop", &["text"]).unwrap();
        let query = "SELECT topic || ' ' || key || ' ' || value FROM facts ORDER BY topic";
        let rows: Vec<String> = store.rows(query, [], |row| row.get(0)).unwrap();
        assert_eq!(
            rows,
            [
                r#"agent_summary shop ["text"]"#,
                "host_socket /socket ",
                "name block/one Reviewer",
                "root /root cli"
            ]
        );
        let root = LearnedRoot { provider: "cli".into(), path: "/root".into() };
        assert_eq!(store.learned_roots().unwrap(), [root]);
        assert_eq!(store.host_servers("host_socket").unwrap(), [Path::new("/socket")]);
        assert_eq!(store.project_summary("shop").unwrap(), Some(["text".to_owned()]));
    }

    #[test]
    fn a_block_has_only_its_own_subagents_names() {
        let store = empty_store();
        let name = Redacted::literal("Reviewer");
        store.save_subagent_name("block", "one", &name).unwrap();
        store.save_subagent_name("block2", "two", &name).unwrap();
        assert_eq!(store.subagent_names("block").unwrap(), HashMap::from([("one".into(), name)]));
    }
}
