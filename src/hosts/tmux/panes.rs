//! Lists the panes of a tmux server.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::server::Server;
use crate::hosts::connection::NotRunning;

/// The fields that [`parse`] reads. A pane is in view if its window is the current one of an attached
/// session, and no other pane is zoomed over it.
const FORMAT: &str = "#{pid} #{pane_id} #{pane_pid} #{window_id} #{pane_tty} \
    #{?@panewise_state,1,0}#{?@panewise_window_state,1,0} \
    #{&&:#{&&:#{window_active},#{session_attached}},#{||:#{pane_active},#{==:#{window_zoomed_flag},0}}} #{pane_title}";

const FIELD_COUNT: usize = 8;

#[derive(Default)]
pub struct PaneList {
    /// It changes when the server restarts.
    pub server_pid: Option<u32>,
    pub panes: Vec<TmuxPane>,
}

pub struct TmuxPane {
    pub id: String,
    pub pid: u32,
    pub window: String,
    pub tty: PathBuf,
    /// It or its window has options of ours, which a killed sidecar may have left.
    pub has_options: bool,
    pub in_view: bool,
    pub title: String,
}

impl PaneList {
    pub fn of(server: &Server) -> Result<Self> {
        match server.run(&["list-panes", "-a", "-F", FORMAT]) {
            Ok(printed) => parse(&printed),
            Err(error) if error.is::<NotRunning>() || !server.is_listening() => bail!(NotRunning),
            Err(error) => bail!(
                "{error:#}. A tmux of another version than the server's fails like this; put the server's first in PATH, and restart panewise"
            ),
        }
    }

    pub fn find(&self, id: &str) -> Option<&TmuxPane> {
        self.panes.iter().find(|pane| pane.id == id)
    }
}

/// Whether the text is spelled like `%3`.
pub fn is_pane_id(text: &str) -> bool {
    text.strip_prefix('%').is_some_and(|digits| digits.parse::<u32>().is_ok())
}

fn parse(printed: &str) -> Result<PaneList> {
    let mut list = PaneList::default();
    for line in printed.lines() {
        let fields: Vec<&str> = line.splitn(FIELD_COUNT, ' ').collect();
        let [server_pid, id, pid, window, tty, has_options, in_view, title] = fields[..] else {
            continue;
        };
        list.server_pid = Some(server_pid.parse()?);
        let in_view = in_view == "1";
        // A window that is linked into several sessions is listed once for each.
        if let Some(known) = list.panes.iter_mut().find(|known| known.id == id) {
            known.in_view |= in_view;
            continue;
        }
        list.panes.push(TmuxPane {
            id: id.into(),
            // No process descends from 0, so such a pane gets no agent.
            pid: pid.parse().unwrap_or(0),
            window: window.into(),
            tty: tty.into(),
            has_options: has_options != "00",
            in_view,
            title: title.trim_end().into(),
        });
    }
    ensure!(
        printed.is_empty() || !list.panes.is_empty(),
        "tmux lists its panes in a form that is not known"
    );
    Ok(list)
}
