//! Finds the agent that a hook, an MCP server or a command runs for, whose turns are filed under its id.

use std::env;

use super::panes;
use super::stores::Stores;
use crate::settings::Settings;

const AGENT_VARIABLE: &str = "AGENTMUX_AGENT_UID";

/// By the pane in the environment, else by the pane that has `session`.
pub fn own_project(settings: &Settings, session: Option<&str>) -> Option<String> {
    let own_pane = panes::own_pane();
    if own_pane.is_none() && session.is_none() {
        return own_agent();
    }
    let all = Stores::of_all_roots(settings);
    let channels = all.iter().flat_map(|stores| &stores.channels);
    let mut rows = channels.flat_map(|channel| channel.panes().unwrap_or_default());
    let found = match &own_pane {
        Some(own) => rows.find(|row| row.id == *own),
        None => rows.find(|row| row.meta().get(panes::SESSION_KEY).string().as_deref() == session),
    };
    match found {
        Some(row) => panes::project_of(&row.meta()),
        None => own_agent(),
    }
}

fn own_agent() -> Option<String> {
    env::var(AGENT_VARIABLE).ok().filter(|id| panes::is_defined_agent(id))
}
