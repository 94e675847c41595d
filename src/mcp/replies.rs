//! The tools' results as compact text, which costs an agent fewer tokens than JSON.

use jiff::Timestamp;

use crate::memory::search::telling;
use crate::protocol::Block;
use crate::protocol::knowledge::FileHistory;
use crate::protocol::memory::{
    Conversation, Hit, Hits, MapItems, MapPage, MemoryEntry, TextPage, reversal_notice,
};
use crate::redact::Redacted;
use crate::text;

// These are in characters.
const LONGEST_TITLE: usize = 100;
const LONGEST_UNVERIFIED: usize = 600;
const LONGEST_MEMORY_DETAIL: usize = 160;
/// Of the files that an agent is changing, only the latest are named.
const MOST_FILES: usize = 20;

pub fn hits(found: &Hits) -> String {
    let respelled: String = found.respelled.iter().map(|word| word.notice() + "\n").collect();
    respelled + &bullet_list(found.hits.iter().map(hit_item).collect())
}

pub fn map_page(page: &MapPage) -> String {
    let items = match &page.items {
        MapItems::Conversations(conversations) => {
            conversations.iter().map(conversation_item).collect()
        }
        MapItems::Turns(turns) => turns
            .iter()
            .map(|turn| heading(&turn.entry) + &list_detail("sections", &turn.outline))
            .collect(),
    };
    bullet_list(items) + &how_to_go_on(page.next_offset)
}

pub fn text_page(page: &TextPage) -> String {
    let heading = heading(&page.entry) + &notices(reversal_notice(&page.reversed_by));
    format!("{heading}\n\n{}\n{}", page.text, how_to_go_on(page.next_offset))
}

pub fn file_history(history: &FileHistory) -> String {
    let turns = history.turns.iter().map(|turn| telling::change_lines(turn).join("\n  "));
    let more =
        if history.more { "Older turns are left out; a higher limit gives more." } else { "" };
    bullet_list(turns.collect()) + more
}

fn notices(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("\n  {line}")).collect()
}

pub fn panes(blocks: &[Block]) -> String {
    if blocks.is_empty() {
        return "No other agent is running in this project.".into();
    }
    blocks.iter().map(pane).collect::<Vec<_>>().join("\n")
}

fn bullet_list(items: Vec<String>) -> String {
    if items.is_empty() {
        return "Nothing found.".into();
    }
    items.iter().map(|item| format!("- {item}\n")).collect()
}

fn how_to_go_on(next_offset: Option<usize>) -> String {
    match next_offset {
        Some(next) => format!("There is more: call again with offset {next}."),
        None => String::new(),
    }
}

fn hit_item(hit: &Hit) -> String {
    let section = hit.section.as_deref().unwrap_or_default();
    let resume = text::clip(hit.resume.as_deref().unwrap_or_default(), LONGEST_MEMORY_DETAIL);
    format!(
        "{}\n  [{section}] {}{}{}",
        heading(&hit.entry),
        hit.snippet,
        notices(hit.notices()),
        detail("resume", &resume)
    )
}

fn conversation_item(conversation: &Conversation) -> String {
    format!(
        "{} {}, {} turns: {}{}",
        conversation.session.as_deref().unwrap_or_default(),
        utc_day(conversation.last_turn_at),
        conversation.turns,
        conversation.title,
        list_detail("topics", &conversation.topics)
    )
}

fn heading(entry: &MemoryEntry) -> String {
    format!(
        "{} {} {}{}{}",
        entry.id,
        utc_day(entry.created),
        if entry.rewound { "[rewound, not current] " } else { "" },
        entry.title.clip(LONGEST_TITLE),
        detail(
            "unverified (not seen in the turn itself)",
            &Redacted::join(&entry.unverified, "; ").clip(LONGEST_UNVERIFIED)
        )
    )
}

fn pane(block: &Block) -> String {
    let folder = block.cwd.as_ref().map(|cwd| cwd.display().to_string()).unwrap_or_default();
    let files: Vec<String> = block
        .editing
        .iter()
        .rev()
        .take(MOST_FILES)
        .map(|file| file.display().to_string())
        .collect();
    let title = block.title.as_deref().unwrap_or("no title yet");
    [
        format!("- {} ({}, {}): {title}", block.id, block.provider, block.state),
        detail("folder", &folder),
        detail("branch", block.branch.as_deref().unwrap_or_default()),
        detail("last asked", block.last_prompt.as_deref().unwrap_or_default()),
        detail("changing", &files.join(", ")),
    ]
    .concat()
}

/// An indented line below an item, or nothing if there is no value.
fn detail(name: &str, value: &str) -> String {
    if value.is_empty() { String::new() } else { format!("\n  {name}: {value}") }
}

fn list_detail(name: &str, items: &[Redacted]) -> String {
    detail(name, &Redacted::join(items, "; ").clip(LONGEST_MEMORY_DETAIL))
}

fn utc_day(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d").to_string()
}
