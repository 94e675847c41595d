//! Keeps the headings of AgentMux's panes up to date, and leaves alone those that the user gave.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::api;
use crate::hosts::connection::{Connection, Overview, Pane};
use crate::pane_names::PaneNames;
use crate::sources::agentmux;
use crate::text;

const LONGEST_HEADING: usize = 128;

pub struct AgentMuxConnection {
    root: PathBuf,
    names: PaneNames,
    /// By pane, as last listed.
    headings: HashMap<String, String>,
    /// What was last sent for each pane. The store may show it only a moment later.
    sent: HashMap<String, String>,
}

impl AgentMuxConnection {
    pub fn new(root: PathBuf) -> Self {
        Self { root, names: PaneNames::load(), headings: HashMap::new(), sent: HashMap::new() }
    }

    fn set_heading(&mut self, pane: &str, wanted: &str) -> Result<()> {
        let Some(heading) = self.headings.get(pane) else { return Ok(()) };
        let is_users = !heading.is_empty() && !self.names.is_ours(pane, heading);
        if is_users || self.sent.get(pane).unwrap_or(heading) == wanted {
            return Ok(());
        }
        self.names.add(pane, wanted)?;
        api::post("pane/title", &json!({"block_id": pane, "title": wanted}))?;
        self.sent.insert(pane.to_owned(), wanted.to_owned());
        Ok(())
    }
}

impl Connection for AgentMuxConnection {
    fn list_panes(&mut self) -> Result<Option<Vec<Pane>>> {
        let rows = agentmux::panes_beside_own(&self.root)?;
        self.headings =
            rows.iter().map(|row| (row.id.clone(), row.heading().unwrap_or_default())).collect();
        self.sent.retain(|pane, sent| self.headings.get(pane).is_some_and(|shown| shown != sent));
        Ok(Some(rows.into_iter().map(|row| Pane { id: row.id, ..Pane::default() }).collect()))
    }

    fn show(&mut self, overview: &Overview<'_>) -> Result<()> {
        let mut wanted: HashMap<String, String> =
            self.headings.keys().map(|pane| (pane.clone(), String::new())).collect();
        for shown in &overview.blocks {
            if let Some(pane) = shown.pane
                && let Some(title) = &shown.block.title
            {
                wanted.insert(pane.to_owned(), text::one_line(title, LONGEST_HEADING));
            }
        }
        // One that is refused must not keep the others from theirs.
        let mut outcome = Ok(());
        for (pane, heading) in &wanted {
            match self.set_heading(pane, heading) {
                Err(error) if error.is::<api::Refused>() => outcome = Err(error),
                unanswered => unanswered?,
            }
        }
        outcome
    }

    /// AgentMux has no bell that another program could ring.
    fn ring_bell(&self, _: &str) -> Result<()> {
        Ok(())
    }

    fn clear(&mut self) -> Result<()> {
        self.list_panes()?;
        self.show(&Overview { blocks: Vec::new(), waiting: 0, alert: None })
    }
}
