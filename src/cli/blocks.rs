//! `ls` and `show`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Json;
use super::output::{self, Colour};
// SHIM: use `cli::resolve::resolve`.
pub use super::resolve::resolve;
use crate::home::Home;
use crate::protocol::{Block, State, Subagent};
use crate::{clock, disk};

#[derive(Args)]
pub struct Ls {
    /// Also the blocks that ended in the last week
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    format: Json,
}

pub fn ls(home: &Home, arguments: &Ls) -> Result<()> {
    print_list(
        &crate::block::listing::list_blocks(
            home,
            if arguments.all {
                crate::block::listing::Listing::WithEnded
            } else {
                crate::block::listing::Listing::Live
            },
            || crate::config::load(home),
        )?,
        arguments.format,
    )
}

pub fn print_list(blocks: &[Block], format: Json) -> Result<()> {
    if format.json {
        return output::json(&json!({"blocks": blocks}));
    }
    if blocks.is_empty() {
        output::hint(
            "No agent is running. `panewise ls --all` adds those of the last week; `panewise demo` shows samples.",
        );
        return Ok(());
    }
    let now = clock::now();
    let row = |block: &Block| {
        let plain = |text: String| (text, Colour::Plain);
        let subagents = (!block.subagents.is_empty())
            .then(|| format!("{}/{}", block.running_subagents(), block.subagents.len()));
        let clash = if block.collisions.is_empty() { "" } else { "[collision] " };
        vec![
            (short_id(block, blocks).to_owned(), Colour::Dim),
            plain(block.pane.clone().unwrap_or_default()),
            (state_label(block).to_owned(), colour_of(block)),
            plain(clock::age(block.state_since, now)),
            plain(output::fit(&place_of(block), 24)),
            plain(subagents.unwrap_or_default()),
            plain(output::fit(block.title.as_deref().unwrap_or_default(), 32)),
            plain(format!("{clash}{}", gist_of(block))),
        ]
    };
    output::table(
        &["BLOCK", "PANE", "STATE", "FOR", "PROJECT", "AGENTS", "TITLE", "ASKS / LAST PROMPT"],
        blocks.iter().map(row).collect(),
    )
}

/// At least 8 characters, and enough to tell it from the others.
fn short_id<'a>(block: &'a Block, blocks: &[Block]) -> &'a str {
    let shared =
        |other: &Block| block.id.bytes().zip(other.id.bytes()).take_while(|(a, b)| a == b).count();
    let needed =
        blocks.iter().filter(|other| other.id != block.id).map(shared).max().unwrap_or(0) + 1;
    if block.id.len() <= 16 { &block.id } else { crate::text::head(&block.id, needed.max(8)) }
}

pub fn state_label(block: &Block) -> &'static str {
    if block.state == State::Idle && block.unseen { "done" } else { block.state.as_str() }
}

fn colour_of(block: &Block) -> Colour {
    match block.state {
        State::Waiting => Colour::Yellow,
        State::Failed => Colour::Red,
        State::Working => Colour::Blue,
        State::Idle if block.unseen => Colour::Green,
        _ => Colour::Dim,
    }
}

/// Its project and branch.
pub fn place_of(block: &Block) -> String {
    let project =
        block.cwd.as_deref().map(disk::name_of).or(block.agent.as_deref()).unwrap_or_default();
    let project = crate::text::one_line(project, 80);
    block.branch.as_ref().map_or(project.clone(), |branch| format!("{project}:{branch}"))
}

/// What it asks, else what it was last asked.
pub fn gist_of(block: &Block) -> &str {
    let waiting_for = block.waiting_for.map(|reason| reason.as_str());
    block
        .unreadable
        .as_deref()
        .or(block.asking.as_deref())
        .or(waiting_for)
        .or(block.last_prompt.as_deref())
        .unwrap_or_default()
}

/// Solo subagents, then each dispatch with its members below it.
pub fn subagent_tree(block: &Block) -> Vec<String> {
    let line = |indent: &str, subagent: &Subagent| {
        format!("{indent}{:<9}  {}", subagent.state, subagent.name.as_ref().unwrap_or(&subagent.id))
    };
    let is_solo = |subagent: &&Subagent| {
        block.dispatches.iter().all(|dispatch| subagent.dispatch.as_ref() != Some(&dispatch.id))
    };
    let mut lines: Vec<String> =
        block.subagents.iter().filter(is_solo).map(|subagent| line("", subagent)).collect();
    for dispatch in &block.dispatches {
        lines.push(format!(
            "{:<9}  {} (workflow)",
            dispatch.state,
            dispatch.name.as_ref().unwrap_or(&dispatch.id)
        ));
        let members: Vec<_> = block
            .subagents
            .iter()
            .filter(|subagent| subagent.dispatch.as_ref() == Some(&dispatch.id))
            .collect();
        lines.extend(
            members
                .iter()
                .enumerate()
                .map(|(n, member)| line(if n + 1 == members.len() { "└ " } else { "├ " }, member)),
        );
    }
    lines
}

pub fn show(home: &Home, query: &str, format: Json) -> Result<()> {
    let block = resolve(home, query)?;
    if format.json {
        return output::json(&block);
    }
    let lines = |lines: Vec<String>| Some(lines.join("\n")).filter(|text| !text.is_empty());
    let reason = block.waiting_for.map(|reason| format!(" ({reason})")).unwrap_or_default();
    output::fields([
        ("Block", Some(block.id.clone())),
        (
            "Title",
            block
                .title
                .as_ref()
                .zip(block.title_source)
                .map(|(title, source)| format!("{title} ({source})")),
        ),
        (
            "State",
            Some(format!(
                "{}{reason} for {}",
                state_label(&block),
                clock::age(block.state_since, clock::now())
            )),
        ),
        ("Asking", block.asking.clone()),
        ("Unreadable", block.unreadable.clone()),
        ("Last prompt", block.last_prompt.clone()),
        ("Ending", block.ending.map(|ending| ending.to_string())),
        ("Suggestion", block.suggestion.clone()),
        ("Note", block.note.clone()),
        ("Agent", block.agent.clone()),
        ("Provider", Some(block.provider.clone())),
        ("Folder", block.cwd.as_ref().map(|cwd| cwd.display().to_string())),
        ("Branch", block.branch.clone()),
        ("Pane", block.pane.clone()),
        (
            "Collisions",
            lines(
                block
                    .collisions
                    .iter()
                    .map(|collision| {
                        format!("{} with {}", collision.path.display(), collision.block)
                    })
                    .collect(),
            ),
        ),
        ("Subagents", lines(subagent_tree(&block))),
    ])
}
