//! Reads a channel's store of panes and tabs. It holds keys and accounts too, which are not read.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::{Connection, Row};

use crate::platform::Process;
use crate::transcript::database;
use crate::transcript::json::{self, Fields};
use crate::{disk, text};

/// The names that the store has had, the newest first.
const STORE_NAMES: [&str; 2] = ["objects.db", FIRST_STORE_NAME];
const FIRST_STORE_NAME: &str = "wave.db";
const LARGEST_LOCK_BYTES: u64 = 4096;

/// One installation of AgentMux: a folder with a store of panes and a file store.
pub struct Channel {
    pub folder: PathBuf,
}

pub struct PaneRow {
    pub id: String,
    /// As JSON.
    meta: String,
    pub tab: Option<String>,
    /// The store has tabs, and none lists this pane.
    is_in_no_tab: bool,
}

impl PaneRow {
    pub fn meta(&self) -> Fields<'_> {
        json::object(&self.meta).unwrap_or_default()
    }

    /// Its heading, which the user or panewise gave.
    pub fn heading(&self) -> Option<String> {
        self.meta().get("frame:title").string()
    }

    /// A parked agent is in no tab, and may still run. AgentMux ignores any other such pane.
    pub fn is_orphan(&self) -> bool {
        let meta = self.meta();
        let parked = meta.get("agent:parked");
        self.is_in_no_tab && (!parked.exists() || parked.raw() == Some("false"))
    }
}

impl Channel {
    fn store(&self) -> Option<PathBuf> {
        STORE_NAMES.iter().map(|name| self.folder.join(name)).find(|path| path.exists())
    }

    /// The builds with the first name for the store sent their output only to their windows.
    pub fn stores_output(&self) -> bool {
        self.store().is_none_or(|store| !store.ends_with(FIRST_STORE_NAME))
    }

    pub fn is_running(&self) -> bool {
        let lock = disk::read_capped(&self.folder.with_file_name("srv.lock"), LARGEST_LOCK_BYTES);
        let content = text::decode(&lock.unwrap_or_default());
        let mut numbers = content.split(|each: char| !each.is_ascii_digit());
        numbers.find_map(|digits| digits.parse().ok()).and_then(Process::find).is_some()
    }

    pub fn panes(&self) -> Result<Vec<PaneRow>> {
        let Some(store) = self.store() else { return Ok(Vec::new()) };
        read_panes(&store).with_context(|| format!("cannot read {}", store.display()))
    }
}

fn read_panes(store: &Path) -> Result<Vec<PaneRow>> {
    let connection = database::open_read_only(store)?;
    let tabs = tabs_by_pane(&connection)?;
    let mut query = connection.prepare(
        "SELECT oid, coalesce(CAST(data AS TEXT) -> '$.meta', '') FROM db_block
         WHERE json_valid(CAST(data AS TEXT))",
    )?;
    let pane = |row: &Row| {
        let id: String = row.get(0)?;
        let tab = tabs.as_ref().and_then(|tabs| tabs.get(&id).cloned());
        Ok(PaneRow { is_in_no_tab: tabs.is_some() && tab.is_none(), meta: row.get(1)?, id, tab })
    };
    Ok(query.query_map([], pane)?.collect::<Result<_, _>>()?)
}

/// `None` if the store has no table of tabs.
fn tabs_by_pane(connection: &Connection) -> Result<Option<HashMap<String, String>>> {
    if !connection.table_exists(None, "db_tab")? {
        return Ok(None);
    }
    let mut query = connection.prepare(
        "SELECT pane.value, oid FROM db_tab, json_each(CAST(data AS TEXT), '$.blockids') AS pane
         WHERE json_valid(CAST(data AS TEXT)) AND pane.type = 'text'",
    )?;
    let pairs = query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
    Ok(Some(pairs.collect::<Result<_, _>>()?))
}
