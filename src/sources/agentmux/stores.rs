//! AgentMux's stores: which blocks it has open, and where each agent's conversations are. Read-only.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::zone;
use crate::providers::provider::configured_roots;
use crate::settings::Settings;
use crate::transcript::bytes::Location;
use crate::transcript::json::{self, Fields};
use crate::{disk, home, text};

pub const SOURCE: &str = "agentmux";
/// A quick-launch pane has one of these as its agent id, and shares that zone with every other.
const PROVIDER_KEYS: [&str; 10] = [
    "claude",
    "codex",
    "gemini",
    "qwen",
    "kimi",
    "copilot",
    "openclaw",
    "pi",
    "agy",
    "antigravity",
];

pub fn roots(settings: &Settings) -> Vec<PathBuf> {
    configured_roots(settings, SOURCE, || {
        home::path_variable("AGENTMUX_HOME_OVERRIDE")
            .or_else(|| Some(home::user_home()?.join(".agentmux")))
    })
}

#[derive(Clone, PartialEq)]
pub struct MuxBlock {
    pub id: String,
    pub agent: Option<String>,
    pub provider: String,
    pub cwd: Option<PathBuf>,
    /// Empty means that no model call is made for it.
    pub cli: String,
    pub env: BTreeMap<String, String>,
    /// Its output, or why that is not read.
    pub transcript: Result<Location, String>,
}

pub struct Stores {
    global: PathBuf,
    /// Each holds an `objects.db` and a `filestore.db`.
    channels: Vec<PathBuf>,
}

impl Stores {
    pub fn under(root: &Path) -> Self {
        let children = |folder: PathBuf| disk::entries(&folder).map(|entry| entry.path());
        // Only a channel's most recently used version is current.
        let last_used = |folder: &PathBuf| {
            disk::entries(folder)
                .filter(|file| !file.file_name().to_string_lossy().ends_with("-shm"))
                .filter_map(|file| {
                    file.metadata().ok().filter(|found| found.len() > 0)?.modified().ok()
                })
                .max()
        };
        let current = |channel: PathBuf| {
            children(channel.join("versions"))
                .map(|version| version.join("data/db"))
                .max_by_key(last_used)
        };
        let dev = children(root.join("dev"))
            .flat_map(|branch| children(branch.clone()).chain([branch]))
            .map(|build| build.join("data/db"));
        let channels = children(root.join("channels"))
            .filter_map(current)
            .chain(dev)
            .filter(|folder| folder.is_dir())
            .collect();
        Self { global: root.join("shared/agents/transcripts/filestore.db"), channels }
    }

    /// The folders in which a write shows that something has changed.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.channels
            .iter()
            .cloned()
            .chain([disk::folder_of(&self.global).to_owned()])
            .filter(|folder| folder.is_dir())
    }

    /// The open blocks, and what kept any store from being read.
    pub fn blocks(&self) -> (Vec<MuxBlock>, Vec<String>) {
        let (mut blocks, mut problems) = (Vec::new(), Vec::new());
        let global =
            zones_in(&self.global).inspect_err(|error| problems.push(format!("{error:#}"))).ok();
        for channel in &self.channels {
            let Some(objects) = ["objects.db", "wave.db"]
                .iter()
                .map(|name| channel.join(name))
                .find(|path| path.exists())
            else {
                continue;
            };
            match block_metas(&objects)
                .with_context(|| format!("cannot read {}", objects.display()))
            {
                Ok(metas) => blocks.extend(
                    metas
                        .iter()
                        .filter_map(|(id, meta)| self.block(id, meta, channel, global.as_deref())),
                ),
                Err(error) => problems.push(format!("{error:#}")),
            }
        }
        (blocks, problems)
    }

    /// `global` lists that store's zones, unless it could not be read.
    fn block(
        &self,
        id: &str,
        meta: &str,
        channel: &Path,
        global: Option<&[String]>,
    ) -> Option<MuxBlock> {
        text::check_name("block", id).ok()?;
        let meta: Fields = json::object(meta)?;
        let (agent_id, provider) =
            (meta.get("agentId").string(), meta.get("agentProvider").string());
        let provider =
            provider.or(agent_id.clone().filter(|id| PROVIDER_KEYS.contains(&id.as_str())));
        if agent_id.is_none() && provider.is_none() {
            return None;
        }
        let agent = agent_id.filter(|id| is_agent(id) && Some(id) != provider.as_ref());
        let archived = meta.get("session:archived_at").parse::<f64>().is_some_and(|at| at > 0.0);
        let current = agent
            .as_ref()
            .map(|agent| format!("agent:{agent}:current"))
            .filter(|zone| !archived && global.is_none_or(|zones| zones.contains(zone)));
        let transcript = match (meta.get("agentOutputFormat").word(), current) {
            ("" | "claude-stream-json" | "qwen-stream-json", Some(zone)) => {
                Ok(Location::Zone { store: self.global.clone(), zone })
            }
            ("" | "claude-stream-json" | "qwen-stream-json", None) => {
                Ok(Location::Zone { store: channel.join("filestore.db"), zone: id.to_owned() })
            }
            (other, _) => {
                Err(format!("its output format, {}, is not read", text::one_line(other, 40)))
            }
        };
        Some(MuxBlock {
            id: id.to_owned(),
            agent,
            provider: text::one_line(provider.as_deref().unwrap_or("claude"), 40),
            cwd: meta.get("cmd:cwd").string().map(|cwd| home::expand_tilde(Path::new(&cwd))),
            cli: meta.get("cmd").string().unwrap_or_default(),
            env: meta.get("cmd:env").parse().unwrap_or_default(),
            transcript,
        })
    }

    /// Each agent's zones, the current one first and then its archives, newest first; and any store's failure.
    pub fn agents(&self) -> (BTreeMap<String, Vec<Location>>, Option<String>) {
        let (mut found, mut failure) = (Vec::new(), None);
        for store in [self.global.clone()]
            .into_iter()
            .chain(self.channels.iter().map(|channel| channel.join("filestore.db")))
        {
            for zone in zones_in(&store).unwrap_or_else(|error| {
                failure.get_or_insert(format!("{error:#}"));
                Vec::new()
            }) {
                let age = match zone.split(':').collect::<Vec<_>>()[..] {
                    ["agent", agent, "current"] if store == self.global => {
                        Some((agent.to_owned(), u64::MAX))
                    }
                    ["agent", agent, "archive", millis] => {
                        millis.parse().ok().map(|millis| (agent.to_owned(), millis))
                    }
                    _ => None,
                };
                found.extend(age.filter(|(agent, _)| is_agent(agent)).map(|(agent, age)| {
                    (age, agent, Location::Zone { store: store.clone(), zone })
                }));
            }
        }
        for block in self.blocks().0 {
            let unlisted = block
                .transcript
                .ok()
                .filter(|location| found.iter().all(|(.., known)| known != location));
            found.extend(
                block.agent.zip(unlisted).map(|(agent, location)| (u64::MAX - 1, agent, location)),
            );
        }
        found.sort_by_key(|(age, ..)| std::cmp::Reverse(*age));
        let mut agents: BTreeMap<String, Vec<Location>> = BTreeMap::new();
        found
            .into_iter()
            .for_each(|(_, agent, location)| agents.entry(agent).or_default().push(location));
        (agents, failure)
    }
}

fn is_agent(id: &str) -> bool {
    text::check_name("agent", id).is_ok() && !PROVIDER_KEYS.contains(&id)
}

/// The agents' zones that have content.
fn zones_in(store: &Path) -> Result<Vec<String>> {
    let read = || -> Result<Vec<String>> {
        let (connection, _) = zone::open_file_store(store)?;
        let mut query = connection.prepare("SELECT zoneid FROM db_wave_file WHERE name = 'output' AND size > 0 AND zoneid LIKE 'agent:%'")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    };
    if store.exists() {
        read().with_context(|| format!("cannot read {}", store.display()))
    } else {
        Ok(Vec::new())
    }
}

/// Only the blocks' `meta` is read: the same database holds keys and account data.
fn block_metas(objects: &Path) -> Result<Vec<(String, String)>> {
    let connection = zone::open_read_only(objects)?;
    let data = "CAST(data AS TEXT)";
    let mut query = connection.prepare(&format!(
        "SELECT oid, coalesce({data} -> '$.meta', '') FROM db_block WHERE json_valid({data})"
    ))?;
    Ok(query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
}
