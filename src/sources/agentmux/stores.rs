//! Finds AgentMux's stores, and lists the panes and the zones in them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::panes::{self, OutputStores};
use super::zone;
use crate::settings::Settings;
use crate::sources::source::{Session, Standing};
use crate::sources::spec::Spec;
use crate::sources::table::SourceTable;
use crate::transcript::{Location, Stat, database};
use crate::{disk, home};

pub const TABLE: &str = "agentmux";
pub const FILE_STORE: &str = "filestore.db";
/// The names that a channel's store of panes has had, the newest first.
const OBJECT_STORES: [&str; 2] = ["objects.db", "wave.db"];

pub fn table() -> SourceTable {
    let usual_root = || Some(home::user_home()?.join(".agentmux"));
    SourceTable {
        name: TABLE,
        default_root: home::path_variable("AGENTMUX_HOME_OVERRIDE").or_else(usual_root),
        allows_model_by_default: true,
    }
}

/// The stores below one root.
pub struct Stores {
    global: PathBuf,
    /// Each holds a store of panes and a file store.
    channels: Vec<PathBuf>,
}

/// How recent a zone is among its agent's. A later variant is more recent.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Recency {
    Archived { at_millisecond: u64 },
    OfOpenPane,
    Current,
}

struct AgentZone {
    project: String,
    location: Location,
    recency: Recency,
}

impl Stores {
    pub fn of_all_roots(settings: &Settings) -> Vec<Self> {
        table().roots(settings).iter().map(|root| Self::under(root)).collect()
    }

    pub fn under(root: &Path) -> Self {
        let mut channels = Vec::new();
        for channel in paths_in(&root.join("channels")) {
            // Only a channel's most recently used version is current.
            let versions =
                paths_in(&channel.join("versions")).map(|version| version.join("data/db"));
            channels.extend(versions.max_by_key(|folder| last_used(folder)));
        }
        // A development build is in its branch's folder, or one level below.
        for branch in paths_in(&root.join("dev")) {
            channels.extend(paths_in(&branch).map(|clone| clone.join("data/db")));
            channels.push(branch.join("data/db"));
        }
        channels.retain(|folder| folder.is_dir());
        Self { global: root.join("shared/agents/transcripts").join(FILE_STORE), channels }
    }

    /// These change whenever any of the stores does.
    pub fn file_stats(&self) -> Vec<Stat> {
        let folders = self.channels.iter().map(PathBuf::as_path);
        folders.chain([disk::folder_of(&self.global)]).flat_map(written_files).collect()
    }

    /// The open panes that run agents. A store that cannot be read is added to `problems`.
    pub fn blocks(&self, problems: &mut Vec<String>) -> Vec<Spec> {
        let global_zones = or_report(zones_in(&self.global), problems);
        let mut blocks = Vec::new();
        for channel in &self.channels {
            let mut candidates = OBJECT_STORES.iter().map(|name| channel.join(name));
            let Some(objects) = candidates.find(|path| path.exists()) else { continue };
            let read =
                read_panes(&objects).with_context(|| format!("cannot read {}", objects.display()));
            let stores = OutputStores {
                global: &self.global,
                global_zones: global_zones.as_deref(),
                of_channel: &channel.join(FILE_STORE),
            };
            for pane in or_report(read, problems).unwrap_or_default() {
                blocks.extend(panes::spec_of_pane(&pane.id, &pane.meta, &stores));
            }
        }
        blocks
    }

    /// The defined agents' zones, the most recent first.
    pub fn zones(&self, problems: &mut Vec<String>) -> Vec<Session> {
        let of_channels = self.channels.iter().map(|channel| channel.join(FILE_STORE));
        let mut zones = Vec::new();
        for store in std::iter::once(self.global.clone()).chain(of_channels) {
            for name in or_report(zones_in(&store), problems).unwrap_or_default() {
                zones.extend(self.agent_zone(&store, name));
            }
        }
        // A store of panes that cannot be read hides no agent's history, so it is no problem here.
        let mut providers = HashMap::new();
        for block in self.blocks(&mut Vec::new()) {
            if let Some(provider) = block.declared_provider()
                && provider != panes::NATIVE_PROVIDER
            {
                providers.insert(block.project.clone(), provider.to_owned());
            }
            if let Some(project) = block.project
                && let Some(location) = block.transcript
                && zones.iter().all(|known| known.location != location)
            {
                zones.push(AgentZone { project, location, recency: Recency::OfOpenPane });
            }
        }
        zones.sort_by_key(|zone| Reverse(zone.recency));
        let mut sessions: Vec<Session> = zones.into_iter().map(AgentZone::into_session).collect();
        // A zone does not say which CLI wrote it, but its agent's pane does.
        for Session { spec, .. } in &mut sessions {
            spec.provider = providers.get(&spec.project).cloned();
        }
        sessions
    }

    fn agent_zone(&self, store: &Path, name: String) -> Option<AgentZone> {
        let (project, rest) = name.strip_prefix("agent:")?.split_once(':')?;
        if !panes::is_defined_agent(project) {
            return None;
        }
        let recency = if rest == "current" && store == self.global {
            Recency::Current
        } else {
            Recency::Archived { at_millisecond: rest.strip_prefix("archive:")?.parse().ok()? }
        };
        let project = project.to_owned();
        let location = Location::Database { path: store.to_owned(), conversation: name };
        Some(AgentZone { project, location, recency })
    }
}

impl AgentZone {
    fn into_session(self) -> Session {
        let is_current = self.recency == Recency::Current;
        let standing = if is_current { Standing::Current } else { Standing::Superseded };
        Session::new(panes::spec_of_zone(&self.project, self.location), standing)
    }
}

fn or_report<T>(result: Result<T>, problems: &mut Vec<String>) -> Option<T> {
    if let Err(error) = &result {
        problems.push(format!("{error:#}"));
    }
    result.ok()
}

fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    disk::entries(folder).map(|entry| entry.path())
}

fn written_files(folder: &Path) -> Vec<Stat> {
    let paths = paths_in(folder).filter(|path| !database::is_log_index(path));
    paths.filter_map(|path| Stat::of_path(&path)).collect()
}

fn last_used(folder: &Path) -> Option<Timestamp> {
    written_files(folder).iter().filter(|stat| stat.size > 0).map(|stat| stat.modified).max()
}

/// The agents' zones that have content.
fn zones_in(store: &Path) -> Result<Vec<String>> {
    if !store.exists() {
        return Ok(Vec::new());
    }
    read_zones(store).with_context(|| format!("cannot read {}", store.display()))
}

fn read_zones(store: &Path) -> Result<Vec<String>> {
    let store = zone::FileStore::open(store)?;
    let mut query = store.connection.prepare(
        "SELECT zoneid FROM db_wave_file WHERE name = 'output' AND size > 0 AND zoneid LIKE 'agent:%'",
    )?;
    Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

struct PaneRow {
    id: String,
    /// As JSON.
    meta: String,
}

/// Only the panes' `meta` is read: the same database holds keys and account data.
fn read_panes(objects: &Path) -> Result<Vec<PaneRow>> {
    let connection = database::open_read_only(objects)?;
    let mut query = connection.prepare(
        "SELECT oid, coalesce(CAST(data AS TEXT) -> '$.meta', '') FROM db_block
         WHERE json_valid(CAST(data AS TEXT))",
    )?;
    let rows = query.query_map([], |row| Ok(PaneRow { id: row.get(0)?, meta: row.get(1)? }))?;
    Ok(rows.collect::<Result<_, _>>()?)
}
