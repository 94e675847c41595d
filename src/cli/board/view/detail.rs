//! The panel that shows the selected block in full.

use jiff::Timestamp;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::fitting::{fit_line, wrap, wrap_at_most};
use crate::block::wording;
use crate::cli::block_text::{context_in_full, project_and_branch, subagent_tree, tokens_used};
use crate::cli::board::state::{Board, Detail};
use crate::cli::output::fit;
use crate::protocol::{Block, Collision, Vitals};
use crate::{disk, text};

/// A section starts with a blank line and its heading.
const HEADING_LINES: usize = 2;
const MAX_VITALS_LINES: usize = 2;
const MAX_PROSE_LINES: usize = 4;
/// A list gets one line for this many of the panel's.
const PANEL_LINES_PER_ITEM: usize = 6;
const MIN_ITEMS: usize = 2;
/// The conversation keeps this much even if that pushes the recent turns out.
const MIN_CONVERSATION_LINES: usize = 4;

pub fn lines(board: &Board, block: &Block, area: Rect, now: Timestamp) -> Vec<Line<'static>> {
    let mut panel =
        Panel { width: area.width.into(), height: area.height.into(), lines: Vec::new() };
    panel.add_title(block);
    panel.add_vitals(&block.vitals);
    panel.add_prose("Unreadable", block.unreadable.as_deref());
    panel.add_prose("Asks", block.asking.as_deref());
    panel.add_prose("Problem", wording::problem(&block.vitals, now).as_deref());
    panel.add_prose("Running", block.vitals.tool.as_deref());
    panel.add_prose("Where things stand", block.note.as_deref());
    panel.add_prose("Suggestion (s types it)", block.suggestion.as_deref());
    let collisions: Vec<String> =
        block.collisions.iter().map(|collision| describe_collision(board, collision)).collect();
    panel.add_list("Also edited by", &collisions, block.unlisted_collisions());
    panel.add_list("Subagents", &subagent_tree(block), 0);
    // Until this block's detail arrives, the board still holds that of the last one.
    if board.detail.block_id == block.id {
        panel.add_history(&board.detail);
    }
    panel.lines
}

struct Panel {
    width: usize,
    height: usize,
    lines: Vec<Line<'static>>,
}

impl Panel {
    fn add_title(&mut self, block: &Block) {
        let title = block.title.as_deref().unwrap_or(&block.id);
        let mut subtitle = format!("{}, {}", project_and_branch(block), block.provider);
        if let Some(pane) = block.whereabouts() {
            subtitle += &format!(", {pane}");
        }
        self.lines.push(fit_line(title, self.width).bold().into());
        self.lines.push(fit_line(&subtitle, self.width).dim().into());
    }

    fn add_vitals(&mut self, vitals: &Vitals) {
        let background = Some(vitals.background).filter(|count| *count > 0);
        let facts = [
            vitals.model.clone(),
            context_in_full(vitals),
            tokens_used(vitals),
            background.map(|count| format!("{count} in background")),
        ];
        let facts: Vec<String> = facts.into_iter().flatten().collect();
        if !facts.is_empty() {
            let lines = wrap_at_most(&facts.join(" · "), self.width, MAX_VITALS_LINES);
            self.lines.extend(lines.into_iter().map(|line| Line::from(line.dim())));
        }
    }

    fn add_prose(&mut self, heading: &'static str, prose: Option<&str>) {
        let Some(prose) = prose else { return };
        let lines = wrap_at_most(prose, self.width, MAX_PROSE_LINES);
        self.add_section(heading, lines.into_iter().map(Line::from).collect());
    }

    fn add_list(&mut self, heading: &'static str, items: &[String], unlisted_count: usize) {
        self.add_section(heading, self.list_lines(items, unlisted_count));
    }

    /// The end of the conversation gets the room that the recent turns leave.
    fn add_history(&mut self, detail: &Detail) {
        let titles: Vec<String> = detail.recent_turns.iter().map(ToString::to_string).collect();
        let turns = self.list_lines(&titles, 0);
        let turns_height = if turns.is_empty() { 0 } else { HEADING_LINES + turns.len() };

        let room = self.room_in_next_section();
        let share = room.saturating_sub(turns_height).max(room.min(MIN_CONVERSATION_LINES));
        let mut conversation: Vec<Line<'static>> =
            detail.digest.lines().flat_map(|line| digest_lines(line, self.width)).collect();
        let end = conversation.split_off(conversation.len().saturating_sub(share));
        self.add_section("Conversation", end);

        if self.room_in_next_section() > 0 {
            self.add_section("Recent turns", turns);
        }
    }

    fn add_section(&mut self, heading: &'static str, body: Vec<Line<'static>>) {
        if body.is_empty() {
            return;
        }
        self.lines.push(Line::default());
        self.lines.push(heading.bold().into());
        self.lines.extend(body);
    }

    fn room_in_next_section(&self) -> usize {
        self.height.saturating_sub(self.lines.len() + HEADING_LINES)
    }

    /// `unlisted_count` is how many more there are than `items` holds.
    fn list_lines(&self, items: &[String], unlisted_count: usize) -> Vec<Line<'static>> {
        let max_items = (self.height / PANEL_LINES_PER_ITEM).max(MIN_ITEMS);
        // "and 1 more" would take the line that the item itself needs.
        let total = items.len() + unlisted_count;
        let shown_count = if total > max_items + 1 { max_items } else { total }.min(items.len());
        let mut lines = Vec::new();
        for item in &items[..shown_count] {
            lines.push(fit(&text::printable(item), self.width).into());
        }
        if shown_count < total {
            lines.push(fit(&format!("and {} more", total - shown_count), self.width).into());
        }
        lines
    }
}

/// The file, and the title or else the id of the other block that edited it.
fn describe_collision(board: &Board, collision: &Collision) -> String {
    let other = board.blocks.iter().find(|block| block.id == collision.block);
    let name = other.and_then(|block| block.title.as_deref()).unwrap_or(&collision.block);
    format!("{}: {name}", disk::name_of(&collision.path))
}

/// Wraps one line of a digest, such as `[user] Fix it`, in the style of whoever spoke.
fn digest_lines(line: &str, width: usize) -> Vec<Line<'static>> {
    let (tag, words) = line.split_once("] ").unwrap_or(("", line));
    let (mark, style) = match tag {
        "[user" => ("> ", Style::new().bold()),
        "[assistant" => ("", Style::new()),
        _ => ("· ", Style::new().dim()),
    };
    let wrapped = wrap(&format!("{mark}{words}"), width);
    wrapped.into_iter().map(|line| Line::styled(line, style)).collect()
}
