//! `history`.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::output::{self, Colour};
use super::{Json, read_only, sidecar};
use crate::block::history::Memo;
use crate::clock;
use crate::home::Home;
use crate::protocol::{AgentHistory, HistoryStatus};

#[derive(Serialize, Deserialize)]
struct Histories {
    agents: BTreeMap<String, AgentHistory>,
}

pub fn history(home: &Home, agents: Vec<String>, format: Json) -> Result<()> {
    let histories = match sidecar(home)? {
        Some(mut client) => client.call("agent.history", json!({"agents": agents}))?,
        None => {
            let (settings, store) = read_only(home)?;
            Histories { agents: Memo::default().histories(Some(agents), &settings, &store)? }
        }
    };
    if format.json {
        return output::json(&histories);
    }
    if histories.agents.is_empty() {
        output::hint("No agent has a transcript yet.");
        return Ok(());
    }
    let mut agents: Vec<_> = histories.agents.into_iter().collect();
    agents.sort_by_key(|(_, history)| std::cmp::Reverse(history.last_activity));
    let row = |(agent, history): (String, AgentHistory)| {
        let said = match history.status {
            HistoryStatus::Failed => {
                (format!("failed: {}", history.reason.unwrap_or_default()), Colour::Red)
            }
            HistoryStatus::None => ("(no transcript)".into(), Colour::Dim),
            _ => history
                .last_prompt
                .or(history.summary)
                .map_or(("(no recent prompt)".into(), Colour::Dim), |text| (text, Colour::Plain)),
        };
        let age =
            history.last_activity.map(|time| format!("{} ago", clock::age(time, clock::now())));
        vec![(agent, Colour::Plain), (age.unwrap_or_default(), Colour::Dim), said]
    };
    output::table(&["AGENT", "ACTIVE", "LAST PROMPT"], agents.into_iter().map(row).collect())
}
