//! `memory preview` and `handoff`.

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::json_flag::Json;
use super::output::{self, Colour};
use super::project_flag::ProjectFlag;
use super::{blocks, read_only};
use crate::block::offline;
use crate::home::Home;
use crate::memory::delivery::gather::{self, Place};
use crate::memory::delivery::{self, Source, running_summary};
use crate::memory::{Memory, Owner, index};
use crate::protocol::{Block, DeliveredItem, Fate};
use crate::{client, hook};

#[derive(Args)]
pub struct Preview {
    /// How the session starts; `compact` takes this agent's most recently active block
    #[arg(long, value_enum, default_value = "startup")]
    source: Source,
    /// Print the text too
    #[arg(long)]
    text: bool,
    #[command(flatten)]
    project: ProjectFlag,
    #[command(flatten)]
    format: Json,
}

pub fn preview(home: &Home, arguments: &Preview) -> Result<()> {
    let ((settings, _), agent, folder, memory) = (
        read_only(home)?,
        arguments.project.resolve(&crate::config::load(home)?)?,
        std::env::current_dir()?,
        Memory::of(home),
    );
    index::with(&memory, |index| index.refresh(&Owner::Agent(agent.clone())))?;
    let (branch, last_session) = (crate::policy::branch_of(&folder), hook::last_session(home));
    let place = Place {
        agent: &agent,
        folder: Some(&folder),
        provider: crate::providers::ALL[0],
        branch: branch.as_deref(),
        last_session: last_session.as_deref(),
    };
    let mut material =
        gather::material(&memory, arguments.source, &place, &mut |problem| output::hint(&problem));
    if arguments.source == Source::Compact {
        let latest = crate::block::listing::list_blocks(
            home,
            crate::block::listing::Listing::WithEnded,
            || crate::config::load(home),
        )?
        .into_iter()
        .filter(|block| block.agent.as_ref() == Some(&agent))
        .max_by_key(|block| block.last_activity);
        material.summary = latest.map(|block| summary_of(home, &block)).transpose()?.flatten();
    }
    let mut delivery = delivery::split(
        &delivery::compose(&material),
        gather::limits(crate::providers::ALL[0], &settings),
    );
    if !settings.memory.deliver {
        delivery = Default::default();
    }
    if arguments.format.json {
        return output::json(
            &json!({"agent": agent, "source": arguments.source.name(), "tokens": delivery.tokens(), "items": delivery.items, "parts": delivery.parts}),
        );
    }
    if delivery.parts.is_empty() {
        return output::line(&if settings.memory.deliver {
            format!("Nothing would be delivered to {agent}.")
        } else {
            "Nothing is delivered: memory.deliver is false.".into()
        });
    }
    let row = |item: &DeliveredItem| {
        let colour = if item.fate == Fate::Full { Colour::Plain } else { Colour::Yellow };
        vec![
            (item.kind.to_string(), Colour::Dim),
            (item.chars.to_string(), Colour::Plain),
            (item.fate.to_string(), colour),
            (item.name.clone(), Colour::Plain),
        ]
    };
    output::table(&["KIND", "CHARS", "ARRIVES", "NAME"], delivery.items.iter().map(row).collect())?;
    if material.already_loaded > 0 {
        output::line(&format!(
            "Global notes left out because a startup file holds them: {}",
            material.already_loaded
        ))?;
    }
    output::line(&format!(
        "\nAbout {} tokens for {agent}, in {} of {} parts.",
        delivery.tokens(),
        delivery.parts.len(),
        crate::providers::ALL[0].delivery_limits().parts
    ))?;
    delivery
        .parts
        .iter()
        .filter(|_| arguments.text)
        .try_for_each(|part| output::line(&format!("\n{part}")))
}

fn summary_of(home: &Home, block: &Block) -> Result<Option<String>> {
    let (settings, store) = read_only(home)?;
    let (memory, agent) = (Memory::of(home), block.agent.as_deref().unwrap_or("unknown"));
    index::with(&memory, |index| index.refresh(&Owner::Agent(agent.to_owned())))?;
    let transcript = offline::trackers(&settings, &store, true, |id| id == block.id)?
        .pop()
        .and_then(|tracker| tracker.saved.spec.transcript);
    running_summary::of_session(
        &memory,
        &store,
        &settings,
        agent,
        Some(&block.id),
        transcript.as_ref(),
    )
}

pub fn handoff(home: &Home, query: &str) -> Result<()> {
    let block = blocks::resolve(home, query)?;
    output::line(
        &summary_of(home, &block)?
            .with_context(|| format!("block {} has no conversation yet", block.id))?,
    )
}
