//! `memory preview` and `handoff`, which show what a session would be told.

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::json_flag::Json;
use super::output::{self, Cell, Colour};
use super::project_flag::ProjectFlag;
use super::resolve::resolve_here;
use crate::block::listing::{Listing, list_blocks};
use crate::block::offline;
use crate::home::Home;
use crate::hook::last_session;
use crate::memory::delivery::brief::{self, Viewpoint};
use crate::memory::delivery::gather::{self, StartingSession, Surroundings};
use crate::memory::delivery::running_summary::{self, RunningSummary, SummaryRequest};
use crate::memory::delivery::{self, Delivery, Material, Source};
use crate::memory::index::MemoryIndex;
use crate::memory::{Memory, Owner};
use crate::policy::{self, Policy, UNKNOWN_PROJECT};
use crate::protocol::{Block, DeliveredItem, Fate};
use crate::providers::Provider;
use crate::store::Store;
use crate::{config, providers};

#[derive(Args)]
pub struct Preview {
    /// How the session starts; `compact` takes this project's most recently active block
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
    let policy = config::load(home)?;
    let project = arguments.project.resolve(&policy)?;
    let provider = provider_with_smallest_parts()?;
    let material = gather_material(home, &policy, provider, &project, arguments.source)?;
    let limits = gather::limits(provider, &policy.settings);
    let may_deliver = policy.may_deliver_to(None);
    let delivery = if may_deliver {
        delivery::split(&delivery::compose(&material), limits)
    } else {
        Delivery::default()
    };
    if arguments.format.json {
        return output::json(&json!({
            "agent": project,
            "source": arguments.source.name(),
            "tokens": delivery.tokens(),
            "items": delivery.items,
            "parts": delivery.parts,
        }));
    }
    if !may_deliver {
        return output::line("Nothing is delivered: memory.deliver is false.");
    }
    if delivery.parts.is_empty() {
        return output::line(&format!("Nothing would be delivered to {project}."));
    }
    let rows = delivery.items.iter().map(row_of).collect();
    output::table(&["KIND", "CHARS", "ARRIVES", "NAME"], rows)?;
    if material.already_loaded > 0 {
        output::line(&format!(
            "Global notes left out because a startup file holds them: {}",
            material.already_loaded
        ))?;
    }
    output::line(&format!(
        "\nAbout {} tokens for {project}, in {} of {} parts.",
        delivery.tokens(),
        delivery.parts.len(),
        limits.parts
    ))?;
    if arguments.text {
        for part in &delivery.parts {
            output::line(&format!("\n{part}"))?;
        }
    }
    Ok(())
}

/// The preview is for the CLI whose hooks carry the least at a time, where the splitting shows most.
fn provider_with_smallest_parts() -> Result<&'static dyn Provider> {
    let all = providers::ALL.iter().copied();
    all.min_by_key(|provider| provider.delivery_limits().part_units).context("no CLI is known")
}

/// As a hook would gather it in this folder and pane.
fn gather_material(
    home: &Home,
    policy: &Policy,
    provider: &dyn Provider,
    project: &str,
    source: Source,
) -> Result<Material> {
    let folder = std::env::current_dir()?;
    let memory = Memory::new(home, &policy.redactor);
    MemoryIndex::new(&memory).refresh(&Owner::Project(project.to_owned()))?;
    let session =
        StartingSession { source, project, folder: Some(&folder), provider: Some(provider) };
    let mut material = gather::notes(&memory, &session, &mut |problem| output::hint(&problem));
    let viewpoint =
        Viewpoint { branch: policy::branch_of(&folder), last_session: last_session::read(home) };
    let mut others = brief::working_in(home, policy, project);
    let mut summary = RunningSummary::default();
    if source == Source::Compact
        && let Some(block) = latest_block(home, policy, project)?
    {
        summary = summary_of(home, policy, &block)?;
        others.retain(|other| other.id != block.id);
    }
    gather::add_history(
        &mut material,
        &memory,
        project,
        Surroundings { viewpoint, others, summary },
    );
    Ok(material)
}

fn latest_block(home: &Home, policy: &Policy, project: &str) -> Result<Option<Block>> {
    let mut blocks = list_blocks(home, Listing::WithEnded, || Ok(policy.clone()))?;
    blocks.retain(|block| block.agent.as_deref() == Some(project));
    Ok(blocks.into_iter().max_by_key(|block| block.last_activity))
}

fn row_of(item: &DeliveredItem) -> Vec<Cell> {
    let fate_colour = if item.fate == Fate::Full { Colour::Plain } else { Colour::Yellow };
    vec![
        Cell::coloured(item.kind.to_string(), Colour::Dim),
        Cell::plain(item.chars.to_string()),
        Cell::coloured(item.fate.to_string(), fate_colour),
        Cell::plain(&item.name),
    ]
}

pub fn handoff(home: &Home, query: &str) -> Result<()> {
    let block = resolve_here(home, query)?;
    output::line(&handoff_text(home, &config::load(home)?, &block)?)
}

pub fn handoff_text(home: &Home, policy: &Policy, block: &Block) -> Result<String> {
    let text = summary_of(home, policy, block)?.text.map(String::from);
    text.with_context(|| format!("block {} has no conversation yet", block.id))
}

fn summary_of(home: &Home, policy: &Policy, block: &Block) -> Result<RunningSummary> {
    let store = Store::open_or_empty(&home.state_db())?;
    let memory = Memory::new(home, &policy.redactor);
    let project = block.agent.as_deref().unwrap_or(UNKNOWN_PROJECT);
    MemoryIndex::new(&memory).refresh(&Owner::Project(project.to_owned()))?;
    let transcript = offline::transcript_of(policy, &store, &block.id)?;
    let request =
        SummaryRequest { project, session: Some(&block.id), transcript: transcript.as_ref() };
    running_summary::of_session(&memory, &store, policy, &request)
}
