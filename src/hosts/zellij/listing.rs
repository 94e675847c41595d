//! Lists the panes of a session, and says which are in view.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::session::Session;

const PANE_PREFIX: &str = "terminal_";

#[derive(Deserialize)]
pub struct ZellijPane {
    id: u32,
    is_plugin: bool,
    /// Its name if it has one, and else what its program has set.
    pub title: String,
    /// In its tab's tiled or floating layer, whether or not that is shown.
    is_focused: bool,
    /// Its program has ended, or waits to be started.
    pub is_held: bool,
    is_floating: bool,
    is_fullscreen: bool,
    is_suppressed: bool,
    /// `None` for a shell.
    pub terminal_command: Option<String>,
    tab_id: u32,
}

#[derive(Deserialize)]
pub struct Tab {
    tab_id: u32,
    active: bool,
    other_focused_clients: Vec<u32>,
    is_fullscreen_active: bool,
    are_floating_panes_visible: bool,
}

pub fn pane_id(number: u32) -> String {
    format!("{PANE_PREFIX}{number}")
}

pub fn is_pane_id(id: &str) -> bool {
    id.strip_prefix(PANE_PREFIX).is_some_and(|number| number.parse::<u32>().is_ok())
}

impl ZellijPane {
    pub fn id(&self) -> String {
        pane_id(self.id)
    }

    /// Zellij names a pane that it opens for a command after that. A single word may be the user's choice.
    pub fn is_named_after_command(&self) -> bool {
        self.title.contains(' ') && self.terminal_command.as_ref() == Some(&self.title)
    }

    pub fn is_in_view(&self, viewed_tabs: &[Tab]) -> bool {
        let Some(tab) = viewed_tabs.iter().find(|tab| tab.tab_id == self.tab_id) else {
            return false;
        };
        let is_covered = if self.is_floating {
            !tab.are_floating_panes_visible
        } else {
            tab.is_fullscreen_active && !self.is_fullscreen
        };
        !is_covered && !self.is_suppressed
    }

    /// The pane under a floating one counts too, since a key binding's command runs in such a one.
    pub fn is_selected(&self, viewed_tabs: &[Tab]) -> bool {
        self.is_focused && self.is_in_view(viewed_tabs)
    }
}

pub fn panes(session: &Session) -> Result<Vec<ZellijPane>> {
    let printed = session.read(&["list-panes", "--json"])?;
    let mut panes: Vec<ZellijPane> =
        serde_json::from_str(&printed).context("Zellij's list of panes cannot be read")?;
    panes.retain(|pane| !pane.is_plugin);
    Ok(panes)
}

/// Those that are on somebody's screen. A detached session has none.
pub fn viewed_tabs(session: &Session) -> Result<Vec<Tab>> {
    let printed = session.read(&["list-tabs", "--json"])?;
    let mut tabs: Vec<Tab> =
        serde_json::from_str(&printed).context("Zellij's list of tabs cannot be read")?;
    tabs.retain(|tab| tab.active || !tab.other_focused_clients.is_empty());
    Ok(tabs)
}
