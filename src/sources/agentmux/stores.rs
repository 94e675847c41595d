//! Finds AgentMux's stores, and lists the panes and the zones in them.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::objects::{Channel, PaneRow};
use super::panes::{self, OutputStores};
use super::zone::FileStore;
use crate::pane_names::PaneNames;
use crate::settings::Settings;
use crate::sources::source::{Session, Standing};
use crate::sources::spec::Spec;
use crate::sources::table::SourceTable;
use crate::transcript::{Location, Stat, database};
use crate::{disk, home};

pub const TABLE: &str = "agentmux";
pub const FILE_STORE: &str = "filestore.db";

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
    root: PathBuf,
    global: PathBuf,
    pub channels: Vec<Channel>,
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
        // The first builds had no channels.
        channels.push(root.join("db"));
        channels.retain(|folder| folder.is_dir());
        Self {
            root: root.to_owned(),
            global: root.join("shared/agents/transcripts").join(FILE_STORE),
            channels: channels.into_iter().map(|folder| Channel { folder }).collect(),
        }
    }

    /// These change whenever any of the stores does.
    pub fn file_stats(&self) -> Vec<Stat> {
        let folders = self.channels.iter().map(|channel| channel.folder.as_path());
        folders.chain([disk::folder_of(&self.global)]).flat_map(written_files).collect()
    }

    /// One block for each agent that has a pane. A store that cannot be read is added to `problems`.
    pub fn blocks(&self, problems: &mut Vec<String>) -> Vec<Spec> {
        let global_zones = or_report(zones_in(&self.global), problems);
        if self.channels.is_empty() {
            return Vec::new();
        }
        let names = PaneNames::load();
        // Several channels can have a pane for one agent, though only one runs it.
        let mut channels: Vec<&Channel> = self.channels.iter().collect();
        channels.sort_by_cached_key(|channel| {
            Reverse((channel.is_running(), last_used(&channel.folder)))
        });
        // A channel that is not used any more keeps its panes on disk.
        if channels.first().is_some_and(|channel| channel.is_running()) {
            channels.retain(|channel| channel.is_running());
        }
        let mut blocks: Vec<Spec> = Vec::new();
        for channel in channels {
            let own_store = channel.folder.join(FILE_STORE);
            let stores = OutputStores {
                root: &self.root,
                global: &self.global,
                global_zones: global_zones.as_deref(),
                of_channel: if channel.stores_output() { Some(&own_store) } else { None },
            };
            let mut rows = or_report(channel.panes(), problems).unwrap_or_default();
            rows.sort_by_key(|row| row.tab.is_none());
            for spec in rows.iter().filter_map(|row| panes::spec_of_pane(row, &stores, &names)) {
                let is_same = |known: &Spec| {
                    known.id == spec.id || (spec.project.is_some() && known.project == spec.project)
                };
                if !blocks.iter().any(is_same) {
                    blocks.push(spec);
                }
            }
        }
        blocks
    }

    /// The defined agents' zones, the most recent first.
    pub fn zones(&self, problems: &mut Vec<String>) -> Vec<Session> {
        let of_channels = self.channels.iter().map(|channel| channel.folder.join(FILE_STORE));
        let mut zones = Vec::new();
        for store in std::iter::once(self.global.clone()).chain(of_channels) {
            for name in or_report(zones_in(&store), problems).unwrap_or_default() {
                zones.extend(self.agent_zone(&store, name));
            }
        }
        // A store of panes that cannot be read hides no agent's history, so it is no problem here.
        let blocks = self.blocks(&mut Vec::new());
        for block in &blocks {
            if let Some(project) = block.project.clone()
                && let Some(location) = block.transcript.clone()
                && zones.iter().all(|known| known.location != location)
            {
                zones.push(AgentZone { project, location, recency: Recency::OfOpenPane });
            }
        }
        zones.sort_by_key(|zone| Reverse(zone.recency));
        let mut sessions: Vec<Session> = zones.into_iter().map(AgentZone::into_session).collect();
        // A zone does not say which CLI wrote it or what its agent is called, but the agent's pane does.
        for Session { spec, .. } in &mut sessions {
            let Some(pane) = blocks.iter().find(|block| block.project == spec.project) else {
                // With no pane to say so, only its own records can show that it is the usual CLI's.
                spec.format = None;
                continue;
            };
            let provider = pane.declared_provider().filter(|name| *name != panes::NATIVE_PROVIDER);
            spec.provider = provider.map(str::to_owned);
            spec.given.project_name.clone_from(&pane.given.project_name);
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
    let zones = FileStore::open(store).and_then(|opened| opened.agent_zones());
    zones.with_context(|| format!("cannot read {}", store.display()))
}

/// The panes of the server that this process was started in. If no channel has its pane, all of them.
pub fn panes_beside_own(root: &Path) -> Result<Vec<PaneRow>> {
    let own = panes::own_pane();
    let mut channels = Stores::under(root).channels;
    // A new channel may start with a copy of another's panes.
    channels.sort_by_cached_key(|channel| !channel.is_running());
    let mut all = Vec::new();
    for channel in channels {
        let panes = channel.panes()?;
        if panes.iter().any(|pane| Some(&pane.id) == own.as_ref()) {
            return Ok(panes);
        }
        all.extend(panes);
    }
    Ok(all)
}
