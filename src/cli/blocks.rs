//! `ls` and `show`: print blocks.

use std::collections::BTreeSet;

use anyhow::Result;
use clap::Args;
use jiff::Timestamp;
use serde_json::json;

use super::block_text::option_lines;
use super::block_text::{
    self, context_in_full, gist, project_and_branch, state_label, subagent_tree, tokens_used,
};
use super::json_flag::Json;
use super::output::{self, Cell, Colour, Yield};
use super::resolve::resolve;
use crate::block::listing::{Listing, list_on_every_machine};
use crate::block::wording;
use crate::home::Home;
use crate::machines::ids;
use crate::protocol::Wait;
use crate::protocol::{Block, State};
use crate::{clock, config, text};

const HEADINGS: [&str; 9] = [
    "BLOCK",
    "PANE",
    "STATE",
    "FOR",
    "CONTEXT",
    "PROJECT",
    "SUBAGENTS",
    "TITLE",
    "ASKS / LAST PROMPT",
];
/// On a narrow terminal the question stays, and these give way in this order.
const YIELDS: [Yield; 10] = [
    Yield { heading: "BLOCK", columns: 0 },
    Yield { heading: "PROJECT", columns: 14 },
    Yield { heading: "TITLE", columns: 20 },
    Yield { heading: "SUBAGENTS", columns: 0 },
    Yield { heading: "PROJECT", columns: 8 },
    Yield { heading: "FOR", columns: 0 },
    Yield { heading: "TITLE", columns: 12 },
    Yield { heading: "CONTEXT", columns: 0 },
    Yield { heading: "TITLE", columns: 0 },
    Yield { heading: "PROJECT", columns: 0 },
];
const UNCERTAIN_PANE: &str = "not known; `panewise doctor` says how to mend that";
const MAX_PROJECT_COLUMNS: usize = 24;
const MAX_TITLE_COLUMNS: usize = 32;
/// An id of up to this length is likely a name that a host chose, and is shown whole.
const MAX_WHOLE_ID_BYTES: usize = 16;
const MIN_SHORT_ID_CHARS: usize = 8;

#[derive(Args)]
pub struct Ls {
    /// Also the blocks that ended in the last week
    #[arg(short, long)]
    all: bool,
    #[command(flatten)]
    format: Json,
}

pub fn ls(home: &Home, arguments: &Ls) -> Result<()> {
    let listing = if arguments.all { Listing::WithEnded } else { Listing::Live };
    let blocks = list_on_every_machine(home, listing, || config::load(home))?;
    print_list(&blocks, arguments.format)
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
    let ids: BTreeSet<&str> = blocks.iter().map(|block| block.id.as_str()).collect();
    let rows = blocks.iter().map(|block| row(block, &ids, now)).collect();
    output::table_that_yields(&HEADINGS, rows, &YIELDS)
}

fn row(block: &Block, ids: &BTreeSet<&str>, now: Timestamp) -> Vec<Cell> {
    let subagents = match block.subagents.len() {
        0 => String::new(),
        count => format!("{}/{count}", block.running_subagents()),
    };
    let collision_mark = if block.collisions.is_empty() { "" } else { "[collision] " };
    vec![
        Cell::coloured(short_id(block, ids), Colour::Dim),
        Cell::plain(if block.pane_uncertain {
            "?".into()
        } else {
            block.whereabouts().unwrap_or_default()
        }),
        Cell::coloured(state_label(block), state_colour(block)),
        Cell::plain(clock::age(block.state_since, now)),
        Cell::plain(wording::context(&block.vitals).unwrap_or_default()),
        Cell::plain(output::fit(&project_and_branch(block), MAX_PROJECT_COLUMNS)),
        Cell::plain(subagents),
        Cell::plain(output::fit(block.title.as_deref().unwrap_or_default(), MAX_TITLE_COLUMNS)),
        Cell::plain(format!("{collision_mark}{}", gist(block, now))),
    ]
}

/// Enough of the block's id to tell it from the others.
fn short_id<'a>(block: &'a Block, ids: &BTreeSet<&'a str>) -> &'a str {
    let own_bytes = ids::without_machine(&block.id).len();
    if own_bytes <= MAX_WHOLE_ID_BYTES {
        return &block.id;
    }
    let mut length = block.id.len() - own_bytes + MIN_SHORT_ID_CHARS;
    // The ids that share the most with it are the ones next to it in order.
    let id = block.id.as_str();
    let neighbours = [ids.range(..id).next_back(), ids.range(id..).nth(1)];
    for other in neighbours.into_iter().flatten() {
        let pairs = id.bytes().zip(other.bytes());
        let shared_length = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        length = length.max(shared_length + 1);
    }
    text::head(&block.id, length)
}

fn state_colour(block: &Block) -> Colour {
    match block.state {
        _ if block.stale => Colour::Dim,
        State::Waiting => Colour::Yellow,
        _ if block.needs_repair() => Colour::Red,
        State::Working => Colour::Blue,
        State::Idle if block.unseen => Colour::Green,
        _ => Colour::Dim,
    }
}

pub fn show(home: &Home, query: &str, format: Json) -> Result<()> {
    let block = resolve(home, query)?;
    if format.json {
        return output::json(&block);
    }
    let mut collisions: Vec<String> = block
        .collisions
        .iter()
        .map(|collision| format!("{} with {}", collision.path.display(), collision.block))
        .collect();
    if block.unlisted_collisions() > 0 {
        collisions.push(format!("and {} more", block.unlisted_collisions()));
    }
    let vitals = &block.vitals;
    let background = Some(vitals.background).filter(|count| *count > 0);
    output::fields([
        ("Block", Some(block.id.clone())),
        ("Machine", block.machine.clone()),
        ("Title", title_and_source(&block)),
        ("State", Some(state_and_age(&block, clock::now()))),
        ("Asking", block.wait.as_ref().and_then(asked_in_full).or(block.asking.clone())),
        ("Wait", if block.stale { None } else { block.wait.as_ref().map(describe_wait) }),
        ("Problem", wording::problem(vitals, clock::now())),
        ("Running", vitals.tool.clone()),
        ("Background", background.map(|count| format!("{count} running"))),
        ("Unreadable", block.unreadable.clone()),
        ("Last prompt", block.last_prompt.clone()),
        ("Result", block.result.clone()),
        ("Ending", block.ending.map(|ending| ending.to_string())),
        ("Suggestion", block.suggestion.clone()),
        ("Note", block.note.clone()),
        (
            "Project",
            block
                .agent
                .as_ref()
                .map(|id| block_text::named_project(id, block.agent_name.as_deref())),
        ),
        ("Provider", Some(block.provider.clone())),
        ("Model", vitals.model.clone()),
        ("Context", context_in_full(vitals)),
        ("Tokens", tokens_used(vitals)),
        ("Folder", block.cwd.as_ref().map(|cwd| cwd.display().to_string())),
        ("Branch", block.branch.clone()),
        (
            "Pane",
            if block.pane_uncertain { Some(UNCERTAIN_PANE.into()) } else { block.pane.clone() },
        ),
        ("Collisions", join_lines(&collisions)),
        ("Subagents", join_lines(&subagent_tree(&block))),
    ])
}

fn asked_in_full(wait: &Wait) -> Option<String> {
    let mut lines = Vec::new();
    for question in &wait.questions {
        lines.push(question.question.clone());
        lines.extend(option_lines(question));
    }
    join_lines(&lines).or(wait.detail.clone())
}

fn describe_wait(wait: &Wait) -> String {
    let tool = wait.tool.as_ref().map(|tool| format!(" for {tool}")).unwrap_or_default();
    let way =
        if wait.answerable { "`panewise answer` can answer it" } else { "answer it in its pane" };
    format!("{} ({}{tool}); {way}", wait.id, wait.kind)
}

fn title_and_source(block: &Block) -> Option<String> {
    Some(format!("{} ({})", block.title.as_ref()?, block.title_source?))
}

fn state_and_age(block: &Block, now: Timestamp) -> String {
    let state = state_label(block);
    let age = clock::age(block.state_since, now);
    if block.stale {
        return format!("{state} ({} when its machine was last heard from)", block.state);
    }
    if block.vitals.trouble.is_some() {
        // The age is the state's, and the trouble may be newer.
        return format!("{state} ({} for {age})", block.state);
    }
    match block.waiting_for {
        Some(reason) => format!("{state} ({reason}) for {age}"),
        None => format!("{state} for {age}"),
    }
}

fn join_lines(lines: &[String]) -> Option<String> {
    if lines.is_empty() { None } else { Some(lines.join("\n")) }
}

#[cfg(test)]
mod tests {
    use unicode_width::UnicodeWidthStr;

    use super::*;

    #[test]
    fn on_a_narrow_terminal_the_question_stays_and_the_id_goes() {
        let question = "Should refunds round to the even cent?";
        let block = Block {
            id: "0f1f8f39-15d0-6675-8a3c-609199c4d37e".into(),
            pane: Some("%12".into()),
            state: State::Waiting,
            cwd: Some("/work/payments-service".into()),
            branch: Some("fix/refund-rounding".into()),
            title: Some("Fix the rounding of partial refunds".into()),
            asking: Some(question.into()),
            ..Block::default()
        };
        for (width, has_id, has_title) in [(160, true, true), (80, false, true), (60, false, false)]
        {
            let rows = [row(&block, &BTreeSet::new(), block.state_since)];
            let table = output::format_table(&HEADINGS, &rows, &YIELDS, width);
            let shown =
                ["waiting", question, "0f1f8f39", "Fix the"].map(|part| table.contains(part));
            assert_eq!(shown, [true, true, has_id, has_title], "{table}");
            assert!(table.lines().all(|line| line.width() <= width), "{table}");
        }
    }
}
