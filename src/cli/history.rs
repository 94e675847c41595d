//! `history`: what was last asked in each project.

use std::cmp::Reverse;

use anyhow::Result;

use super::block_text::named_project;
use super::json_flag::Json;
use super::output::{self, Cell, Colour};
use crate::block::history::Memo;
use crate::client::Client;
use crate::home::Home;
use crate::protocol::methods::{GetHistory, Histories};
use crate::protocol::{AgentHistory, HistoryStatus};
use crate::store::Store;
use crate::{clock, config};

pub fn history(home: &Home, projects: Vec<String>, format: Json) -> Result<()> {
    let histories = histories(home, projects)?;
    if format.json {
        return output::json(&histories);
    }
    if histories.projects.is_empty() {
        output::hint("No project has a transcript yet.");
        return Ok(());
    }
    let mut projects: Vec<_> = histories.projects.into_iter().collect();
    projects.sort_by_key(|(_, history)| Reverse(history.last_activity));
    let rows = projects.iter().map(|(project, history)| row(project, history)).collect();
    output::table(&["PROJECT", "ACTIVE", "LAST PROMPT"], rows)
}

fn histories(home: &Home, projects: Vec<String>) -> Result<Histories> {
    if let Some(mut client) = Client::if_running(home)? {
        return Ok(client.request(&GetHistory { projects: Some(projects) })?);
    }
    let policy = config::load(home)?;
    let store = Store::open_or_empty(&home.state_db())?;
    Ok(Histories { projects: Memo::default().histories(projects, &policy, &store)? })
}

fn row(project: &str, history: &AgentHistory) -> Vec<Cell> {
    let age = history.last_activity.map(|at| format!("{} ago", clock::age(at, clock::now())));
    vec![
        Cell::plain(named_project(project, history.name.as_deref())),
        Cell::coloured(age.unwrap_or_default(), Colour::Dim),
        last_prompt(history),
    ]
}

fn last_prompt(history: &AgentHistory) -> Cell {
    match history.status {
        HistoryStatus::Failed => Cell::coloured(
            format!("failed: {}", history.reason.as_deref().unwrap_or_default()),
            Colour::Red,
        ),
        HistoryStatus::None => Cell::coloured("(no transcript)", Colour::Dim),
        _ => match history.last_prompt.as_ref().or(history.summary.as_ref()) {
            Some(text) => Cell::plain(text),
            None => Cell::coloured("(no recent prompt)", Colour::Dim),
        },
    }
}
