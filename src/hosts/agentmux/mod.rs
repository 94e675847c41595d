//! AgentMux as a host. A place's server is the folder of its stores, and its pane is a block's id there.

mod api;
mod connection;

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::json;

use self::connection::AgentMuxConnection;
use super::connection::Connection;
use super::host::{Arrival, FoundServer, Host, OnlySidecarCan};
use crate::home::Home;
use crate::protocol::Place;
use crate::settings::{HostTable, Settings, table};
use crate::setup::launcher::Launcher;
use crate::sources::agentmux;
use crate::store::Store;
use crate::{disk, text};

const TABLE: &str = "agentmux";

table!(AgentMuxSettings { enabled: bool = true });

pub struct AgentMux;

impl Host for AgentMux {
    fn name(&self) -> &'static str {
        "AgentMux"
    }

    fn settings_table(&self) -> HostTable {
        HostTable::of::<AgentMuxSettings>(TABLE)
    }

    /// The key and the token are among them, so that no model call inherits those.
    fn pane_variables(&self) -> &'static [&'static str] {
        &[agentmux::PANE_VARIABLE, api::ADDRESS_VARIABLE, api::KEY_VARIABLE, "AGENTMUX_AGENT_TOKEN"]
    }

    fn own_place(&self) -> Option<Place> {
        let pane = agentmux::own_pane()?;
        Some(Place { server: agentmux::table().default_root?, pane })
    }

    fn is_valid_place(&self, place: &Place) -> bool {
        let is_folder = || place.server.is_absolute() && place.server.is_dir();
        text::check_name("block", &place.pane).is_ok() && is_folder()
    }

    fn find_servers(&self, settings: &Settings, _: &Store) -> Vec<FoundServer> {
        if !self.is_available(settings) {
            return Vec::new();
        }
        let roots = agentmux::table().roots(settings).into_iter().filter(|root| root.is_dir());
        roots
            .map(|root| FoundServer { address: disk::canonical(&root), started_at: None })
            .collect()
    }

    fn is_available(&self, settings: &Settings) -> bool {
        api::is_given() && settings.host_table::<AgentMuxSettings>(TABLE).enabled
    }

    fn check(&self, _: &Home, _: &Launcher) -> Result<String> {
        Ok("this is one of its panes, so a sidecar that is started here sets their titles".into())
    }

    fn connect(&self, server: &Path) -> Box<dyn Connection> {
        Box::new(AgentMuxConnection::new(server.to_owned()))
    }

    /// It has no way to focus one pane of a tab.
    fn go_to(&self, place: &Place) -> Result<Arrival> {
        if !api::is_given() {
            bail!(OnlySidecarCan(
                "panewise was not started in one of AgentMux's panes, so it has no key"
            ));
        }
        let panes = agentmux::panes_beside_own(&place.server)?;
        let tab = panes.into_iter().find(|pane| pane.id == place.pane).and_then(|pane| pane.tab);
        let tab = tab.context("it is in no tab of the AgentMux in which panewise was started")?;
        api::post("tab/activate", &json!({"tab_id": tab}))?;
        api::post("window/focus", &json!({"block_id": place.pane}))?;
        Ok(Arrival::InView)
    }
}
